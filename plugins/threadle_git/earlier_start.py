"""Keeps an edit of a Python workflow's own file from making all its steps new."""

from __future__ import annotations

from collections.abc import Iterable

from threadle import Step
from threadle_git.ledger import Work
from threadle_git.present import PresentFiles
from threadle_git.repository import Repository


async def as_earlier_start(
    step: Step, repository: Repository, present: PresentFiles, works: Iterable[Work]
) -> PresentFiles:
    """The files that the job began with, if only the workflow differs now; else `present`.

    Code knows a worktree only as its first, second and so on. After one is inserted, the steps of
    the last start from a new look at the project, and they are known by those files.
    """
    starts = {work.start.base: work.start.staged for work in works}
    if not step.run.plan.is_dynamic or present.tree in starts:
        return present
    own = {path.resolve() for path in step.run.graph_files}
    for tree, staged in starts.items():
        changed = await repository.changed_files(tree, present.tree)
        if all(repository.root / file.path in own for file in changed):
            return PresentFiles(tree, staged)
    return present
