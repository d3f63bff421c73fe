"""Clears a job's worktrees away when it ends, and its states when it is pruned."""

from __future__ import annotations

from collections.abc import Container
from pathlib import Path

import trio

from threadle import App
from threadle_git.ledger import Ledger
from threadle_git.locating import candidate_roots, repository_of
from threadle_git.repository import Repository
from threadle_git.worktree import Worktree, remove_folder
from threadle_git.worktree_manager import as_it_stands


async def release(app: App, job_id: str, keep_built: bool) -> None:
    """Work that cannot be stored stays where it is, and the error says why.

    With `keep_built`, so does a worktree in which a command has built files that no state holds.
    """
    ledger = Ledger(app, job_id)
    for work in ledger.works().values():
        if work.status == "working" and work.worktree:
            repository = await repository_of(app, work.start, job_id)
            worktree = ledger.worktree(repository, work.worktree)
            result = await as_it_stands(worktree, work)
            await ledger.note(repository, work._replace(result=result, status="stopped"))
            if held := ledger.built().get(work.worktree):
                ledger.note_built(work.worktree, {*held, result})
    await _remove_worktrees(app, ledger, ledger.built() if keep_built else ())


async def remove(app: App, job_id: str) -> None:
    ledger = Ledger(app, job_id)
    await _remove_worktrees(app, ledger)
    if stored := ledger.read("repository"):
        for root in candidate_roots(app, stored, job_id):
            await Repository(root).store.let_go(job_id)
    await trio.to_thread.run_sync(remove_folder, ledger.folder)


async def _remove_worktrees(app: App, ledger: Ledger, kept: Container[int] = ()) -> None:
    failures: list[OSError] = []

    async def remove_one(worktree: Worktree) -> None:
        try:
            if worktree.number not in kept:
                ledger.note_built(worktree.number, set())
                await worktree.remove()
        except OSError as error:
            failures.append(error)

    numbers = [int(folder.name) for folder in ledger.worktrees.glob("[0-9]*")]
    if numbers and (stored := ledger.read("repository")):
        repositories = [*map(Repository, candidate_roots(app, stored, ledger.job_id))]
        async with trio.open_nursery() as nursery:
            for number in numbers:
                maybe = (ledger.worktree(each, number) for each in repositories)
                orphan = ledger.worktree(Repository(Path(stored)), number)
                nursery.start_soon(remove_one, next((w for w in maybe if w.exists), orphan))
    if failures:
        raise failures[0]
