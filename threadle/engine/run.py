"""The state that the parts of one run share."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import trio

from threadle.app import App
from threadle.engine.budget import Budget
from threadle.engine.events import Event, JobChanged, Listener, Log, NodeState, Spend
from threadle.engine.plan import Plan
from threadle.errors import ThreadleError
from threadle.store.journal.jobs import Job, JobStatus, Journal
from threadle.store.journal.writer import JobWriter

if TYPE_CHECKING:
    from threadle.agents.runner import AgentRunner
    from threadle.engine.gates import Gatekeeper
    from threadle.engine.step import Step

MAX_LOG_CHARS = 4000


class Halted(Exception):
    """The run is ending, so this step does not go on."""


class Ending(NamedTuple):
    status: JobStatus
    error: str | None


class Run:
    forecast = False
    """Nothing is to be spent or waited for; see `threadle.forecast`."""
    gatekeeper: Gatekeeper | None = None
    graph_file: Path | None = None

    def __init__(
        self, app: App, plan: Plan, journal: Journal, writer: JobWriter, job: Job, listen: Listener
    ) -> None:
        self.app = app
        self.plan = plan
        self.journal = journal
        self.history = journal
        """Where earlier jobs are; a forecast writes to a journal of its own."""
        self.explanations: dict[str, str] = {}
        self.shared: dict[object, Any] = {}
        self.writer = writer
        self.job = job
        self.states: dict[str, NodeState] = {}
        self.slots = trio.Semaphore(plan.graph.settings.ply)
        self.scope = trio.CancelScope()
        self.ending: Ending | None = None
        self.kept = journal.records(job, "step")
        self.failures = set(journal.records(job, "failure"))
        self.calls: dict[str, dict[str, Any]] = journal.records(job, "call")
        self.has_children = bool(self.calls)
        self.budget = Budget(plan)
        for call in self.calls.values():
            self.budget.charge(call["number"], call["node"], Spend(**call["spend"]))
        self._listen = listen
        self._began: float = trio.current_time() - job.data.get("elapsedS", 0)
        self._interruptible: set[trio.CancelScope] = set()
        self._waits: list[str] = []

    @cached_property
    def agents(self) -> AgentRunner:
        from threadle.agents.runner import AgentRunner

        return AgentRunner(self)

    @property
    def elapsed_s(self) -> float:
        """Over the first run and all resumes."""
        return trio.current_time() - self._began

    @property
    def stopping(self) -> bool:
        return self.scope.cancel_called

    def emit(self, event: Event) -> None:
        self.writer.event(event)
        self._listen(event)

    def log(self, line: str, node: str | None = None, lane: str = "meta") -> None:
        if len(line) > MAX_LOG_CHARS:
            line = f"{line[:MAX_LOG_CHARS]}… ({len(line) - MAX_LOG_CHARS} more characters)"
        self.emit(Log(line, lane, node))

    def set_state(self, state: NodeState) -> None:
        self.states[state.node] = state
        self.emit(state)

    def count_failure(self, place: str) -> None:
        key = ascii(place)
        self.failures.add(key)
        self.writer.record("failure", key, {})

    def forget_calls(self, step: Step) -> None:
        if step.agent:
            self.agents.forget(step)

    def store_job(self, ending: Ending | None = None, **facts: object) -> None:
        status: JobStatus = ending.status if ending else "waiting" if self._waits else "running"
        self.job.data.update(
            facts,
            error=ending and ending.error,
            waitingFor=list(dict.fromkeys(self._waits)),
            elapsedS=round(self.elapsed_s, 3),
            spend=self.budget.spend._asdict(),
        )
        self.writer.job(status, self.job.data)

    async def flush(self) -> None:
        try:
            await self.writer.flush()
        except ThreadleError as error:
            self.halt(str(error), at_once=True)
            raise Halted from None

    def halt(self, error: str, *, at_once: bool = False, status: JobStatus = "failed") -> None:
        """Start nothing new. Costly calls under way are left to finish, unless `at_once`."""
        self.ending = self.ending or Ending(status, error)
        for scope in [*self._interruptible, *([self.scope] if at_once else [])]:
            scope.cancel()

    def raise_if_halted(self) -> None:
        if self.ending:
            raise Halted

    @contextlib.contextmanager
    def unless_halted(self) -> Iterator[None]:
        """For waiting that nobody has paid for: it gives way as soon as the run is ending."""
        self.raise_if_halted()
        with trio.CancelScope() as scope:
            self._interruptible.add(scope)
            try:
                yield
            finally:
                self._interruptible.discard(scope)
        if scope.cancelled_caught:
            raise Halted

    @contextlib.contextmanager
    def waiting(self, node: str, reason: str) -> Iterator[None]:
        """Show the node and the job as waiting."""
        before = self.states[node]
        self._waits.append(reason)
        self.set_state(NodeState(node, "waiting", reason))
        self._waits_changed()
        try:
            yield
        finally:
            self._waits.remove(reason)
            if not self.ending:
                self.set_state(before if before.status != "waiting" else NodeState(node, "queued"))
                self._waits_changed()

    def _waits_changed(self) -> None:
        self.store_job()
        detail = "; ".join(self.job.data["waitingFor"]) or None
        self.emit(JobChanged(self.job.id, "waiting" if detail else "running", detail))
