"""Has each plugin tidy what it keeps for a job."""

from __future__ import annotations

from collections.abc import Awaitable, Callable
from typing import Literal, NamedTuple

from threadle.app import App


class JobCleaner(NamedTuple):
    """Each function gets the app and a job's id."""

    id: str
    release: Callable[[App, str], Awaitable[None]]
    """The job's processes have ended. It may be resumed later."""
    remove: Callable[[App, str], Awaitable[None]]
    """The job is being pruned."""
    suspend: Callable[[App, str], Awaitable[None]] | None = None
    """Takes the place of `release` for a job that is not done, to keep what a resume needs."""


async def clean(app: App, job_id: str, what: Literal["release", "suspend", "remove"]) -> list[str]:
    """Returns what went wrong. One that fails holds up no other."""
    problems = []
    for cleaner in app.registry.all(JobCleaner).values():
        try:
            await (getattr(cleaner, what) or cleaner.release)(app, job_id)
        except Exception as error:
            problems.append(f"{cleaner.id} could not tidy up after {job_id}: {error}")
    return problems
