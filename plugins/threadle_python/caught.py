"""Decides which failures a resume replays, and which it tries again."""

from __future__ import annotations

from collections.abc import Iterable

from threadle import Step
from threadle.sdk.flows.link import Message
from threadle_python.scopes import Scope

REASON_CHARS = 2000
"""How much of a failure's text a step's state shows."""
_PREFIX = "failure of "


class Failures:
    """A failure stands once a later step has started in its scope: that work builds on it."""

    def __init__(self, host: Step) -> None:
        self._run = run = host.run
        stored = run.journal.records(run.job, "part").items()
        self._records = {k.removeprefix(_PREFIX): v for k, v in stored if k.startswith(_PREFIX)}

    @property
    def any(self) -> bool:
        return bool(self._records)

    def replay(self, node: str) -> Message | None:
        """The reply that the step gave when it failed, if that is to be given again."""
        record = self._records.get(node)
        # A job on hold only retraces its way to a gate.
        if not (record and (record["stands"] or self._run.waits.on_hold)):
            return None
        self._run.log("↻ a failure that later steps have built on is replayed", node)
        reply: Message = record["reply"]
        return reply

    def note(self, scope: Scope, node: str, reply: Message) -> None:
        if not reply["ok"]:
            scope.failed.append(node)
            self._store(node, {"reply": reply, "stands": False})
        elif node in self._records:
            self._store(node, None)

    def go_past(self, scope: Scope | None) -> None:
        while scope:
            self._mark(scope.failed, stands=True)
            scope.failed, scope = [], scope.outer

    def ended_the_workflow(self, nodes: Iterable[str]) -> None:
        """These were not dealt with after all, whatever a `finally` block went on to ask for."""
        self._mark(nodes, stands=False)

    def _mark(self, nodes: Iterable[str], *, stands: bool) -> None:
        for node in nodes:
            if record := self._records.get(node):
                self._store(node, {**record, "stands": stands})

    def _store(self, node: str, record: Message | None) -> None:
        self._records[node] = record
        self._run.writer.record("part", _PREFIX + node, record)
