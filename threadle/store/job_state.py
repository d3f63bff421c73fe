"""The one reducer from a job's events to its state. It does no I/O."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from typing import Any, Generic, NamedTuple, Self, TypeVar

from threadle.graph.model import NodeStatus
from threadle.store.events import (
    Event,
    ItemState,
    JobChanged,
    JobStatus,
    NodeState,
    Spend,
    SpendChanged,
    StepAdded,
)

E = TypeVar("E", bound=Event, covariant=True)

UNFINISHED: tuple[NodeStatus, ...] = ("queued", "running", "waiting")
_FINISHED: tuple[NodeStatus, ...] = ("idle", "success", "error")
_ENDINGS: tuple[JobStatus, ...] = ("done", "failed", "cancelled", "interrupted")

JOB_TRANSITIONS: Mapping[JobStatus, tuple[JobStatus, ...]] = {
    "running": ("running", "waiting", *_ENDINGS),
    "waiting": ("running", "waiting", *_ENDINGS),
    "interrupted": ("cancelled",),
    "failed": (),
    "cancelled": (),
    "done": (),
}
"""Within one attempt. A resume starts another, whatever the status was."""

NODE_TRANSITIONS: Mapping[NodeStatus, tuple[NodeStatus, ...]] = {
    # A node that is pure or skipped is never shown at work.
    "idle": ("queued", "running", *_FINISHED),
    "queued": (*UNFINISHED, *_FINISHED),
    "running": (*UNFINISHED, *_FINISHED),
    "waiting": (*UNFINISHED, *_FINISHED),
    # A loop runs a node again, and a wrapper's recheck of a result may have to wait.
    "success": (*UNFINISHED, *_FINISHED),
    "error": ("queued", "running", *_FINISHED),
}


class IllegalTransition(Exception):
    """The engine has told of something that cannot happen."""


class Entry(NamedTuple, Generic[E]):
    event: E
    id: int = 0
    """The id of the event in the journal."""
    time: float = 0


class Item(NamedTuple):
    frame: str | None
    number: int


Nodes = dict[str, Entry[NodeState]]


class JobState:
    """Where a job stands. Only `spends` and `results` outlast a resume."""

    def __init__(self, frames: Mapping[str, str] | None = None) -> None:
        """`frames` has each member's innermost frame, which the member's events leave out."""
        self._frames = frames or {}
        self.spend = Spend()
        self.spends: dict[str, Entry[SpendChanged]] = {}
        self.results: Nodes = {}
        """Each node's last value or error; failing that, the last time that it starved."""
        self._start(None)

    def _start(self, start: Entry[JobChanged] | None) -> None:
        self.start = self.job = start
        self.nodes: Nodes = {}
        self.added: dict[str, Entry[StepAdded]] = {}
        """The nodes that are in no graph, in the order in which they were asked for."""
        self.items: dict[str, dict[int, Entry[ItemState]]] = {}
        """The items' states, by for-each frame."""
        self.in_items: dict[Item, Nodes] = {}
        self.ends: dict[Item | None, Nodes] = {None: {}}
        """How each node last finished, even if a loop has since set it to work again."""

    def item_of(self, state: NodeState) -> Item | None:
        if state.item is None:
            return None
        return Item(state.outer_frame or self._frames.get(state.node), state.item)

    def item(self, item: Item) -> ItemState | None:
        entry = self.items.get(item.frame or "", {}).get(item.number)
        return entry and entry.event

    def under_way(self) -> list[Entry[NodeState]]:
        return [entry for entry in self.nodes.values() if entry.event.status in UNFINISHED]

    def entries(self) -> Iterator[Entry[Event]]:
        """The events that no later one has overtaken."""
        yield from {entry.id: entry for entry in (self.start, self.job) if entry}.values()
        yield from self.added.values()
        yield from self.spends.values()
        for items in self.items.values():
            yield from items.values()
        for nodes in (self.nodes, *self.in_items.values()):
            yield from nodes.values()

    def replay(self, entries: Iterable[Entry[Event]]) -> Self:
        for entry in entries:
            self.apply(entry)
        return self

    def apply(self, entry: Entry[Any]) -> None:
        """Take in an event. This refuses nothing, as a journal must open whatever it holds. See
        `check`."""
        match event := entry.event:
            case NodeState():
                self._apply_to_node(entry)
            case ItemState():
                if event.starts_anew:
                    self.items[event.frame] = {}
                if event.status == "queued":
                    for table in (self.in_items, self.ends):
                        table.pop(Item(event.frame, event.item), None)
                self.items.setdefault(event.frame, {})[event.item] = entry
            case StepAdded():
                self.added[event.node] = entry
            case SpendChanged():
                self.spends[event.node], self.spend = entry, event.of_run
            case JobChanged(starts=True):
                self._start(entry)
            case JobChanged():
                self.job = entry

    def _apply_to_node(self, entry: Entry[NodeState]) -> None:
        state = entry.event
        item = self.item_of(state)
        (self.in_items.setdefault(item, {}) if item else self.nodes)[state.node] = entry
        if state.status in UNFINISHED:
            return
        self.ends.setdefault(item, {})[state.node] = entry
        if item:
            return
        last = self.results.get(state.node)
        only_starved = state.code == "starved" and (not last or last.event.code == "starved")
        if only_starved or state.status == "error" or (state.value and state.code != "bypassed"):
            self.results[state.node] = entry

    def check(self, event: Event) -> None:
        """Raises `IllegalTransition` unless the event may come next."""
        job = self.job.event.status if self.job else "running"
        if isinstance(event, JobChanged) and not event.starts:
            if event.status not in JOB_TRANSITIONS[job]:
                raise IllegalTransition(f"a job cannot go from {job} to {event.status}")
            if event.status in _ENDINGS and (left := self.under_way()):
                state = left[0].event
                raise IllegalTransition(f'the job ends while "{state.node}" is {state.status}')
        elif isinstance(event, NodeState):
            if not JOB_TRANSITIONS[job]:
                raise IllegalTransition(f'"{event.node}" changes in a job that is {job}')
            item = self.item_of(event)
            last = (self.in_items.get(item, {}) if item else self.nodes).get(event.node)
            before = last.event.status if last else "idle"
            if event.status not in NODE_TRANSITIONS[before]:
                raise IllegalTransition(f'"{event.node}" cannot go from {before} to {event.status}')
