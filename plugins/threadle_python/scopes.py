"""The scopes of one run of a workflow: its own, and one for each item of a map."""

from __future__ import annotations

from collections import Counter
from typing import Any, NamedTuple

from threadle import ItemState, NodeState, Step, first_few, shortened
from threadle.engine.digests import digest
from threadle.graph.model import NodeStatus
from threadle.sdk.flows.link import Message
from threadle.store.events import StepAdded

_TEXT_CHARS = 4000


class Name(NamedTuple):
    """What one request is known by."""

    node: str
    identity: str
    path: str
    """By position, for a recording to find a prompt that is not quite the same twice."""


class Scope:
    def __init__(self, identity: str, path: str, parent: str, outer: Scope | None = None) -> None:
        self.identity = identity
        self.path = path
        self.parent = parent
        self.outer = outer
        self.item: int | None = None
        self.label = ""
        self.failed: list[str] = []
        """The steps that have failed here since a later one last started."""
        self.applies = 0
        """How often changes have been applied to the project from here."""
        self.snapshot: Message | None = None
        """The reply to the last request for a worktree since then."""

    def titled(self, title: str) -> str:
        return f"{title} [{self.label}]" if self.label else title


class _Map:
    def __init__(self, node: str, count: int) -> None:
        self.node = node
        self.left = count
        self.failed: list[str] = []
        """The labels of the items that have failed."""
        self.last_failures: list[str] = []
        """The failed steps that ended items. What comes after the map builds on them."""


class Scopes:
    def __init__(self, host: Step) -> None:
        self._host = host
        self._nodes = host.run.nodes
        self._scopes = {0: Scope(host.key.identity, host.key.path, host.node.id)}
        self._maps: dict[str, _Map] = {}
        self._next = 1
        self._seen = Counter[object]()

    def __getitem__(self, number: int) -> Scope:
        return self._scopes[number]

    def name(self, scope: Scope, kind: str, *asked: object) -> Name:
        """Counts the request: the same again in this scope is another step."""
        request = digest(scope.identity, kind, asked)
        identity = digest(request, self._seen[request])
        self._seen.update([request, position := (scope.path, kind)])
        path = f"{scope.path} {kind} {self._seen[position]}"
        return Name(f"{self._host.node.id}.{kind}-{identity[:12]}", identity, path)

    def announce(self, scope: Scope, node: str, source: str, **facts: Any) -> StepAdded:
        file, _, line = source.rpartition(":")
        shown = file.removeprefix(f"{self._host.options.directory}/")
        facts["text"] = shortened(facts.get("text", ""), _TEXT_CHARS)
        added = StepAdded(
            node, parent=scope.parent, item=scope.item, source=f"{shown}:{line}", **facts
        )
        self._host.run.emit(added)
        return added

    def open_map(self, message: Message) -> int:
        """Returns the number of its first item's scope. The others follow."""
        outer, items, first = self[message["scope"]], message["items"], self._next
        name, title = self.name(outer, "map"), outer.titled(message["title"])
        self.announce(outer, name.node, message["source"], type="map", title=title)
        self._host.run.log(f"∀ {title}: {len(items)} item(s)", name.node)
        self._nodes.set_state(NodeState(name.node, "running"))
        self._nodes.items[name.node] = {}
        self._maps[name.node] = _Map(name.node, len(items))
        for index, (value, equal_before, label) in enumerate(items):
            identity = digest(outer.identity, value, equal_before)
            scope = Scope(identity, f"{name.path} item {index + 1}", name.node, outer)
            scope.item, scope.label = index, f"{outer.label} › {label}" if outer.label else label
            self._scopes[first + index] = scope
            self._show(scope, "queued")
        self._next += len(items)
        return first

    def enter(self, number: int) -> None:
        self._show(self[number], "running")

    def leave(self, message: Message) -> None:
        scope = self._scopes.pop(message["scope"])
        whole = self._maps[scope.parent]
        if why := message["error"]:
            whole.failed.append(scope.label)
            self._host.run.log(f"✗ [{scope.label}] {why}", whole.node)
            self._show(scope, "error", why)
        elif message["ended"]:
            self._show(scope, "success")
        else:
            self._show(scope, "idle", "stopped")
        whole.left -= 1
        whole.last_failures += scope.failed
        if not whole.left:
            assert scope.outer is not None
            scope.outer.failed += whole.last_failures
            why = f"{len(whole.failed)} item(s) failed ({first_few(whole.failed, 20)})"
            state = NodeState(whole.node, "error", why) if whole.failed else None
            self._nodes.set_state(state or NodeState(whole.node, "success"))
            del self._maps[whole.node]

    def close(self) -> None:
        """Nothing that was under way is to look as if it still were."""
        for scope in self._scopes.values() if not self._nodes.left_waiting else ():
            if scope.outer:
                self._show(scope, "idle", "stopped")
        ours = f"{self._host.node.id}."
        states = self._nodes.states.items()
        self._nodes.mark_stopped({node: state for node, state in states if node.startswith(ours)})

    def _show(self, scope: Scope, status: NodeStatus, reason: str | None = None) -> None:
        assert scope.item is not None
        self._nodes.set_item(ItemState(scope.parent, scope.item, scope.label, status, reason))
