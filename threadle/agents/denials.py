"""Turns what an agent was denied into the error of its call."""

from __future__ import annotations

from collections.abc import Sequence

from threadle.agents.contract import Denied
from threadle.errors import StepError
from threadle.graph.node_type import Access

SHELL_TOOLS = ("bash", "shell")
"""In lower case. The detail of such a denial is the command."""
_MOST_NAMED = 3
_REPLACES = "(it takes the place of permissionMode and sandbox)"


def denial_failure(
    provider: str, access: Access, denials: Sequence[Denied], error: StepError | None = None
) -> StepError | None:
    """The error of a call that answered in spite of `denials`, or that failed with `error`."""
    edits = [denied for denied in denials if denied.is_edit and access != "read"]
    # After a denied command it might still have found another way, so another attempt may.
    final = [denied for denied in edits if not (error and denied.tool.lower() in SHELL_TOOLS)]
    if final:
        return StepError(_denied_edit(provider, access, final[0]), retry=False)
    if error and denials:
        named = "; ".join(f"{tool}: {detail}" for tool, detail, _ in denials[-_MOST_NAMED:])
        return StepError(
            f"{str(error).rstrip('.')}. Before that it was denied {named}. If it needs that, "
            'widen the node\'s "access" or "allowedTools".',
            retry=error.retry,
            abort=error.abort,
        )
    return error


def _denied_edit(provider: str, access: Access, denied: Denied) -> str:
    is_command = denied.tool.lower() in SHELL_TOOLS
    if access == "full":
        fix = "Look for the rule or hook in the CLI's own settings that forbids it"
    elif access != "edit":
        fix = f'Set the node\'s "access" to "edit" {_REPLACES}'
    elif is_command:
        fix = 'Allow the command in the node\'s "allowedTools", or set its "access" to "full"'
    else:
        barred = "outside the project, in .git or in the CLI's config"
        fix = f'Set the node\'s "access" to "full", if it must edit {barred} {_REPLACES}'
    return (
        f"{provider} was denied an edit ({denied.tool}: {denied.detail})"
        f"{' and changed no file' if is_command else ''}, so its work is not done. "
        f'{fix}. If it should only look, set "access" to "read".'
    )
