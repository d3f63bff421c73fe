"""How far a job has come, and how it got there."""

from __future__ import annotations

import time
from typing import Literal, NamedTuple

from threadle import config
from threadle.actions.left_running import left_running
from threadle.app import App
from threadle.store.events import JobChanged, NodeState
from threadle.store.job_state import UNFINISHED, Entry, JobState
from threadle.store.journal.jobs import ACTIVE, Journal, StoredEvent

Outcome = Literal["success", "error", "reused", "stopped"]
_LINES_SEARCHED = 500


@config
class Span:
    node_id: str
    phase: Literal["queued", "running", "waiting"]
    start: float
    end: float
    outcome: Outcome | None
    """Null if the node went on, or still does."""


@config
class Timeline:
    spans: list[Span]
    resumes: list[float]
    length: float


class Progress(NamedTuple):
    cursor: int
    events: list[StoredEvent]
    """The events up to the cursor that no later one has overtaken, oldest first, without values."""


def progress_of(app: App, job_id: str) -> Progress:
    """The job's progress. With the events after its cursor, it tells all that a watcher from the
    start would know."""
    with Journal(app.home) as journal:
        job, cursor = journal.job(job_id), journal.last_event_id()
        lines = journal.latest_events("log", _LINES_SEARCHED, job, cursor + 1)
        state = JobState().replay(entry for entry in journal.outline(job) if entry.id <= cursor)
        left_running(app, journal, job).update(state, job)
    start = state.start.id if state.start else 0
    last_lines = {(line.data["node"], line.data["lane"]): line for line in lines if line.id > start}
    events = [
        StoredEvent(event_id, job.id, at, event.kind, event.to_json(), job.graph_id)
        for event, event_id, at in state.entries()
    ]
    return Progress(cursor, sorted([*events, *last_lines.values()], key=lambda event: event.id))


def timeline_of(app: App, job_id: str) -> Timeline:
    """When each node was queued, ran and waited, in ms. The time between resumes is left out."""
    with Journal(app.home) as journal:
        job = journal.job(job_id)
        entries = journal.outline(job)
        left = left_running(app, journal, job)
    state = JobState()
    spans: dict[int, Span] = {}
    resumes: list[float] = []
    origin = now = 0.0

    def close(begun: Entry[NodeState], outcome: Outcome | None) -> None:
        spans[begun.id].end, spans[begun.id].outcome = now, outcome

    for entry in entries:
        event = entry.event
        if isinstance(event, JobChanged) and event.starts:
            for begun in state.under_way():
                close(begun, "stopped")
            resumes.append(now)
            origin = entry.time * 1000 - now
        now = max(now, round(entry.time * 1000 - origin, 1))
        if isinstance(event, NodeState) and event.item is None:
            before = state.nodes.get(event.node)
            if before and before.event.status in UNFINISHED:
                close(before, _outcome(event))
            elif event.status in ("success", "error"):
                began = max(0, now - event.duration_ms)
                spans[entry.id] = Span(event.node, "running", began, now, _outcome(event))
            if event.status in ("queued", "running", "waiting"):
                spans[entry.id] = Span(event.node, event.status, now, now, None)
        state.apply(entry)
    unfinished = state.under_way()
    left.update(state, job)
    if entries and (job.status in ACTIVE or any(p.state == "running" for p in left.processes)):
        now = max(now, round(time.time() * 1000 - origin, 1))
    for begun in unfinished:
        close(begun, _outcome(state.nodes[begun.event.node].event))
    return Timeline(list(spans.values()), resumes[1:], now)


def _outcome(state: NodeState) -> Outcome | None:
    if state.status in ("queued", "running", "waiting"):
        return None
    return "reused" if state.reused else "stopped" if state.status == "idle" else state.status
