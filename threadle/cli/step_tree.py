"""A job's steps as a tree of rows, each with its status, time and cost. It does no I/O."""

from __future__ import annotations

import heapq
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple, TypeVar

from threadle.engine.plan import Plan
from threadle.graph.model import NodeStatus
from threadle.shortening import one_line
from threadle.store.events import Event, ItemState, Log, NodeState, Spend, StepAdded
from threadle.store.job_state import UNFINISHED, Entry, Item, JobState

T = TypeVar("T")

_SPINNER = "⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏"
_MARKS = {"idle": "·", "queued": "…", "waiting": "⏸", "success": "✓", "error": "✗"}
_STYLES = {"idle": "dim", "queued": "dim", "running": "cyan", "waiting": "yellow", "error": "red"}
_URGENCY = {"waiting": 0, "running": 1, "error": 2, "success": 3, "queued": 4, "idle": 4}
_NOT_RUN = {"starved": "skipped", "not reached": ""}
_MOST_ITEMS = 6
_TITLE_CHARS = 36


class Row(NamedTuple):
    depth: int
    status: NodeStatus
    title: str
    seconds: float | None = None
    spend: Spend | None = None
    note: str = ""
    reused: bool = False


def clock(seconds: float) -> str:
    minutes, rest = divmod(int(seconds), 60)
    return (
        f"{minutes // 60}:{minutes % 60:02}:{rest:02}" if minutes > 59 else f"{minutes}:{rest:02}"
    )


def most_urgent(things: Sequence[T], status: Callable[[T], NodeStatus], most: int) -> list[T]:
    """At most so many, in their order: first what needs the user, is at work or has failed; then
    what ended last."""

    def urgency(index: int) -> tuple[int, int]:
        found = status(things[index])
        return _URGENCY[found], -index if found == "success" else index

    return [things[i] for i in sorted(heapq.nsmallest(most, range(len(things)), key=urgency))]


