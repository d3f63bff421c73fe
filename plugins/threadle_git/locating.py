"""Finds the repository that holds a job's states, though its folder may have been moved."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from pathlib import Path

from threadle import App, NotFound
from threadle.store.journal.jobs import Journal
from threadle_git.changes import Changes
from threadle_git.git import GitFailed, root_of
from threadle_git.repository import Repository


async def repository_of(app: App, state: Changes, job_id: str | None = None) -> Repository:
    """The repository that has the state. If none has the state, the one that should: its errors say
    what is missing."""
    for root in candidate_roots(app, state.repository, job_id):
        with contextlib.suppress(GitFailed):
            if await (repository := Repository(root)).has_tree(state.tree):
                return repository
    stored = Path(state.repository)
    if (found := root_of(stored)) and stored in (found, found / ".git/threadle"):
        return Repository(found)
    raise NotFound(
        f"the changes are stored in the repository {state.repository}, which is gone. If you have "
        "moved the project, run this in its new folder."
    )


def candidate_roots(app: App, stored: str, job_id: str | None) -> Iterator[Path]:
    """Where it was, where the job now runs (without a job: where any does), and where we are."""
    seen = set()
    for folder in _folders(app, stored, job_id):
        if (root := root_of(folder)) and root not in seen:
            seen.add(root)
            yield root


def _folders(app: App, stored: str, job_id: str | None) -> Iterator[Path]:
    yield Path(stored)
    with Journal(app.home) as journal:
        jobs = [job for job in journal.recent_jobs() if job_id in (None, job.id)]
    yield from map(Path, dict.fromkeys(job.data["directory"] for job in jobs))
    with contextlib.suppress(FileNotFoundError):
        yield Path.cwd()
