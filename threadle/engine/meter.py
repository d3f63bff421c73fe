"""Counts what a run spends, with its parents and its nested runs, and ends it at a limit."""

from __future__ import annotations

import contextlib
import json
from collections.abc import Iterator
from pathlib import Path
from typing import Protocol

from threadle.engine.budget import Budget, Limits
from threadle.engine.ending import Halting
from threadle.engine.plan import Plan
from threadle.engine.shared_budget import PARENT_JOB, PARENT_NODE, SharedBudget, inherited_parent
from threadle.engine.wakeup import Wakeup
from threadle.process.variables import passing_on
from threadle.store.calls import CallRecord
from threadle.store.events import Event, Spend, SpendChanged
from threadle.store.journal.jobs import Job


class _Run(Protocol):
    plan: Plan
    job: Job
    calls: dict[int, CallRecord]
    forecast: bool
    wakeup: Wakeup

    def emit(self, event: Event) -> None: ...
    def store_job(self) -> None: ...


class Meter:
    def __init__(self, run: _Run, halting: Halting, folder: Path) -> None:
        plan = run.plan
        self.budget = Budget(Limits(plan.ceiling, plan.options.max_tokens, plan.options.max_calls))
        self.shared = SharedBudget(folder, self.budget, is_rehearsal=plan.stand_in is not None)
        for call in run.calls.values():
            self.budget.charge(call.number, call.node, call.spend)
        self._run = run
        self._halting = halting

    @property
    def has_limits(self) -> bool:
        """Whether an agent that nobody watched could take this job, or a parent, past a limit."""
        return self.shared.limits_spend or self._run.plan.options.timeout_s is not None

    def join_parents(self) -> None:
        """Find the jobs that this one is nested in, and count its own nested runs so far."""
        run, shared = self._run, self.shared
        if run.forecast or run.plan.inert:
            return
        can_spend = any(node.costly or node.type.dynamic for node in run.plan.nodes)
        with self.using_budget_files():
            shared.load(inherited_parent(from_ancestors=can_spend), self.budget.limits)
            if shared.is_shared or shared.file.exists or "nestedSpend" in run.job.data:
                self._open_budget_file()
        self.read()
        if shared.parent_id:
            run.job.data["parentJobId"] = shared.parent_id

    @contextlib.contextmanager
    def as_parent(self, node: str) -> Iterator[None]:
        """Wrap this round a step: a run that starts in it, in any process, is nested in this
        job."""
        if self._run.forecast or self._run.plan.inert:
            yield
            return
        if not self.shared.is_open:
            with self.using_budget_files():
                self._open_budget_file()
            self._halting.raise_if_halted()
        variables = {PARENT_JOB: str(self.shared.file.folder), PARENT_NODE: json.dumps(node)}
        try:
            with passing_on(variables):
                yield
        finally:
            self.read()

    def read(self) -> None:
        """Count what nested runs and parents have spent, and end the run if that calls for it."""
        shared, halt = self.shared, self._halting.halt
        if not shared.is_open:
            return
        with self.using_budget_files():
            was_shared = shared.is_shared
            if nodes := shared.read():
                self.spend_changed(*nodes)
            if shared.is_shared and not was_shared:
                self._run.wakeup.ring()
        if shared.parent_crossed:
            halt(shared.parent_crossed, at_once=True)
        elif parent := shared.stopped_parent:
            halt(f"the parent job {parent} was stopped", at_once=True, status="cancelled")
        elif shared.file.has_refused and (why := self.budget.forbids_a_call()):
            halt(why)

    def spend_changed(self, *nodes: str) -> None:
        for node in nodes:
            self._run.emit(SpendChanged(node, self.budget.by_node[node], self.budget.spend))
        self._run.store_job()
        if why := self.budget.crossed():
            self._halting.halt(why, at_once=True)

    @contextlib.contextmanager
    def using_budget_files(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            why = f"cannot keep count of the job's spend: {error}."
            fix = "Check that the disk is not full and the folder is writable."
            self._halting.halt(f"{why} {fix}", at_once=True)

    def _open_budget_file(self) -> None:
        nested = Spend(**self._run.job.data.get("nestedSpend", {}))
        self.shared.open(self._run.calls.values(), nested)