class StepTree:
    def __init__(self, plan: Plan) -> None:
        self.state = JobState({node.id: node.frame.id for node in plan.nodes if node.frame})
        self._titles = {n.id: str(n.node.data.get("label") or n.title) for n in plan.nodes}
        self._parents = {node.id: node.frame.id for node in plan.nodes if node.frame}
        self._doing: dict[str, str] = {}
        self._began: dict[tuple[str, Item | None], float] = {}
        self._children: dict[str | Item | None, list[str]] = defaultdict(list)
        # Prompts, converters and the like only pass text on; they get a row if they fail.
        self._quiet = {n.id for n in plan.nodes if n.pure and not (n.members or n.node.flow)}
        written = {node.id: index for index, node in enumerate(plan.graph.nodes)}
        for node in sorted(plan.nodes, key=lambda n: written[n.id] if plan.has_steps else n.order):
            self._children[self._parents.get(node.id)].append(node.id)

    def title(self, node: str) -> str:
        return self._titles[node]

    def apply(self, event: Event, now: float) -> None:
        match event:
            case Log(line, "meta" | "tool" | "text", str(node)):
                # Most lines begin with the step's title.
                self._doing[node] = line.partition(": ")[2] or line
            case StepAdded(node, parent=parent, item=item) if node not in self._titles:
                # Its row stands under its item's, so it need not name that.
                within = None if item is None else self.state.item(Item(parent, item))
                title = event.title.removesuffix(f" [{within.label}]" if within else "")
                self._titles[node], self._parents[node] = title, parent
                self._children[parent if item is None else Item(parent, item)].append(node)
            case NodeState(node, status):
                key = node, self.state.item_of(event)
                if status in UNFINISHED:
                    self._began.setdefault(key, now)
                else:
                    if (began := self._began.pop(key, None)) and not event.duration_ms:
                        event = event._replace(duration_ms=int((now - began) * 1000))
                    self._doing.pop(node, None)
        self.state.apply(Entry(event, time=now))

    def lines(self, now: float, most: int) -> Iterator[tuple[str, str | None]]:
        """At most `most` lines, each with its style."""
        rows = list(self._rows(None, None, 0, now, self._spends(), most))
        if (extra := len(rows) - most) > 0:
            rows = most_urgent(rows, lambda row: row.status, most - 1)
            rows.append(Row(0, "queued", f"{extra + 1} more"))
        names = [f"{'  ' * row.depth}{_mark(row, now)} {_short(row.title)}" for row in rows]
        costs = [row.spend.dollars if row.spend and row.spend.usd else "" for row in rows]
        name_width, cost_width = (max(map(len, each), default=0) for each in (names, costs))
        for row, name, cost in zip(rows, names, costs, strict=True):
            took = "" if row.seconds is None else clock(row.seconds)
            note = one_line(row.note, 200)
            line = f"{name:<{name_width}} {took:>7}  {cost:>{cost_width}}  {note}"
            yield line.rstrip(), _STYLES.get(row.status)

    def _spends(self) -> dict[str, Spend]:
        """A block's is that of all the steps in it."""
        sums: dict[str, Spend] = defaultdict(Spend)
        for each, entry in self.state.spends.items():
            node: str | None = each
            while node:
                sums[node] = sums[node].plus(entry.event.of_node)
                node = self._parents.get(node)
        return sums

    def _state_of(self, node: str, item: Item | None) -> NodeState:
        # A step that code has asked for is of one item only, so its states name none.
        if item and node not in self.state.added:
            entry = self.state.in_items.get(item, {}).get(node)
        else:
            entry = self.state.nodes.get(node)
        return entry.event if entry else NodeState(node, "idle")

    def _rows(
        self,
        parent: str | Item | None,
        item: Item | None,
        depth: int,
        now: float,
        spends: dict[str, Spend],
        most: int,
    ) -> Iterator[Row]:
        states = [self._state_of(node, item) for node in self._children.get(parent, ())]
        states = [s for s in states if s.node not in self._quiet or s.status == "error"]
        shown = most_urgent(states, lambda state: state.status, most)
        for state in shown:
            node, items = state.node, self._items_of(state.node, item)
            spend = spends.get(node) if not item or node in self.state.added else None
            note = _progress(items) if items else self._note(state)
            began = self._began.get((node, self.state.item_of(state)))
            seconds = now - began if began else state.duration_ms / 1000
            has_run = state.status not in ("idle", "queued") and not state.reused
            title = self._titles[node]
            yield Row(
                depth, state.status, title, seconds if has_run else None, spend, note, state.reused
            )
            if not items and state.status != "idle":
                yield from self._rows(node, item, depth + 1, now, spends, most)
            for each in most_urgent(items, lambda each: each.status, _MOST_ITEMS):
                yield Row(depth + 1, each.status, each.label, note=each.reason or "")
                if each.status in ("running", "waiting"):
                    inner = Item(node, each.item)
                    for holder in (node, inner):
                        yield from self._rows(holder, inner, depth + 2, now, spends, most)
        if len(shown) < len(states):
            yield Row(depth, "queued", f"{len(states) - len(shown)} more")

    def _items_of(self, frame: str, outer: Item | None) -> list[ItemState]:
        items = (entry.event for entry in self.state.items.get(frame, {}).values())
        return [each for each in items if each.outer in (None, outer)]

    def _note(self, state: NodeState) -> str:
        if state.reused:
            return "reused"
        if state.code:
            return _NOT_RUN.get(state.code, state.code)
        if state.reason:
            return state.reason
        added = self.state.added.get(state.node)
        doing = self._doing.get(state.node, "") if state.item is None else ""
        return "  ".join(filter(None, [added and added.event.source, doing]))


def _mark(row: Row, now: float) -> str:
    if row.status == "running":
        return _SPINNER[int(now * 10) % len(_SPINNER)]
    return "↻" if row.reused else _MARKS[row.status]


def _short(title: str) -> str:
    return one_line(title, _TITLE_CHARS)


def _progress(items: Sequence[ItemState]) -> str:
    failed = sum(item.status == "error" for item in items)
    ended = sum(item.status not in UNFINISHED for item in items)
    return f"{ended}/{len(items)} items{f', {failed} failed' if failed else ''}"
