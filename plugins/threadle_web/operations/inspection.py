"""Exactly what went into one node of a job, and what came out."""

from __future__ import annotations

import hashlib
from typing import Any, Literal

from threadle import config
from threadle.actions.jobs import snapshot_of
from threadle.actions.left_running import left_running
from threadle.agents.on_demand import choose_agents
from threadle.app import App
from threadle.engine.options import RunOptions
from threadle.engine.plan import PlannedNode, Wire
from threadle.engine.preflight import Preflight
from threadle.errors import NotFound
from threadle.graph.model import graph_from
from threadle.graph.values import Value
from threadle.store.calls import CallRecord
from threadle.store.events import Event, NodeState, Spend
from threadle.store.job_state import UNFINISHED, Entry, JobState
from threadle.store.journal.jobs import Job, Journal
from threadle_web.messages import JobSpend
from threadle_web.operations.past_inputs import Past, value_at

EXCERPT_CHARS = 4000
"""No fewer than the journal keeps inline, so that the rest can always be had by its hash."""
_RESULT_CHARS = 200_000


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


def inspect_node(app: App, job_id: str, node_id: str, at: int | None) -> NodeInspection:
    """One pass of a node: the one that the event `at` ended, or the latest."""
    with Journal(app.home) as journal:
        job = journal.job(job_id)
        passes = _passes(outline := journal.outline(job), node_id)
        chosen = next((event for event in reversed(passes) if at in (None, event.id)), None)
        if at is not None and chosen is None:
            raise NotFound(f'no pass of node "{node_id}" in {job_id} has the id {at}')
        inputs: list[ShownInput] = []
        labels: dict[int, str | None] = {}
        output = chosen and value_at(journal, job, chosen)
        if chosen and (node := (nodes := _planned(app, journal, job)).get(node_id)):
            frames = {each.id: each.frame.id for each in nodes.values() if each.frame}
            state = JobState(frames).replay(entry for entry in outline if entry.id < chosen.id)
            arrived = Past(journal, job, nodes, state).inputs(node, state.item_of(chosen.event))
            inputs = [_input(*came) for came in arrived]
            labels = _labels(outline, JobState(frames), node_id)
        calls = journal.calls(job).values()
        left = left_running(app, journal, job)
    unrecorded = {process.call: process.unrecorded for process in left.processes}
    entries = left.update(JobState().replay(outline), job).entries()
    now = {event_id: event for event, event_id, _ in entries if isinstance(event, NodeState)}
    states = {event_id: now.get(event_id, event) for event, event_id, _ in passes}
    return NodeInspection(
        [NodePass(n, s.status, s.item, labels.get(n), s.reason) for n, s in states.items()],
        chosen.id if chosen else None,
        inputs,
        _shown(output) if output else None,
        [_call(c, unrecorded.get(c.number, Spend())) for c in calls if c.node == node_id],
    )


def result_text(app: App, job_id: str, event_id: int) -> Excerpt:
    """The text that a node's event carried, enough of it to draw."""
    with Journal(app.home) as journal:
        value = journal.event(journal.job(job_id), event_id).data.get("value") or {}
    return _excerpt(value.get("text") or "", _RESULT_CHARS)


def whole_text(app: App, job_id: str, sha256: str) -> str:
    with Journal(app.home) as journal:
        return journal.long_text(journal.job(job_id), sha256)


def _passes(outline: list[Entry[Any]], node_id: str) -> list[Entry[NodeState]]:
    """One event for each loop round, item and resume; for one under way, its latest."""
    own = [e for e in outline if isinstance(e.event, NodeState) and e.event.node == node_id]
    # What sums up a member's items has no inputs of its own.
    of_items = [entry for entry in own if entry.event.item is not None]
    own = [entry for entry in of_items if not entry.event.outer_frame] or of_items or own
    latest = {entry.event.item: entry for entry in own}
    return [e for e in own if e.event.status not in UNFINISHED or latest[e.event.item] is e]


def _planned(app: App, journal: Journal, job: Job) -> dict[str, PlannedNode]:
    graph = graph_from(snapshot_of(journal, job))
    plan = Preflight(app, graph, RunOptions(directory=job.data["directory"])).plan(
        bool, None, {}, choose_agents
    )
    return {node.id: node for node in plan.nodes}


def _labels(outline: list[Entry[Event]], state: JobState, node_id: str) -> dict[int, str | None]:
    """By the id of each of the node's events: what its item was called then."""
    labels = {}
    for entry in outline:
        state.apply(entry)
        if isinstance(event := entry.event, NodeState) and event.node == node_id:
            item = state.item_of(event)
            labels[entry.id] = found.label if item and (found := state.item(item)) else None
    return labels


def _input(wire: Wire, value: Value | None) -> ShownInput:
    return ShownInput(wire.source.id, wire.port, wire.target_port, _shown(value) if value else None)


def _shown(value: Value) -> ShownValue:
    items = value.items
    return ShownValue(
        text=None if value.text is None else _excerpt(value.text),
        items=None if items is None else [_excerpt(item.text or "") for item in items],
        ports={port: _excerpt(text) for port, text in (value.ports or {}).items()},
        session=value.session.full_name if value.session else None,
        attachments=sorted(value.attachments or ()),
    )


def _call(record: CallRecord, unrecorded: Spend) -> ShownCall:
    return ShownCall(
        number=record.number,
        step=record.request.step,
        provider=record.provider,
        model=record.request.model,
        directory=record.request.directory,
        state=record.state,
        session=record.session,
        prompt=_excerpt(record.request.prompt),
        answer=None if record.answer is None else _excerpt(record.answer),
        error=record.error,
        tools=list(record.tools),
        denials=[f"{denied.tool}: {denied.detail}" for denied in record.denials],
        spend=JobSpend.of(record.spend.plus(unrecorded)),
    )


def _excerpt(text: str, most: int = EXCERPT_CHARS) -> Excerpt:
    cut = len(text) > most
    rest = hashlib.sha256(text.encode(errors="surrogatepass")).hexdigest() if cut else None
    return Excerpt(text[:most], len(text), rest)
