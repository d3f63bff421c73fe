"""What a run waits for: gates, usage limits and sessions that are in use."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterator

import trio

from threadle.engine.ending import Ending, Halting
from threadle.engine.node_states import NodeStates
from threadle.store.events import JobStatus, NodeState

_MOST_REASONS = 20
_HELD = "the answer to a gate, before its interrupted work goes on"


class Waits:
    on_hold = False
    """An adopted job only retraces its way to a gate: nothing that costs starts till an answer."""

    def __init__(self, halting: Halting, nodes: NodeStates, changed: Callable[[], None]) -> None:
        self._halting = halting
        self._nodes = nodes
        self._changed = changed
        self._waits: list[NodeState] = []
        self._gates: list[NodeState] = []
        self._lifted = trio.Event()

    @property
    def status(self) -> JobStatus:
        """The job's, for as long as it has not ended."""
        return "waiting" if self._waits or self.on_hold else "running"

    @property
    def reasons(self) -> list[str | None] | None:
        """None on the way back to its gates, when a job waits for what it waited for before."""
        waits = self._nodes.left_waiting or self._waits
        if self.on_hold and not waits:
            return None
        return list(dict.fromkeys(wait.reason for wait in waits[:_MOST_REASONS]))

    @contextlib.contextmanager
    def waiting(self, node: str, reason: str, *, at_gate: bool = False) -> Iterator[None]:
        """Show the node and the job as waiting."""
        before, state = self._nodes.state_of(node), NodeState(node, "waiting", reason)
        lists = [self._waits, self._gates] if at_gate else [self._waits]
        for each in lists:
            each.append(state)
        self._nodes.set_state(state)
        self._changed()
        try:
            yield
        finally:
            for each in lists:
                each.remove(state)
            if not self._halting.ending:
                queued = NodeState(node, "queued")
                self._nodes.set_state(before if before.status != "waiting" else queued)
                self._changed()

    async def go_ahead(self, node: str) -> None:
        """Returns once the node may start something that costs."""
        if self.on_hold:
            with self.waiting(node, _HELD), self._halting.unless_halted():
                await self._lifted.wait()
            self._halting.raise_if_halted()

    def lift_hold(self) -> None:
        if self.on_hold:
            self.on_hold = False
            self._lifted.set()
            self._changed()

    def suspend(self) -> None:
        """End all work at once, but leave the job to go on later: at its gates, if it has any."""
        if not self._halting.ending and (self._gates or self.on_hold):
            self._nodes.left_waiting = list(self._gates)
            self._halting.ending = Ending("waiting", None)
        self._halting.halt("the server was shut down", at_once=True, status="interrupted")
