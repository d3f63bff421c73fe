"""A job's budget, together with those of the jobs that it is nested in."""

from __future__ import annotations

import contextlib
import json
import os
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

from threadle.engine.budget import Budget, Limits
from threadle.engine.budget_file import BudgetFile, Parent
from threadle.process.supervisor import NESTED_RUNNERS
from threadle.process.variables import inherited_variable
from threadle.store.calls import CallRecord
from threadle.store.events import Spend
from threadle.store.files import locked
from threadle.store.journal.jobs import Job

PARENT_JOB = "THREADLE_PARENT_JOB"
"""Holds the folder of the job that a process was started for."""
PARENT_NODE = "THREADLE_PARENT_NODE"
"""Holds the node's id, as JSON."""
_LEAST_EXPECTED = Spend(usd=1, tokens=200_000)


class _Ancestor(NamedTuple):
    link: Parent
    file: BudgetFile
    budget: Budget
    earlier_stops: int


def inherited_parent(*, from_ancestors: bool) -> Parent | None:
    """The job that this task or process was started for."""
    folder = inherited_variable(PARENT_JOB, from_ancestors=from_ancestors)
    if not folder or not BudgetFile(Path(folder)).exists:
        return None
    try:
        node = json.loads(inherited_variable(PARENT_NODE) or "")
    except ValueError:
        node = ""
    return Parent(Path(folder), str(node))


