"""What a node got in one pass of a job.

The journal holds each value once, at its source, so this follows the wires back.
"""

from __future__ import annotations

from collections.abc import Iterator

from threadle.engine.arriving import along, sent_back
from threadle.engine.for_each import Outcomes, item_passes
from threadle.engine.plan import PlannedNode, Wire
from threadle.graph.values import Value
from threadle.store.events import NodeState
from threadle.store.job_state import Entry, Item, JobState
from threadle.store.journal.jobs import Job, Journal


def value_at(journal: Journal, job: Job, state: Entry[NodeState]) -> Value | None:
    stored = journal.event(job, state.id).data.get("value")
    return None if stored is None else Value.from_json(stored)


class Past:
    """A job as it stood after some of its events."""

    def __init__(
        self, journal: Journal, job: Job, nodes: dict[str, PlannedNode], state: JobState
    ) -> None:
        self._journal, self._job, self._nodes, self._state = journal, job, nodes, state

    def inputs(self, node: PlannedNode, item: Item | None) -> Iterator[tuple[Wire, Value | None]]:
        outcomes = self._outcomes([wire.source for wire in node.sources], item)
        for wire in node.sources:
            came = along(wire, outcomes)
            yield wire, came if isinstance(came, Value) else None
        yield from self._looped_back(node, item)

    def _looped_back(self, node: PlannedNode, item: Item | None) -> list[tuple[Wire, Value]]:
        """What a loop sent back. Of the loops that re-enter here, only the last to do so is
        heard."""
        ends, sent = self._state.ends.get(item, {}), {}
        loop = node.loop
        while loop:
            for wire in loop.closer.reentries:
                if wire.target is node and (end := ends.get(wire.source.id)):
                    sent[end.id] = (wire, sent_back(value_at(self._journal, self._job, end)))
            loop = loop.parent
        return [(wire, value) for _, (wire, value) in sorted(sent.items()) if value][-1:]

    def _outcomes(self, sources: list[PlannedNode], item: Item | None) -> Outcomes:
        outcomes = self._entering(item) if item else {}
        ends = self._state.ends.get(item, {})
        for source in sources:
            if end := ends.get(source.id):
                outcomes[source.rank] = value_at(self._journal, self._job, end)
        return outcomes

    def _entering(self, item: Item) -> Outcomes:
        frame = self._nodes.get(item.frame or "")
        if not (frame and frame.members and (state := self._state.item(item))):
            return {}
        sources = [wire.source for wire in frame.entering]
        outer = self._outcomes(sources, Item(*state.outer) if state.outer else None)
        passes, _ = item_passes(frame, {each.rank: outer.get(each.rank) for each in sources})
        index = item.number - state.first
        return passes[index][1] if passes and index < len(passes) else {}
