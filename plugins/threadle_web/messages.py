"""The journal's events, in the shapes that listeners get."""

from __future__ import annotations

import json
from typing import Any, NamedTuple

from threadle import Spend, config
from threadle.shortening import one_line
from threadle.store.journal.jobs import StoredEvent
from threadle.structuring import structure

_TEXT_CHARS = 160
"""A map of many items has as many prompts, and a list shows one line of each."""


@config
class JobSpend:
    usd: float
    unpriced_calls: int
    estimate: bool
    tokens: int
    calls: int

    @staticmethod
    def of(spend: Spend) -> JobSpend:
        return structure(spend.public(), JobSpend)


@config
class Message:
    """One event. Which other keys it has depends on its `type`."""

    type: str
    job_id: str | None = None
    graph_id: str | None = None
    node_id: str | None = None
    ts: int | None = None
    status: str | None = None
    lane: str | None = None
    line: str | None = None
    message: str | None = None
    error: str | None = None
    id: int | None = None
    """Of an event in the journal. Ids grow in the order in which things happened."""
    starts: bool | None = None
    reason: str | None = None
    attempts: int | None = None
    reused: bool | None = None
    duration_ms: int | None = None
    cause: str | None = None
    untaken: bool | None = None
    """A starved node's `cause` took another arm: nothing went wrong."""
    is_output: bool | None = None
    item: int | None = None
    """In a for-each frame: the item that it is about, from 0."""
    label: str | None = None
    parent: str | None = None
    """Of a step that a running workflow has added: the node that asked for it, or its map."""
    source: str | None = None
    """The file and the line that asked for it."""
    text: str | None = None
    """The start of its prompt, command or question."""
    node_spend: JobSpend | None = None
    spend: JobSpend | None = None


class Frame(NamedTuple):
    id: int | None
    """The event's id, or None for news that is not in the journal."""
    job_id: str | None
    content: bytes


def frame(message: dict[str, Any], event_id: int | None = None, job_id: str | None = None) -> Frame:
    head = "" if event_id is None else f"id: {event_id}\n"
    return Frame(event_id, job_id, f"{head}data: {json.dumps(message)}\n\n".encode())


def frame_of(event: StoredEvent) -> Frame:
    return frame(message_of(event), event.id, event.job_id)


def message_of(event: StoredEvent) -> dict[str, Any]:
    about = {"jobId": event.job_id, "graphId": event.graph_id, "ts": round(event.time * 1000)}
    return _message(event.kind, event.data) | {"id": event.id} | about


def _message(kind: str, data: dict[str, Any]) -> dict[str, Any]:
    own = {"type": f"job.{kind}", "nodeId": data.get("node")}
    if kind == "log":
        return own | {"lane": data["lane"], "line": data["line"]}
    if kind == "node":
        keys = {key: key for key in ("status", "reason", "attempts", "reused", "cause", "item")}
        keys.update(duration_ms="durationMs", is_output="isOutput", untaken="untaken")
        return own | {keys[name]: value for name, value in data.items() if name in keys}
    if kind == "item":
        keys = {key: key for key in ("item", "label", "status", "reason")} | {"frame": "nodeId"}
        return own | {told: data.get(name) for name, told in keys.items()}
    if kind == "added":
        told = {key: data[key] for key in ("parent", "item", "source")}
        return own | told | {"label": data["title"], "text": one_line(data["text"], _TEXT_CHARS)}
    if kind == "spend":
        of_node, of_run = (Spend(**data[key]).public() for key in ("of_node", "of_run"))
        return own | {"nodeSpend": of_node, "spend": of_run}
    status, detail = data["status"], data["detail"]
    if status == "done":
        return {"type": "job.done", "status": status}
    if status in ("running", "waiting"):
        progress = {"status": status, "message": detail or status, "starts": data["starts"]}
        return {"type": "job.progress", **progress}
    return {"type": "job.error", "status": status, "error": detail}
