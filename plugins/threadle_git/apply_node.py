"""The node type `apply-patch`. Every run imports this, so the rest loads when it is needed."""

from __future__ import annotations

from typing import TYPE_CHECKING

from threadle import Look, NodeType, ShortForm
from threadle_git.apply_config import ApplyConfig

if TYPE_CHECKING:
    from threadle import Setup, Step, Value


def _prepare(config: ApplyConfig, setup: Setup) -> ApplyConfig:
    from threadle_git.preflight import check_applying

    setup.executes(
        f"commits to the branch {config.branch}" if config.branch else "changes the project's files"
    )
    # A commit to a branch leaves the project's files alone, so it repeats no agent after it.
    if not config.branch:
        setup.edits()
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
    uses_folder=False,
    look=Look("Apply patch", "⎇", "Code", card=("branch",), multiline=("message",)),
    short_forms=(
        ShortForm(
            "apply",
            {
                "apply.branch": "branch",
                "apply.message": "message",
                "apply.append": "append",
                "apply.squash": "squash",
                "apply.task": "task",
                "apply.except_task": "exceptTask",
                "apply.ignored_files": "ignoredFiles",
            },
            implied={"keepWorktree": True},
        ),
    ),
)
