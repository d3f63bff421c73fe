"""The state that the parts of one run share."""

from __future__ import annotations

import contextlib
import json
from collections.abc import Iterator, Sequence
from functools import cache, cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import trio

from threadle.app import App
from threadle.engine.budget import Budget, Limits
from threadle.engine.digests import InputsDigester, settings_digest
from threadle.engine.item_scope import ITEM_SCOPE, ItemScope
from threadle.engine.plan import Plan
from threadle.engine.programs import Programs
from threadle.engine.result import UNFINISHED
from threadle.engine.shared_budget import PARENT_JOB, PARENT_NODE, SharedBudget, inherited_parent
from threadle.engine.wakeup import Wakeup
from threadle.errors import ThreadleError
from threadle.process.variables import passing_on
from threadle.store.events import (
    Event,
    ItemState,
    JobChanged,
    JobStatus,
    Listener,
    Log,
    NodeState,
    Spend,
    SpendChanged,
)
from threadle.store.journal.jobs import Job, Journal
from threadle.store.journal.writer import JobWriter

if TYPE_CHECKING:
    from threadle.agents.runner import AgentRunner
    from threadle.engine.checks import Checks
    from threadle.engine.gates import Gatekeeper
    from threadle.engine.step import Step

MAX_LOG_CHARS = 4000
POLL_S = 0.1
_MOST_REASONS = 20
_HELD = "the answer to a gate, before its interrupted work goes on"


class Halted(Exception):
    """The run is ending, so this step does not go on."""


class Ending(NamedTuple):
    status: JobStatus
    error: str | None


