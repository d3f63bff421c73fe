"""Has each plugin tidy what it keeps for a job."""

from __future__ import annotations

from typing import Literal

from threadle.app import App


async def clean(app: App, job_id: str, what: Literal["release", "suspend", "remove"]) -> list[str]:
    """Returns what went wrong. One that fails holds up no other."""
    problems = []
    for cleaner in app.registry.job_cleaners.values():
        try:
            await (getattr(cleaner, what) or cleaner.release)(app, job_id)
        except Exception as error:
            problems.append(f"{cleaner.id} could not tidy up after {job_id}: {error}")
    return problems
