"""A published workflow as a tool."""

from __future__ import annotations

from collections.abc import Awaitable, Callable, Mapping
from typing import Any

import trio
from mcp.types import Tool

from threadle import (
    App,
    NodeState,
    NodeType,
    Refused,
    RunOptions,
    RunResult,
    ThreadleError,
    UsageError,
    canonical_text,
    compact_json,
    run_target,
)
from threadle.actions.frontend import Frontend, Started
from threadle.actions.target import Target
from threadle.engine.plan import Plan
from threadle.errors import Unconfirmed
from threadle.graph.model import Graph
from threadle.graph.params import names_in
from threadle.graph.value_types import ValueType
from threadle.graph.values import SEPARATOR
from threadle.store.events import Event
from threadle_mcp.server.publishing import Published, refuse_gates

Report = Callable[[float, float, str], Awaitable[None]]

_JSON_TYPES = {"text": "string", "int": "integer", "float": "number", "bool": "boolean"}
_HEARTBEAT_S = 15
_NUDGE = 0.001
_NOTE_CHARS = 500


def tool_for(app: App, published: Published, graph: Graph) -> Tool:
    fields: dict[str, dict[str, str]] = {}
    for param in graph.params:
        default = f"Default: {param.default[:_NOTE_CHARS]}" if param.default else ""
        about = " ".join(filter(None, (param.description, default)))
        fields[param.name] = {"type": _JSON_TYPES[param.type]} if param.type != "json" else {}
        fields[param.name] |= {"description": about} if about else {}
    undeclared = _undeclared(app, graph)
    fields |= {name: {"type": "string"} for name in undeclared}
    schema = {"type": "object", "properties": fields, "additionalProperties": False}
    notes = (node.data.get("text") for node in graph.nodes if node.type == "note")
    about = str(graph.document.get("description") or next(notes, None) or "")[:_NOTE_CHARS]
    return Tool(
        name=published.tool,
        title=graph.name,
        description=f'Runs the workflow "{graph.name}" and returns its outputs. {about}'.strip(),
        input_schema=schema | ({"required": undeclared} if undeclared else {}),
    )


def _undeclared(app: App, graph: Graph) -> list[str]:
    """The params that it uses without declaring them, and that must be given."""
    types = app.registry.all(NodeType)
    used = {
        name
        for node in graph.nodes
        if node.type in types and not (node.muted or node.bypassed)
        for key in types[node.type].templates
        for name in names_in(node.data.get(key))
    }
    return sorted(used.difference(param.name for param in graph.params))


def params_from(app: App, graph: Graph, arguments: Mapping[str, Any]) -> dict[str, str]:
    types: dict[str, ValueType] = {param.name: param.type for param in graph.params}
    params = {
        name: _as_text(value, types.get(name, "text"))
        for name, value in arguments.items()
        if value is not None or types.get(name) == "json"
    }
    needed = [p.name for p in graph.params if (p.required or p.type != "text") and not p.default]
    if missing := [name for name in (*needed, *_undeclared(app, graph)) if name not in params]:
        raise UsageError(f"these arguments have no default and must be given: {', '.join(missing)}")
    for name, text in params.items():
        try:
            canonical_text(text, types.get(name, "text"))
        except ValueError as error:
            raise UsageError(f'the argument "{name}" is {error}') from None
    return params


def _as_text(value: object, value_type: ValueType) -> str:
    if isinstance(value, float) and value.is_integer() and value_type == "int":
        return str(int(value))
    # Where a schema has no type, agents often send an object as a string of JSON.
    if isinstance(value, str) and (value_type != "json" or value.lstrip().startswith(("{", "["))):
        return value
    return compact_json(value)


class Call(Frontend):
    """One call of a workflow, as a job."""

    def __init__(self) -> None:
        super().__init__()
        self._places: dict[str, str] = {}
        self._ended: set[str] = set()
        self._at_work: dict[str, str] = {}
        self._message = ""
        self._changed = trio.Event()

    async def run(
        self, app: App, published: Published, target: Target, options: RunOptions, report: Report
    ) -> RunResult:
        """A cancel stops the job, and waits until that and its processes have ended."""
        outcome: RunResult | ThreadleError | OSError
        async with trio.open_nursery() as nursery:
            nursery.start_soon(self._report_until_cancelled, report)
            with trio.CancelScope(shield=True):
                try:
                    outcome = await run_target(app, target, options, self)
                except Unconfirmed as refusal:
                    outcome = Refused(
                        f"the user has not confirmed this workflow as it is now: {refusal.why}. "
                        f"Ask them to run `threadle mcp publish {published.entry}` themselves."
                    )
                except (ThreadleError, OSError) as error:
                    outcome = error
            nursery.cancel_scope.cancel()
        if isinstance(outcome, Exception):
            raise outcome
        return outcome

    def check(self, plan: Plan) -> None:
        refuse_gates(plan)

    def started(self, started: Started) -> None:
        self._places = {n.id: n.node.label for n in started.plan.nodes if n.executes}
        self._tell(f"job {started.job.id} started")

    def listen(self, event: Event) -> None:
        if isinstance(event, NodeState) and event.node in self._places and event.item is None:
            if event.status in ("success", "error", "idle"):
                self._ended.add(event.node)
            self._at_work.pop(event.node, None)
            said = f"{self._places[event.node]}: {event.status}"
            if event.status in ("running", "waiting"):
                self._at_work[event.node] = said
            self._tell(next(reversed(self._at_work.values()), said))

    def _tell(self, message: str) -> None:
        self._message = message
        self._changed.set()

    async def _report_until_cancelled(self, report: Report) -> None:
        """Progress must rise with every report, also those that only keep a client waiting."""
        progress = -_NUDGE
        try:
            while True:
                with trio.move_on_after(_HEARTBEAT_S):
                    await self._changed.wait()
                self._changed = trio.Event()
                progress = round(max(len(self._ended), progress + _NUDGE), 3)
                await report(progress, max(len(self._places), progress), self._message)
        finally:
            self.stop.set()


def answer_of(result: RunResult) -> str:
    """Raises `ThreadleError` unless the job is done."""
    outputs = SEPARATOR.join(result.outputs.values())
    if result.status != "done":
        so_far = f"\n\nIts outputs so far:\n\n{outputs}" if outputs else ""
        raise ThreadleError(f"job {result.job_id} {result.status}: {result.error}{so_far}")
    return outputs
