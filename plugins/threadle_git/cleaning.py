"""Clears a job's worktrees away when it ends, and its states when it is pruned."""

from __future__ import annotations

from collections.abc import Container

import trio

from threadle import App
from threadle_git.git import is_repository
from threadle_git.ledger import Ledger
from threadle_git.workshop import as_it_stands
from threadle_git.worktree import Worktree, remove_folder


async def release(app: App, job_id: str, keep_built: bool) -> None:
    """Work that cannot be stored stays where it is, and the error says why.

    With `keep_built`, so does a worktree in which a command has built files that no state holds.
    """
    ledger = Ledger(app, job_id)
    if repository := ledger.repository():
        for work in ledger.works().values():
            if work.status == "working" and work.worktree:
                worktree = Worktree(repository, ledger.worktrees, work.worktree)
                result = await as_it_stands(worktree, work)
                await ledger.note(repository, work._replace(result=result, status="stopped"))
                if held := ledger.built().get(work.worktree):
                    ledger.note_built(work.worktree, {*held, result})
        await _remove_worktrees(ledger, ledger.built() if keep_built else ())


async def remove(app: App, job_id: str) -> None:
    ledger = Ledger(app, job_id)
    await _remove_worktrees(ledger)
    if (repository := ledger.repository()) and is_repository(repository.root):
        await repository.let_go(job_id)
    await trio.to_thread.run_sync(remove_folder, ledger.folder)


async def _remove_worktrees(ledger: Ledger, kept: Container[int] = ()) -> None:
    failures: list[OSError] = []

    async def remove_one(worktree: Worktree) -> None:
        try:
            if worktree.number not in kept:
                ledger.note_built(worktree.number, set())
                await worktree.remove()
        except OSError as error:
            failures.append(error)

    if repository := ledger.repository():
        async with trio.open_nursery() as nursery:
            for folder in ledger.worktrees.glob("[0-9]*"):
                nursery.start_soon(
                    remove_one, Worktree(repository, folder.parent, int(folder.name))
                )
    if failures:
        raise failures[0]
