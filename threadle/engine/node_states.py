"""The present state of a run's nodes and items."""

from __future__ import annotations

from threadle.engine.ending import Halting
from threadle.engine.item_scope import ITEM_SCOPE, ItemScope
from threadle.store.events import ItemState, Listener, NodeState
from threadle.store.job_state import UNFINISHED


class NodeStates:
    def __init__(self, halting: Halting, emit: Listener) -> None:
        self.states: dict[str, NodeState] = {}
        self.items: dict[str, dict[int, ItemState]] = {}
        """The items' states, by for-each frame."""
        self.shortfalls: dict[str, str] = {}
        """By frame: why the run is to fail, once the items that did succeed are dealt with."""
        self.left_waiting: list[NodeState] = []
        """The gates at which a suspended job is to go on."""
        self._halting = halting
        self._emit = emit
        self._at_work: dict[str, dict[ItemScope, NodeState]] = {}

    def state_of(self, node: str) -> NodeState:
        item_scope = ITEM_SCOPE.get()
        return (item_scope.states if item_scope else self.states)[node]

    def set_state(self, state: NodeState) -> None:
        if item_scope := ITEM_SCOPE.get():
            self._set_state_in_item(item_scope, state)
        else:
            self.states[state.node] = state
            self._emit(state)

    def mark_stopped(self, states: dict[str, NodeState]) -> None:
        """Mark the nodes that have not ended, unless they are left waiting at a gate."""
        for state in list(states.values()):
            if state.status in UNFINISHED and state not in self.left_waiting:
                self.set_state(NodeState(state.node, "idle", "stopped"))

    def set_item(self, state: ItemState) -> None:
        self.items[state.frame][state.item] = state
        self._emit(state)

    def _set_state_in_item(self, item_scope: ItemScope, state: NodeState) -> None:
        item_scope.states[state.node] = state
        own = any(member.id == state.node for member in item_scope.frame.members)
        self._emit(
            state._replace(item=item_scope.number, outer_frame=None if own else item_scope.frame.id)
        )
        at_work = self._at_work.setdefault(state.node, {})
        at_work[item_scope] = state
        if state.status not in ("running", "waiting"):
            del at_work[item_scope]
        if self._halting.ending:
            return
        waits = [each for each in item_scope.states.values() if each.status == "waiting"]
        if bool(waits) != (item_scope.status == "waiting"):
            shown = item_scope.shown_as("waiting", waits[0].reason) if waits else None
            self.set_item(shown or item_scope.shown_as("running"))
        queued = NodeState(state.node, "queued")
        summary = max(at_work.values(), key=lambda each: each.status == "waiting", default=queued)
        if summary != self.states.get(state.node):
            self.states[state.node] = summary
            self._emit(summary)
