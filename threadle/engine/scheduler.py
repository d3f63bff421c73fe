"""Starts each node when its own sources have ended."""

from __future__ import annotations

import heapq

import trio

from threadle.engine.node_policy import Outcome, Skipped, run_node
from threadle.engine.plan import Loop, PlannedNode
from threadle.engine.run import Halted, Run
from threadle.graph.model import ERROR, REENTER
from threadle.graph.values import Input, Value

_NODES_PER_TURN = 128


class Scheduler:
    """Workers take ready nodes from one queue.

    A worker runs node after node for as long as none waits, so a quick node costs no task.
    While work is queued one spare worker stands by, to take over the moment a node does wait.
    """

    def __init__(self, run: Run, nursery: trio.Nursery) -> None:
        self._run = run
        self._nursery = nursery
        self._nodes = nodes = run.plan.nodes
        self._waits_for = [len(node.sources) for node in nodes]
        self._outcomes: list[Outcome] = [None] * len(nodes)
        self._ready = [node.rank for node in nodes if not node.sources]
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
            if not self._ready or self._run.ending:
                return
            node = self._nodes[heapq.heappop(self._ready)]
            self.start()
            try:
                outcome = await run_node(self._run, node, self._inputs(node), self._round(node))
            except Halted:
                return
            self._ended(node, outcome)
        # Hand over, so that a long stretch of quick nodes holds nothing else up.
        self.start()

    def _inputs(self, node: PlannedNode) -> list[Input] | Skipped:
        inputs = []
        skipped = None
        for source, _, port, target_port in node.sources:
            value = self._outcomes[source.rank]
            if isinstance(value, Value) and (port or value.ports is not None):
                value = _through(port, value, source)
            if isinstance(value, Value):
                inputs.append(Input(value, source.type.id, target_port))
            elif value is not None:
                if value.unknown:
                    return value
                skipped = skipped or value
        if node in self._looped_back:
            inputs.append(self._looped_back[node])
        return skipped if skipped and not inputs else inputs

    def _round(self, node: PlannedNode) -> tuple[int, ...]:
        """How often each loop round the node has re-entered, innermost first."""
        counts: tuple[int, ...] = ()
        loop = node.loop
        while loop:
            counts, loop = (*counts, self._rounds.get(loop, 0)), loop.parent
        return counts

    def _ended(self, node: PlannedNode, outcome: Outcome) -> None:
        self._outcomes[node.rank] = outcome
        released = node.releases
        if (loop := node.loop) and loop.closer is node:
            if isinstance(outcome, Value) and outcome.ports and REENTER in outcome.ports:
                self._reenter(loop, outcome._replace(text=outcome.ports[REENTER], ports=None))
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
            self._looped_back[wire.target] = Input(value, "", wire.target_port)
        for node, wires in loop.inner_wires.items():
            self._waits_for[node.rank] = wires
            if not wires:
                heapq.heappush(self._ready, node.rank)


def _through(port: str | None, value: Value, source: PlannedNode) -> Value | Skipped:
    """What leaves a node by one port. An arm that was not taken starves."""
    if port is not None and (source.outputs or port == ERROR):
        text = value.ports.get(port) if value.ports else None
    else:
        text = value.text
    return Skipped(source.id) if text is None else value._replace(text=text, ports=None)
