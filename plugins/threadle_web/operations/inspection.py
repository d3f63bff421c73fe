"""Exactly what went into one node of a job, and what came out."""

from __future__ import annotations

import hashlib
from typing import Any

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
from threadle_web.operations.past_inputs import Past, value_at

Row = dict[str, Any]
EXCERPT_CHARS = 4000
"""No fewer than the journal keeps inline, so that the rest can always be had by its hash."""
_RESULT_CHARS = 200_000


def inspect_node(app: App, job_id: str, node_id: str, at: int | None) -> Row:
    """One pass of a node: the one that the event `at` ended, or the latest."""
    with Journal(app.home) as journal:
        job = journal.job(job_id)
        passes = _passes(outline := journal.outline(job), node_id)
        chosen = next((event for event in reversed(passes) if at in (None, event.id)), None)
        if at is not None and chosen is None:
            raise NotFound(f'no pass of node "{node_id}" in {job_id} has the id {at}')
        inputs: list[Row] = []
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
    now = {e.id: e.event for e in left.update(JobState().replay(outline), job).entries()}
    return {
        "passes": [
            _pass(event_id, now.get(event_id, event), labels.get(event_id))
            for event, event_id, _ in passes
        ],
        "at": chosen and chosen.id,
        "inputs": inputs,
        "output": output and _shown(output),
        "calls": [
            _call(call, unrecorded.get(call.number, Spend()))
            for call in calls
            if call.node == node_id
        ],
    }


def result_text(app: App, job_id: str, event_id: int) -> Row:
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


def _pass(event_id: int, state: Any, label: str | None) -> Row:
    about = {"status": state.status, "item": state.item, "reason": state.reason}
    return {"id": event_id, "label": label, **about}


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


def _input(wire: Wire, value: Value | None) -> Row:
    ends = {"source": wire.source.id, "port": wire.port, "targetPort": wire.target_port}
    return ends | {"value": value and _shown(value)}


def _shown(value: Value) -> Row:
    items, session = value.items, value.session
    return {
        "text": None if value.text is None else _excerpt(value.text),
        "items": None if items is None else [_excerpt(item.text or "") for item in items],
        "ports": {port: _excerpt(text) for port, text in (value.ports or {}).items()},
        "session": session and f"{session.provider}:{session.id}",
        "attachments": sorted(value.attachments or ()),
    }


def _call(record: CallRecord, unrecorded: Spend) -> Row:
    request = record.request
    return {
        **{
            key: getattr(record, key) for key in ("number", "provider", "state", "session", "error")
        },
        **{key: getattr(request, key) for key in ("step", "model", "directory")},
        "prompt": _excerpt(request.prompt),
        "answer": None if record.answer is None else _excerpt(record.answer),
        "tools": list(record.tools),
        "denials": [f"{tool}: {detail}" for tool, detail, _ in record.denials],
        "spend": record.spend.plus(unrecorded).public(),
    }


def _excerpt(text: str, most: int = EXCERPT_CHARS) -> Row:
    cut = len(text) > most
    rest = hashlib.sha256(text.encode(errors="surrogatepass")).hexdigest() if cut else None
    return {"text": text[:most], "length": len(text), "hash": rest}
