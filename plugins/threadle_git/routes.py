"""A job's changes in the server's API."""

from __future__ import annotations

from typing import Literal

from threadle import App, Route, config


@config
class WhichNode:
    node: str | None = None
    """Only what this node made or passed on."""


@config
class JobDiff:
    node: str
    place: str
    """The step that made it, with its round and item."""
    status: Literal["working", "stopped", "failed", "done"]
    base: str
    tree: str
    """Git's ids of the files before and after."""
    stat: str
    patch: str
    """A byte that is not UTF-8 is given as the lone surrogate U+DC00 plus its value."""


async def job_diff(app: App, job_id: str, query: WhichNode) -> list[JobDiff]:
    """What a job's steps have changed in worktrees: one entry for each line of work."""
    from threadle_git.diffs import job_diffs

    return [
        JobDiff(*diff[:-1], diff.patch.decode(errors="surrogateescape"))
        for diff in await job_diffs(app, job_id, query.node)
    ]


ROUTES = [Route("GET /api/jobs/{job_id}/diff", job_diff)]
