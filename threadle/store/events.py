"""The events of a run. The terminal, the journal and the result are each made from these."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, Literal, NamedTuple, get_args

from threadle.graph.model import NodeStatus
from threadle.graph.values import Value

JobStatus = Literal["running", "waiting", "done", "failed", "cancelled", "interrupted"]
NotRunCode = Literal[
    "bypassed",
    "input unknown",
    "muted",
    "no input",
    "no items",
    "not reached",
    "out of scope",
    "skipped",
    "starved",
    "stopped",
    "would run",
]
_CODES: dict[str | None, NotRunCode] = {code: code for code in get_args(NotRunCode)}


class Log(NamedTuple):
    line: str
    lane: str = "meta"
    """meta, stdout, stderr, or an agent's text, thinking, tool or raw."""
    node: str | None = None

    @property
    def kind(self) -> str:
        return "log"

    def to_json(self) -> dict[str, Any]:
        return self._asdict()


class NodeState(NamedTuple):
    node: str
    status: NodeStatus
    reason: str | None = None
    """An error's message, what a node waits for, or why it is idle."""
    attempts: int = 0
    reused: bool = False
    duration_ms: int = 0
    value: Value | None = None
    is_output: bool = False
    cause: str | None = None
    """For a starved node, the one at the head of the trouble."""
    item: int | None = None
    """In a for-each frame, the item that this is about; without one, it sums up all."""
    outer_frame: str | None = None
    """The frame that has that item, if it is not the node's innermost."""
    untaken: bool = False
    """The node starved only because its `cause` took another arm: nothing went wrong."""

    @property
    def kind(self) -> str:
        return "node"

    @property
    def code(self) -> NotRunCode | None:
        """Why it did not run. The `reason` of an error or a wait is free text, and never a code."""
        return _CODES.get(self.reason) if self.status in ("idle", "success") else None

    def to_json(self) -> dict[str, Any]:
        data: dict[str, Any] = {
            name: field for name, field in zip(self._fields, self, strict=True) if field
        }
        data["node"] = self.node
        if self.item == 0:
            data["item"] = 0
        if self.value is not None:
            data["value"] = self.value.to_json()
        return data


class ItemState(NamedTuple):
    """One item of a for-each frame."""

    frame: str
    item: int
    """The item's number, from 0."""
    label: str
    status: NodeStatus
    reason: str | None = None
    outer: tuple[str, int] | None = None
    """In nested frames: the frame and the item that this one is part of."""
    first: int = 0
    """In nested frames: the `item` at which the list that this one is in begins."""

    @property
    def kind(self) -> str:
        return "item"

    @property
    def starts_anew(self) -> bool:
        """The frame begins a round, as it does in a loop: its earlier items no longer count."""
        return (self.item, self.status) == (0, "queued")

    def to_json(self) -> dict[str, Any]:
        return self._asdict()


class StepAdded(NamedTuple):
    """A node that is in no graph, since a running workflow has asked for it."""

    node: str
    type: str
    title: str
    parent: str
    """The node that asked for it; or, if it works for an item, that item's map."""
    item: int | None = None
    source: str = ""
    """The file and the line that asked for it."""
    text: str = ""
    """The start of its prompt, command or question."""
    costly: bool = False

    @property
    def kind(self) -> str:
        return "added"

    def to_json(self) -> dict[str, Any]:
        return self._asdict()


class Spend(NamedTuple):
    usd: float = 0
    tokens: int = 0
    calls: int = 0
    unpriced_calls: int = 0
    """Calls whose model has no known price, or that reported no usage."""
    estimated_calls: int = 0
    """Calls for which the provider gave no dollars."""

    def plus(self, other: Spend, times: int = 1) -> Spend:
        usd, *counts = (mine + times * theirs for mine, theirs in zip(self, other, strict=True))
        return Spend._make([round(usd, 10), *counts])

    @property
    def dollars(self) -> str:
        return f"{'≈' if self.estimated_calls else ''}${self.usd:.4f}"

    def public(self) -> dict[str, Any]:
        return {
            "usd": self.usd,
            "unpricedCalls": self.unpriced_calls,
            "estimate": self.estimated_calls > 0,
            "tokens": self.tokens,
            "calls": self.calls,
        }


class SpendChanged(NamedTuple):
    node: str
    of_node: Spend
    of_run: Spend

    @property
    def kind(self) -> str:
        return "spend"

    def to_json(self) -> dict[str, Any]:
        return {
            "node": self.node,
            "of_node": self.of_node._asdict(),
            "of_run": self.of_run._asdict(),
        }


class JobChanged(NamedTuple):
    job_id: str
    status: JobStatus
    detail: str | None = None
    """The error, or what it waits for."""
    starts: bool = False
    """A run or a resume begins: every node is idle again."""

    @property
    def kind(self) -> str:
        return "job"

    def to_json(self) -> dict[str, Any]:
        return self._asdict()


Event = Log | NodeState | ItemState | StepAdded | SpendChanged | JobChanged
Listener = Callable[[Event], None]


def event_from(kind: str, data: dict[str, Any]) -> Event:
    """The reverse of `to_json`."""
    if kind == "node":
        value = Value.from_json(data["value"]) if "value" in data else None
        return NodeState(**{**data, "value": value})
    if kind == "item":
        return ItemState(**data)
    if kind == "added":
        return StepAdded(**data)
    if kind == "spend":
        return SpendChanged(data["node"], Spend(**data["of_node"]), Spend(**data["of_run"]))
    return Log(**data) if kind == "log" else JobChanged(**data)
