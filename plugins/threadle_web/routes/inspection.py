"""Looking into a job: its progress, its timeline, and each node's input and output."""

from __future__ import annotations

from typing import Annotated, Any, Literal

from threadle import App, Between, Route, config
from threadle_web.messages import JobSpend, Message, message_of
from threadle_web.operations.inspection import inspect_node, result_text, whole_text
from threadle_web.operations.progress import progress_of, timeline_of

Row = dict[str, Any]
EventId = Annotated[int, Between(0, 2**62)]


@config
class JobProgress:
    cursor: int
    events: list[Message]
    """The latest about each node and item. Go on with the events after `cursor`."""


@config
class Span:
    node_id: str
    phase: Literal["queued", "running", "waiting"]
    start: float
    end: float
    outcome: Literal["success", "error", "reused", "stopped"] | None
    """Null if the node went on, or still does."""


@config
class Timeline:
    spans: list[Span]
    resumes: list[float]
    length: float


@config
class Excerpt:
    text: str
    length: int
    """Of the whole, in characters."""
    hash: str | None
    """If `text` is only the beginning: the name of the whole, below `texts`."""


@config
class ShownValue:
    text: Excerpt | None
    items: list[Excerpt] | None
    ports: dict[str, Excerpt]
    session: str | None
    attachments: list[str]


@config
class ShownInput:
    source: str
    port: str | None
    target_port: str | None
    value: ShownValue | None
    """Null if nothing came along this wire."""


@config
class ShownCall:
    number: int
    step: str
    provider: str
    model: str | None
    directory: str
    state: Literal["running", "done", "stopped", "failed"]
    session: str | None
    prompt: Excerpt
    answer: Excerpt | None
    error: str | None
    tools: list[str]
    denials: list[str]
    spend: JobSpend


@config
class NodePass:
    id: int
    status: str
    item: int | None
    label: str | None
    """Of the item."""
    reason: str | None


@config
class NodeInspection:
    passes: list[NodePass]
    """One for each loop round, item of a frame, and resume."""
    at: int | None
    inputs: list[ShownInput]
    output: ShownValue | None
    calls: list[ShownCall]
    """Of all passes."""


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


def get_timeline(app: App, job_id: str) -> Row:
    """When each node was queued, ran and waited, in ms, without the time between resumes."""
    return timeline_of(app, job_id)


def get_node(app: App, job_id: str, query: NodeQuery) -> Row:
    """A node's exact inputs and output, and the prompt of each of its agent calls."""
    return inspect_node(app, job_id, query.node, query.at)


def get_value(app: App, job_id: str, query: EventQuery) -> Row:
    """The text that a node gave, up to 200,000 characters."""
    return result_text(app, job_id, query.at)


def get_text(app: App, job_id: str, sha256: str) -> Row:
    """The whole of a text that an excerpt cut short."""
    return {"text": whole_text(app, job_id, sha256)}


ROUTES = [
    Route("GET /api/jobs/{job_id}/progress", get_progress, JobProgress),
    Route("GET /api/jobs/{job_id}/timeline", get_timeline, Timeline),
    Route("GET /api/jobs/{job_id}/node", get_node, NodeInspection),
    Route("GET /api/jobs/{job_id}/value", get_value, Excerpt),
    Route("GET /api/jobs/{job_id}/texts/{sha256}", get_text, WholeText),
]
