"""What is fetched for one step only when it is looked at: its whole request, and its diff."""

from __future__ import annotations

from typing import Any, Literal

import trio

from threadle import App, AttachmentKind, NotFound, Route, config
from threadle.engine.evidence import describe_attachments
from threadle.store.journal.jobs import Journal, StoredEvent
from threadle_web.routes.inspection import EventId, EventQuery, WholeText


@config
class Evidence:
    kind: Literal["diff", "text"]
    title: str
    text: str


@config
class RequestQuery:
    at: EventId
    """The id of a `job.added` event."""


def get_request(app: App, job_id: str, query: RequestQuery) -> WholeText:
    """The prompt, command or question of a step that a running workflow has added."""
    return WholeText(_event(app, job_id, query.at, "added").data["text"])


async def get_changes(app: App, job_id: str, query: EventQuery) -> list[dict[str, Any]]:
    """The changes to files that a node handed on, with those that it started from."""
    event = await trio.to_thread.run_sync(_event, app, job_id, query.at, "node")
    attached = (event.data.get("value") or {}).get("attachments") or {}
    kinds = app.registry.all(AttachmentKind)
    files = {key: each for key, each in attached.items() if key in kinds and kinds[key].files}
    return await describe_attachments(app, files)


def _event(app: App, job_id: str, event_id: int, kind: str) -> StoredEvent:
    with Journal(app.home) as journal:
        event = journal.event(journal.job(job_id), event_id)
    if event.kind != kind:
        raise NotFound(f"event {event_id} of {job_id} is no job.{kind} event")
    return event


ROUTES = [
    Route("GET /api/jobs/{job_id}/request", get_request),
    Route("GET /api/jobs/{job_id}/changes", get_changes, list[Evidence]),
]
