from __future__ import annotations

from collections.abc import Callable
from typing import Literal

from threadle import config


@config
class ApplyConfig:
    branch: str | None = None
    """Commit to this new branch, and leave the files alone. {{job}} stands for the job's id."""
    message: str | None = None
    """The commit's message; the workflow's name by default."""
    task: str | None = None
    """What the changes were to do. Unless it is blank, the node fails if nothing was changed.
    Without it, a step fails so after an agent that may edit."""
    except_task: str | None = None
    """A task that may be done already, such as a param's default."""
    ignored_files: Literal["ask", "apply", "skip"] = "ask"
    """What to do with new source files that git ignores, and with edits to copied ones."""
    append: bool = False
    """The branch may exist already, and gets further commits."""
    squash: bool = False
    """Make one commit, in place of those that steps have made."""
    keep_worktree: bool = False
    """With a branch: later nodes go on in the worktree, and not in the project."""
    label: str | None = None

    def branch_of(self, fill: Callable[[str], str], job_id: str) -> str:
        return fill(self.branch or "").replace("{{job}}", job_id).strip()
