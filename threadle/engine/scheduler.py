"""Starts each node when its own sources have ended."""

from __future__ import annotations

import heapq

import trio

from threadle.engine.arriving import arriving, sent_back, still_blocked
from threadle.engine.for_each import run_frame
from threadle.engine.item_scope import ITEM_SCOPE
from threadle.engine.node_policy import Outcome, run_node
from threadle.engine.plan import Loop, PlannedNode
from threadle.engine.run import Halted, Run
from threadle.graph.values import Input, Value

_NODES_PER_TURN = 128


class Scheduler:
    """Workers take ready nodes from one queue.

    A worker runs node after node for as long as none waits, so a quick node costs no task.
    While work is queued one spare worker stands by, to take over the moment a node does wait.
    """

    def __init__(
        self,
        run: Run,
        nursery: trio.Nursery,
        nodes: list[PlannedNode],
        outcomes: dict[int, Outcome],
        outer_rounds: tuple[int, ...] = (),
    ) -> None:
        """A scheduler for the whole graph, or one pass through a for-each frame. `outcomes` are by
        rank."""
        self._run = run
        self._nursery = nursery
        self._nodes = run.plan.nodes
        self._waits_for = {node.rank: len(node.before) for node in nodes}
        self._outcomes = outcomes
        self._outer_rounds = outer_rounds
        self._item_scope = ITEM_SCOPE.get()
        self._ready = sorted(node.rank for node in nodes if not node.before)
        self._rounds: dict[Loop, int] = {}
        self._looped_back: dict[PlannedNode, Input] = {}
        self._has_spare = False

    def start(self) -> None:
        if self._ready and not self._has_spare:
            self._has_spare = True
            self._nursery.start_soon(self._work)

    async def _work(self) -> None:
        self._has_spare = False
        for _ in range(_NODES_PER_TURN):
            if not self._ready or self._run.ending or (self._item_scope and self._item_scope.error):
                return
            node = self._nodes[heapq.heappop(self._ready)]
            self.start()
            try:
                outcome = await self._outcome(node)
            except Halted:
                return
            self._ended(node, outcome)
        # Hand over, so that a long stretch of quick nodes holds nothing else up.
        self.start()

    async def _outcome(self, node: PlannedNode) -> Outcome:
        if node.members:
            return await self._run_frame(node)
        inputs = arriving(self._run, node, self._outcomes, self._looped_back.get(node))
        outcome = await run_node(self._run, node, inputs, self._round(node))
        return outcome if node.seed else still_blocked(outcome, inputs)

    async def _run_frame(self, frame: PlannedNode) -> Outcome:
        async def run_members(outcomes: dict[int, Outcome]) -> None:
            async with trio.open_nursery() as nursery:
                Scheduler(self._run, nursery, frame.members, outcomes, self._round(frame)).start()

        await run_frame(self._run, frame, self._outcomes, run_members)
        return None

    def _round(self, node: PlannedNode) -> tuple[int, ...]:
        """How often each loop round the node has re-entered, innermost first."""
        counts: tuple[int, ...] = ()
        loop = node.loop
        while loop:
            counts, loop = (*counts, self._rounds.get(loop, 0)), loop.parent
        return counts + self._outer_rounds

    def _ended(self, node: PlannedNode, outcome: Outcome) -> None:
        self._outcomes[node.rank] = outcome
        released = node.releases
        if (loop := node.loop) and loop.closer is node:
            if value := sent_back(outcome):
                self._reenter(loop, value)
                return
            released = loop.releases
            for wire in node.reentries:
                self._looped_back.pop(wire.target, None)
        for target in released:
            self._waits_for[target.rank] -= 1
            if not self._waits_for[target.rank]:
                heapq.heappush(self._ready, target.rank)

    def _reenter(self, loop: Loop, value: Value) -> None:
        self._rounds[loop] = self._rounds.get(loop, 0) + 1
        for wire in loop.closer.reentries:
            self._looped_back[wire.target] = Input(value, "", wire.target_port, loop.closer.id)
        for node, wires in loop.inner_wires.items():
            self._waits_for[node.rank] = wires
            if not wires:
                heapq.heappush(self._ready, node.rank)