class Run:
    forecast = False
    """Nothing is to be spent or waited for; see `threadle.sdk.forecast`."""
    gatekeeper: Gatekeeper | None = None
    graph_files: Sequence[Path] = ()
    notices: Sequence[str] = ()
    """What the graph has taken in from other files, for the log."""
    companions: trio.Nursery
    """For tasks that last until the run's nodes have ended."""
    on_hold = False
    """An adopted job only retraces its way to a gate: nothing that costs starts till an answer."""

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
        self.items: dict[str, dict[int, ItemState]] = {}
        """By for-each frame."""
        self.shortfalls: dict[str, str] = {}
        """By frame: why the run is to fail, once the items that did succeed are dealt with."""
        self.slots = trio.Semaphore(plan.ply)
        self.scope = trio.CancelScope()
        self.ending: Ending | None = None
        self.wakeup = Wakeup(POLL_S)
        """Rings when the journal may hold a request for this job: an answer or a stop."""
        self.standing_errors: dict[str, Any] = {}
        """By fingerprint: failures that the job has gone past, and that are not tried again."""
        self.left_waiting: list[NodeState] = []
        self.kept = {**plan.kept, **journal.records(job, "step")}
        self.settings_digest = cache(lambda node: settings_digest(node, plan.params))
        self.inputs_digest = InputsDigester()
        self.failures = set(journal.records(job, "failure"))
        self.calls = journal.calls(job)
        self.programs = Programs(journal.folder(job.id))
        self.inherits_calls = self.has_children = bool(self.calls or self.programs.earlier)
        self.budget = Budget(Limits(plan.ceiling, plan.options.max_tokens, plan.options.max_calls))
        self.shared_budget = SharedBudget(
            journal.folder(job.id), self.budget, is_rehearsal=plan.stand_in is not None
        )
        for call in self.calls.values():
            self.budget.charge(call.number, call.node, call.spend)
        self._listen = listen
        self._began: float = trio.current_time() - job.data.get("elapsedS", 0)
        self._interruptible: set[trio.CancelScope] = set()
        self._waits: list[NodeState] = []
        self._gates: list[NodeState] = []
        self._at_work: dict[str, dict[ItemScope, NodeState]] = {}

    @cached_property
    def agents(self) -> AgentRunner:
        from threadle.agents.runner import AgentRunner

        return AgentRunner(self)

    @cached_property
    def checks(self) -> Checks:
        from threadle.engine.checks import Checks

        return Checks(self)

    @property
    def elapsed_s(self) -> float:
        """Over the first run and all resumes."""
        return trio.current_time() - self._began

    @property
    def has_limits(self) -> bool:
        """Whether an agent that nobody watched could take this job, or a parent, past a limit."""
        return self.shared_budget.limits_spend or self.plan.options.timeout_s is not None

    @property
    def stopping(self) -> bool:
        return self.scope.cancel_called

    def emit(self, event: Event) -> None:
        self.writer.event(event)
        self._listen(event)

    def log(self, line: str, node: str | None = None, lane: str = "meta") -> None:
        if len(line) > MAX_LOG_CHARS:
            line = f"{line[:MAX_LOG_CHARS]}… ({len(line) - MAX_LOG_CHARS} more characters)"
        if item_scope := ITEM_SCOPE.get():
            line = f"[{item_scope.label}] {line}"
        self.emit(Log(line, lane, node))

    def state_of(self, node: str) -> NodeState:
        item_scope = ITEM_SCOPE.get()
        return (item_scope.states if item_scope else self.states)[node]

    def set_state(self, state: NodeState) -> None:
        if item_scope := ITEM_SCOPE.get():
            self._set_state_in_item(item_scope, state)
        else:
            self.states[state.node] = state
            self.emit(state)

    def mark_stopped(self, states: dict[str, NodeState]) -> None:
        """Those that have not ended, unless they are left waiting at a gate."""
        for state in list(states.values()):
            if state.status in UNFINISHED and state not in self.left_waiting:
                self.set_state(NodeState(state.node, "idle", "stopped"))

    def set_item(self, state: ItemState) -> None:
        self.items[state.frame][state.item] = state
        self.emit(state)

    def _set_state_in_item(self, item_scope: ItemScope, state: NodeState) -> None:
        item_scope.states[state.node] = state
        own = any(member.id == state.node for member in item_scope.frame.members)
        self.emit(
            state._replace(item=item_scope.number, outer_frame=None if own else item_scope.frame.id)
        )
        at_work = self._at_work.setdefault(state.node, {})
        at_work[item_scope] = state
        if state.status not in ("running", "waiting"):
            del at_work[item_scope]
        if self.ending:
            return
        waits = [each for each in item_scope.states.values() if each.status == "waiting"]
        if bool(waits) != (item_scope.status == "waiting"):
            shown = item_scope.shown_as("waiting", waits[0].reason) if waits else None
            self.set_item(shown or item_scope.shown_as("running"))
        queued = NodeState(state.node, "queued")
        summary = max(at_work.values(), key=lambda each: each.status == "waiting", default=queued)
        if summary != self.states.get(state.node):
            self.states[state.node] = summary
            self.emit(summary)

    @cached_property
    def retried_steps(self) -> set[str]:
        """The identities of steps at which the job failed, before the user resumed it."""
        return set(self.journal.records(self.job, "resumed"))

    def count_failure(self, place: str) -> None:
        key = ascii(place)
        self.failures.add(key)
        self.writer.record("failure", key, {})

    def forget_calls(self, step: Step) -> None:
        if step.agent:
            self.agents.forget(step)

    @property
    def status(self) -> JobStatus:
        """For as long as it has not ended."""
        return "waiting" if self._waits or self.on_hold else "running"

    def store_job(self, ending: Ending | None = None, **facts: object) -> None:
        status = ending.status if ending else self.status
        waits = self.left_waiting or self._waits
        # On the way back to its gates, an adopted job waits for what it waited for before.
        if waits or not self.on_hold:
            facts["waitingFor"] = list(dict.fromkeys(wait.reason for wait in waits[:_MOST_REASONS]))
        if self.shared_budget.file.has_nested:
            facts["nestedSpend"] = self.shared_budget.file.nested._asdict()
        self.job.data.update(
            facts,
            error=ending and ending.error,
            elapsedS=round(self.elapsed_s, 3),
            spend=self.budget.spend._asdict(),
        )
        self.writer.job(status, self.job.data)

    def join_parents(self) -> None:
        """Find the jobs that this one is nested in, and count its own nested runs so far."""
        if self.forecast or self.plan.inert:
            return
        shared, can_spend = self.shared_budget, any(node.costly for node in self.plan.nodes)
        with self.using_budget_files():
            shared.load(inherited_parent(from_ancestors=can_spend), self.budget.limits)
            if shared.is_shared or shared.file.exists or "nestedSpend" in self.job.data:
                self._open_budget_file()
        self.meter()
        if shared.parent_id:
            self.job.data["parentJobId"] = shared.parent_id

    @contextlib.contextmanager
    def as_parent(self, node: str) -> Iterator[None]:
        """Round a step: a run that starts in it, in any process, is nested in this job."""
        if self.forecast or self.plan.inert:
            yield
            return
        if not self.shared_budget.is_open:
            with self.using_budget_files():
                self._open_budget_file()
            self.raise_if_halted()
        try:
            with passing_on(
                {PARENT_JOB: str(self.shared_budget.file.folder), PARENT_NODE: json.dumps(node)}
            ):
                yield
        finally:
            self.meter()

    def _open_budget_file(self) -> None:
        self.shared_budget.open(self.calls.values(), Spend(**self.job.data.get("nestedSpend", {})))

    def meter(self) -> None:
        """Count what nested runs and parents have spent, and end the run if that calls for it."""
        shared = self.shared_budget
        if not shared.is_open:
            return
        with self.using_budget_files():
            was_shared = shared.is_shared
            if nodes := shared.read():
                self.spend_changed(*nodes)
            if shared.is_shared and not was_shared:
                self.wakeup.ring()
        if shared.parent_crossed:
            self.halt(shared.parent_crossed, at_once=True)
        elif parent := shared.stopped_parent:
            self.halt(f"the parent job {parent} was stopped", at_once=True, status="cancelled")
        elif shared.file.has_refused and (why := self.budget.forbids_a_call()):
            self.halt(why)

    def spend_changed(self, *nodes: str) -> None:
        for node in nodes:
            self.emit(SpendChanged(node, self.budget.by_node[node], self.budget.spend))
        self.store_job()
        if why := self.budget.crossed():
            self.halt(why, at_once=True)

    @contextlib.contextmanager
    def using_budget_files(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            fix = "Check that the disk is not full and the folder is writable."
            self.halt(f"cannot keep count of the job's spend: {error}. {fix}", at_once=True)

    async def flush(self) -> None:
        try:
            await self.writer.flush()
        except ThreadleError as error:
            self.halt(str(error), at_once=True)
            raise Halted from None

    def halt(self, error: str, *, at_once: bool = False, status: JobStatus = "failed") -> None:
        """Start nothing new. Costly calls under way are left to finish, unless `at_once`."""
        self.ending = self.ending or Ending(status, error)
        if at_once and not self.stopping and status != "interrupted":
            self.shared_budget.file.stop_nested()
        for scope in [*self._interruptible, *([self.scope] if at_once else [])]:
            scope.cancel()

    def suspend(self) -> None:
        """End all work at once, but leave the job to go on later: at its gates, if it has any."""
        if not self.ending and (self._gates or self.on_hold):
            self.left_waiting = list(self._gates)
            self.ending = Ending("waiting", None)
        self.halt("the server was shut down", at_once=True, status="interrupted")

    def keep_handled_errors(self, errors: dict[str, Any]) -> None:
        self.standing_errors = errors
        for fingerprint, error in errors.items():
            self.writer.record("error", fingerprint, error)

    def lift_hold(self) -> None:
        if self.on_hold:
            self.on_hold = False
            self._waits_changed()

    def has_call_to_take_up(self, step: Step) -> bool:
        """One that was paid for, and is still under way or has its answer."""
        states = {c.state for c in self.calls.values() if c.identity == step.identity}
        return bool(states & {"running", "done"})

    async def go_ahead(self, node: str) -> None:
        """Returns once the node may start something that costs."""
        if self.on_hold:
            with self.waiting(node, _HELD), self.unless_halted():
                while self.on_hold:
                    await self.wakeup.wait()
            self.raise_if_halted()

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
    def waiting(self, node: str, reason: str, *, at_gate: bool = False) -> Iterator[None]:
        """Show the node and the job as waiting."""
        before, state = self.state_of(node), NodeState(node, "waiting", reason)
        lists = [self._waits, self._gates] if at_gate else [self._waits]
        for each in lists:
            each.append(state)
        self.set_state(state)
        self._waits_changed()
        try:
            yield
        finally:
            for each in lists:
                each.remove(state)
            if not self.ending:
                self.set_state(before if before.status != "waiting" else NodeState(node, "queued"))
                self._waits_changed()

    def _waits_changed(self) -> None:
        self.store_job()
        detail = "; ".join(self.job.data["waitingFor"]) or None
        self.emit(JobChanged(self.job.id, self.status, detail))
        self.wakeup.ring()
