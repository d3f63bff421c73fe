"""The node type `apply-patch`. Every run imports this, so the rest loads when it is needed."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Literal

from threadle import Look, NodeType, config

if TYPE_CHECKING:
    from threadle import Setup, Step, Value


@config
class ApplyConfig:
    branch: str | None = None
    """Commit to this new branch, and leave the files alone. {{job}} stands for the job's id."""
    message: str | None = None
    """The commit's message; the workflow's name by default."""
    task: str | None = None
    """What the changes were to do. Unless it is blank, the node fails if nothing was changed."""
    except_task: str | None = None
    """A task that may be done already, such as a param's default."""
    ignored_files: Literal["ask", "apply", "skip"] = "ask"
    """What to do with new source files that git ignores, and with edits to copied ones."""
    label: str | None = None

    def branch_of(self, fill: Callable[[str], str], job_id: str) -> str:
        return fill(self.branch or "").replace("{{job}}", job_id).strip()


def _prepare(config: ApplyConfig, setup: Setup) -> ApplyConfig:
    from threadle_git.preflight import check_applying

    setup.executes(
        f"commits to the branch {config.branch}" if config.branch else "changes the project's files"
    )
    check_applying(config, setup)
    return config


async def _run(config: ApplyConfig, step: Step) -> Value:
    from threadle_git.applying import apply_patch

    return await apply_patch(config, step)


NODE_TYPE = NodeType(
    "apply-patch",
    "Merges the changes made in worktrees into the project, or commits them to a branch.",
    ApplyConfig,
    _run,
    _prepare,
    title=lambda config: config.label or "apply",
    outputs=("err",),
    templates=("branch", "message", "task"),
    markers={"branch": ("job",)},
    needs_wire=True,
    look=Look("Apply patch", "⎇", "Code", card=("branch",), multiline=("message",)),
)