class SharedBudget:
    """The budget of a job and its nested runs. Its methods raise `OSError` if a budget file cannot
    be used."""

    def __init__(self, folder: Path, budget: Budget, *, is_rehearsal: bool = False) -> None:
        self.file = BudgetFile(folder)
        self.is_open = False
        """A job that starts nothing and is not nested never opens its file."""
        self.parent_crossed: str | None = None
        """Why the run must stop, once a charge has taken a parent past a limit."""
        self._id = folder.name
        self._budget = budget
        self._is_rehearsal = is_rehearsal
        self._ancestors: list[_Ancestor] = []
        self._read_only: Path | None = None
        self._last_report: object = None

    @property
    def parent_id(self) -> str | None:
        return self._ancestors[0].link.folder.name if self._ancestors else None

    @property
    def is_shared(self) -> bool:
        """Whether another job may spend from one of the budgets at any moment."""
        return bool(self._ancestors or self.file.unfinished)

    def load(self, parent: Parent | None, limits: Limits | None = None) -> None:
        """Find the job's parents. With no `parent`, the job keeps those that it had, and a new
        limit replaces theirs."""
        self.file.read(self._budget, but=self._id)
        if parent and parent.folder != self.file.folder:
            (nearest := BudgetFile(parent.folder)).read(Budget(Limits()))
            links = [parent, *nearest.parents]
        else:
            both = zip(Limits._fields, limits or Limits(), self.file.limits, strict=True)
            new = {name for name, now, before in both if now not in (None, before)}
            links = [each._replace(lifted=[*{*each.lifted, *new}]) for each in self.file.parents]
        for link in (link for link in links if link.folder != self.file.folder):
            file, budget = BudgetFile(link.folder), Budget(Limits(), link.folder.name)
            file.read(budget)
            if os.access(file.path, os.W_OK):
                # A run that a job starts while it is being stopped comes too late.
                too_late = link is parent and file.is_stopped
                self._ancestors.append(_Ancestor(link, file, budget, file.stops - too_late))
            elif file.limits != Limits():
                self._read_only = file.path

    def open(self, calls: Iterable[CallRecord], nested: Spend) -> None:
        """Publish the limits and the job's `calls` so far, and join the parents.

        `nested` is the journal's figure for its nested runs: all that a restored job has of them.
        """
        self.is_open = True
        links = [each.link for each in self._ancestors]
        parents = [(self.file.relative(folder), *rest) for folder, *rest in links]
        lines = [{"limits": self._budget.limits, "parents": parents}]
        if any(nested) and not self.file.exists:
            lines.append(call_line("", 0, "", nested))
        for call in () if self._is_rehearsal else calls:
            lines.append(call_line(self._id, call.number, call.node, call.spend))
        self.file.append(*lines, create=True)
        for each in self._ancestors:
            each.file.append({"joined": self._id, "folder": each.file.relative(self.file.folder)})
            # So that this process is not paused along with an agent that has started it.
            with contextlib.suppress(OSError):
                (runners := each.file.folder / NESTED_RUNNERS).mkdir(exist_ok=True)
                (runners / str(os.getpid())).touch()

    def report(self, record: CallRecord) -> None:
        """Tell the parents and the nested runs what one of the job's own calls has used."""
        depth = len(self._ancestors) if record.state == "running" else 0
        line = call_line(self._id, record.number, record.node, record.spend, depth)
        if not self._is_rehearsal and line != self._last_report:
            self._last_report = line
            self.file.append(line, known=True)
            for each in self._ancestors:
                each.file.append(line | {"node": each.link.node})

    def read(self) -> set[str]:
        """Take in what the other jobs have written. Returns the nodes whose spend has changed."""
        for link, file, budget, _ in self._ancestors:
            has_changed = file.read(budget)
            budget.limits = file.limits._replace(**dict.fromkeys(link.lifted))
            if has_changed and not self._is_rehearsal:
                self.parent_crossed = self.parent_crossed or budget.crossed()
        return self.file.read(self._budget, but=self._id)

    def leave(self) -> None:
        for each in self._ancestors:
            each.file.append({"ended": self._id})

    @property
    def stopped_parent(self) -> str | None:
        stopped = (each for each in self._ancestors if each.file.stops > each.earlier_stops)
        return next((each.link.folder.name for each in stopped), None)

    @property
    def usd_left(self) -> float | None:
        left = (budget.usd_left for budget in [self._budget, *(a.budget for a in self._binding)])
        return min((usd for usd in left if usd is not None), default=None)

    @property
    def limits_spend(self) -> bool:
        """Whether dollars or tokens are limited, here or in a parent."""
        budgets = [self._budget, *(each.budget for each in self._binding)]
        return any(limit is not None for budget in budgets for limit in budget.limits[:2])

    def refuse_a_call(self) -> str | None:
        """Why no call may start. A parent whose limit is the cause is told, and fails too."""
        if self._read_only and not self._is_rehearsal:
            return (
                f"this run is inside a job that has a limit, and cannot count against it: "
                f"{self._read_only} is read-only here, as in an agent's sandbox. Start the run "
                "from a command or an MCP server."
            )
        for each in self._binding:
            if why := each.budget.forbids_a_call():
                each.file.append({"refused": self._id})
                return why
        return self._budget.forbids_a_call()

    def has_room_for_a_call(self) -> bool:
        """Whether the parents' ceilings would outlast the calls that are under way.

        No `ply` bounds the calls of runs side by side, and a CLI may tell its cost only at its end.
        Only calls at this depth count, since one further up may be waiting for this very run.
        """
        for _, file, budget, _ in self._binding:
            jobs = [job for (job, _), at in file.under_way.items() if at == len(self._ancestors)]
            alive = {job for job in set(jobs) if _has_owner(file.unfinished.get(job))}
            count = sum(job in alive for job in jobs)
            expected = Spend._make(map(max, file.largest_call, _LEAST_EXPECTED))
            worst = zip(budget.spend.plus(expected, count)[:2], budget.limits[:2], strict=True)
            if count and any(limit is not None and used >= limit for used, limit in worst):
                return False
        return True

    @contextlib.contextmanager
    def locked(self) -> Iterator[None]:
        """Hold this round the check and the start of a call, so that two jobs cannot both take the
        last."""
        files = [self.file, *(each.file for each in self._ancestors)]
        with contextlib.ExitStack() as held:
            for file in sorted(files, key=lambda file: file.folder.name):
                if file.limits != Limits():
                    held.enter_context(file.locked())
            yield

    @property
    def _binding(self) -> list[_Ancestor]:
        return [] if self._is_rehearsal else self._ancestors


def spend_of(folder: Path, job: Job) -> Spend:
    """A job's spend, with what its nested runs have used since its runner last stored it."""
    spend = Spend(**job.data.get("spend", {}))
    if "nestedSpend" in job.data or job.status == "interrupted":
        with contextlib.suppress(OSError):
            (file := BudgetFile(folder)).read(Budget(Limits()), but=job.id)
            if any(file.nested):
                return spend.plus(file.nested).plus(Spend(**job.data.get("nestedSpend", {})), -1)
    return spend


def call_line(job: str, number: int, node: str, spend: Spend, depth: int = 0) -> dict[str, Any]:
    return {"job": job, "call": number, "node": node, "spend": spend, "depth": depth}


def _has_owner(folder: Path | None) -> bool:
    if not (folder and folder.is_dir()):
        return False
    with locked(folder, wait=False, shared=True) as free:
        return not free
