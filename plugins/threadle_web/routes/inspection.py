"""Looking into a job: its progress, its timeline, and each node's input and output."""

from __future__ import annotations

from typing import Annotated, Any

from threadle import App, Between, Route, config
from threadle_web.messages import Message, message_of
from threadle_web.operations.inspection import (
    Excerpt,
    NodeInspection,
    inspect_node,
    result_text,
    whole_text,
)
from threadle_web.operations.progress import Timeline, progress_of, timeline_of

Row = dict[str, Any]
EventId = Annotated[int, Between(0, 2**62)]


@config
class JobProgress:
    cursor: int
    events: list[Message]
    """The latest about each node and item. Go on with the events after `cursor`."""


@config
class WholeText:
    text: str


@config
class NodeQuery:
    node: str
    at: EventId | None = None
    """The id of a pass; by default the latest."""


@config
class EventQuery:
    at: EventId
    """The id of a `job.node` event."""


def get_progress(app: App, job_id: str) -> Row:
    """The few events that tell where a job stands."""
    cursor, events = progress_of(app, job_id)
    return {"cursor": cursor, "events": [message_of(event) for event in events]}


def get_timeline(app: App, job_id: str) -> Timeline:
    """When each node was queued, ran and waited, in ms, without the time between resumes."""
    return timeline_of(app, job_id)


def get_node(app: App, job_id: str, query: NodeQuery) -> NodeInspection:
    """A node's exact inputs and output, and the prompt of each of its agent calls."""
    return inspect_node(app, job_id, query.node, query.at)


def get_value(app: App, job_id: str, query: EventQuery) -> Excerpt:
    """The text that a node gave, up to 200,000 characters."""
    return result_text(app, job_id, query.at)


def get_text(app: App, job_id: str, sha256: str) -> WholeText:
    """The whole of a text that an excerpt cut short."""
    return WholeText(whole_text(app, job_id, sha256))


ROUTES = [
    Route("GET /api/jobs/{job_id}/progress", get_progress, JobProgress),
    Route("GET /api/jobs/{job_id}/timeline", get_timeline),
    Route("GET /api/jobs/{job_id}/node", get_node),
    Route("GET /api/jobs/{job_id}/value", get_value),
    Route("GET /api/jobs/{job_id}/texts/{sha256}", get_text),
]
