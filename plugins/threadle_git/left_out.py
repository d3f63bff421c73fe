"""What a step makes in a worktree and the user never gets: ignored files, and dropped edits."""

from __future__ import annotations

import re

from threadle import Step, each_attached
from threadle_git.git import listed
from threadle_git.reports import REPORT
from threadle_git.worktree import Worktree

_NO_LOSS = re.compile(
    r"(^|/)(__pycache__|node_modules|\.[^/]*(cache|venv)|[^/]*\.egg-info)/"
    # What a tool such as opencode installs for itself.
    r"|(^|/)\.[^/]+/(\.gitignore|package(-lock)?\.json|bun\.lock)$"
)


async def made_by_agents(step: Step, worktree: Worktree, before: list[str]) -> list[str]:
    """This step's, and those of the agents before it. `before` is what was ignored as it began."""
    present = {name for name in await worktree.ignored() if not _NO_LOSS.search(name)}
    if new := sorted(name for name in present.difference(before) if not worktree.copies.has(name)):
        step.log(f"⚠ {step.title} made {listed(new)}, which git ignores and no diff holds")
    arrived = step.attachments
    reports = each_attached(arrived[REPORT]) if REPORT in arrived else []
    return sorted({*new, *(name for each in reports for name in each["ignored"])} & present)


async def name_dropped_changes(step: Step, worktree: Worktree) -> None:
    """For a step's program that has not said whether it edits."""
    if step.agent or step.node.flow is None or "edits" in step.node.data:
        return
    if names := sorted({name for name in await worktree.strayed() if not _NO_LOSS.search(name)}):
        step.log(
            f"⚠ {step.title} changed {listed(names)}, and that is dropped. To keep it, give the "
            "step `edits: true`."
        )
