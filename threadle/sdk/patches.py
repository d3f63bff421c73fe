"""What other plugins know of the steps that work in worktrees, and of their changes."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Protocol

if TYPE_CHECKING:
    from threadle.app import App
    from threadle.engine.options import RunOptions
    from threadle.engine.step import Step

ATTACHMENT = "git"
"""The key under which changes to files travel with a value."""
BASE_OPTION = "base"
"""The run option that names the commit from which worktrees start."""


def base_of(options: RunOptions) -> str:
    """That commit's id, or nothing if they start from the user's files."""
    return str(options.extra.get(BASE_OPTION) or "")


def is_isolated(step: Step) -> bool:
    """The step is to work in a worktree: it asks for one, or changes reach it."""
    isolation = step.node.data.get("isolation")
    return isolation != "none" and bool(isolation or ATTACHMENT in step.attachments)


class Patches(Protocol):
    async def of_steps(self, app: App, job_id: str) -> dict[str, bytes]:
        """By `StepKey.path`: what each step that worked apart from the project changed."""

    async def apply(self, app: App, directory: Path, patch: bytes) -> None:
        """Make those changes where a step now works. Raises `ThreadleError`, saying why."""
