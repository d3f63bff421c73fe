"""How far a job has come, and how it got there."""

from __future__ import annotations

import time
from typing import Any, NamedTuple

from threadle.actions.left_running import LeftRunning, left_running
from threadle.app import App
from threadle.engine.result import UNFINISHED
from threadle.store.events import ItemState, Spend
from threadle.store.journal.jobs import ACTIVE, Journal, StoredEvent

_LINES_SEARCHED = 500
_ABOUT = ("node", "frame", "item", "lane", "starts")


class Progress(NamedTuple):
    cursor: int
    events: list[StoredEvent]
    """Those up to the cursor that no later one has overtaken, oldest first, without values."""


def progress_of(app: App, job_id: str) -> Progress:
    """With the events after its cursor, it tells all that a watcher from the start would know."""
    with Journal(app.home) as journal:
        job, cursor = journal.job(job_id), journal.last_event_id()
        lines = journal.latest_events("log", _LINES_SEARCHED, job, cursor + 1)
        events = [event for event in journal.outline(job) if event.id <= cursor]
        left = left_running(app, journal, job)
    start = max((event.id for event in events if _starts(event)), default=0)
    latest: dict[tuple[object, ...], StoredEvent] = {}
    for event in (*events, *lines):
        data = event.data
        if event.kind == "item" and ItemState(**data).starts_anew:
            latest = {k: e for k, e in latest.items() if e.data.get("frame") != data["frame"]}
        # Spend adds up over resumes; all else begins anew.
        if event.kind == "spend" or event.id >= start:
            latest[event.kind, *map(data.get, _ABOUT)] = event
    found = sorted(latest.values(), key=lambda event: event.id)
    has_ended = job.status not in ACTIVE
    return Progress(cursor, [_as_of_now(event, left, has_ended) for event in found])


def timeline_of(app: App, job_id: str) -> dict[str, Any]:
    """When each node was queued, ran and waited, in ms. The time between resumes is left out."""
    with Journal(app.home) as journal:
        job = journal.job(job_id)
        events = journal.outline(job)
        left = left_running(app, journal, job)
    spans: list[dict[str, Any]] = []
    under_way: dict[str, dict[str, Any]] = {}
    resumes: list[float] = []
    origin = now = 0.0

    def cut_off(status: str | None) -> None:
        for span in under_way.values():
            span.update(end=now, outcome=status)
        under_way.clear()

    for event in events:
        if _starts(event):
            cut_off("stopped")
            resumes.append(now)
            origin = event.time * 1000 - now
        now, data = max(now, round(event.time * 1000 - origin, 1)), event.data
        if event.kind != "node" or "item" in data:
            continue
        key, status = data["node"], data["status"]
        outcome = "reused" if data.get("reused") else "stopped" if status == "idle" else status
        if before := under_way.pop(key, None):
            before.update(end=now, outcome=None if status in UNFINISHED else outcome)
        span = {"nodeId": key, "phase": status, "start": now}
        if status in UNFINISHED:
            under_way[key] = span
            spans.append(span)
        elif not before and status != "idle":
            began = max(0, now - data.get("duration_ms", 0))
            spans.append(
                span | {"phase": "running", "start": began, "end": now, "outcome": outcome}
            )
    if events and job.status in ACTIVE:
        now = max(now, round(time.time() * 1000 - origin, 1))
    for node in {each.node for each in left.processes if each.state != "ended"} & under_way.keys():
        under_way.pop(node).update(end=now, outcome=None)
    cut_off(None if job.status in ACTIVE else "stopped")
    return {"spans": spans, "resumes": resumes[1:], "length": now}


def _starts(event: StoredEvent) -> bool:
    return event.kind == "job" and event.data["starts"]


def _as_of_now(event: StoredEvent, left: LeftRunning, has_ended: bool) -> StoredEvent:
    """A killed process had no time to say what has become of its nodes."""
    data = event.data
    if has_ended and event.kind in ("node", "item") and data["status"] in UNFINISHED:
        return event._replace(data=data | left.status_of(data.get("node")))
    if event.kind == "spend" and left.processes:
        more = {"of_node": left.unrecorded(data["node"]), "of_run": left.unrecorded()}
        sums = {key: Spend(**data[key]).plus(spend)._asdict() for key, spend in more.items()}
        return event._replace(data=data | sums)
    return event
