"""One step's changes as a patch, to be made again somewhere else."""

from __future__ import annotations

from pathlib import Path

from threadle import App, ThreadleError
from threadle.process.confinement import confining
from threadle_git.git import Git, is_repository
from threadle_git.ledger import Ledger
from threadle_git.locating import repository_of
from threadle_git.places import jobs_folder
from threadle_git.repository import Repository


async def patches_of_steps(app: App, job_id: str) -> dict[str, bytes]:
    done = [work for work in Ledger(app, job_id).works().values() if work.status == "done"]
    if not done:
        return {}
    repository = await repository_of(app, done[-1].result, job_id)
    return {work.place: await repository.diff(work.start.tree, work.result.tree) for work in done}


async def apply_in_worktree(app: App, directory: Path, patch: bytes) -> None:
    jobs = jobs_folder(app).resolve()
    # The outermost, since a step may have made a repository in a folder.
    roots = [path for path in (directory, *directory.parents) if jobs in path.parents]
    if not (root := next(filter(is_repository, reversed(roots)), None)):
        raise ThreadleError("they were made in a worktree, and the step now works in none")
    exact, apply = Repository(root).store.git, ("apply", "--whitespace=nowarn")
    # The store's git runs no filter, and a sandbox cannot see it.
    with confining(None):
        if (await exact.ask(*apply, stdin=patch))[0]:
            return
        # A step that was cut short finds its changes made.
        if (await exact.ask(*apply, "--reverse", "--check", stdin=patch))[0]:
            return
    # Threadle 0.1.0 recorded files as git commits them.
    await Git(root)(*apply, stdin=patch)
