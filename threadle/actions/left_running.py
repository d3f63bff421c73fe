"""What a job's agents and programs have been doing since its runner died. It only looks."""

from __future__ import annotations

from collections.abc import Collection
from pathlib import Path
from typing import Literal, NamedTuple, TypeVar

import attrs

from threadle.agents.contract import Provider
from threadle.app import App
from threadle.engine.programs import stored_programs
from threadle.graph.model import NodeStatus
from threadle.process.file_backed import FileBackedProcess
from threadle.store.calls import CallRecord
from threadle.store.events import ItemState, NodeState, Spend, SpendChanged
from threadle.store.job_state import UNFINISHED, Entry, JobState
from threadle.store.journal.jobs import ACTIVE, Job, Journal

State = Literal["running", "paused", "ended"]

S = TypeVar("S", NodeState, ItemState)

_SHOWN_AS: dict[State, tuple[NodeStatus, str]] = {
    "running": ("running", "still at work, with no runner"),
    "paused": ("waiting", "paused until the job is resumed"),
    "ended": ("idle", "ended; a resume collects it"),
}


class LeftProcess(NamedTuple):
    node: str
    state: State
    call: int | None = None
    """The number of its call, if it is an agent."""
    unrecorded: Spend = Spend()
    """What it has spent beyond what the journal says."""


class LeftRunning(NamedTuple):
    processes: tuple[LeftProcess, ...] = ()
    has_no_runner: bool = False

    def unrecorded(self, node: str | None = None) -> Spend:
        """The spend that the journal lacks, of one node, or of the job."""
        total = Spend()
        for process in (each for each in self.processes if node in (None, each.node)):
            total = total.plus(process.unrecorded)
        return total

    def update(self, state: JobState, job: Job) -> JobState:
        """Add what a killed runner had no time to tell: what became of the work under way."""
        if job.status in ACTIVE and not self.has_no_runner:
            return state
        # A job that waits at a gate goes on waiting without a runner.
        cut_off = ("queued", "running") if job.status == "waiting" else UNFINISHED

        def now(entry: Entry[S], nodes: Collection[str]) -> Entry[S]:
            if entry.event.status not in cut_off:
                return entry
            found = {process.state for process in self.processes if process.node in nodes}
            shown = (fields for each, fields in _SHOWN_AS.items() if each in found)
            status, reason = next(shown, ("idle", "stopped"))
            return entry._replace(event=entry.event._replace(status=status, reason=reason))

        in_item: dict[int, set[str]] = {}
        for item, nodes in state.in_items.items():
            for node, entry in nodes.items():
                is_at_work = entry.event.status in ("running", "waiting")
                in_item.setdefault(item.number, set()).update([node] * is_at_work)
                nodes[node] = now(entry, [node] * is_at_work)
        members: dict[str, set[str]] = {}
        for frame, items in state.items.items():
            for number, of_item in items.items():
                members.setdefault(frame, set()).update(in_item.get(number, ()))
                items[number] = now(of_item, in_item.get(number, ()))
        for node, entry in state.nodes.items():
            state.nodes[node] = now(entry, members.get(node, [node]))
        for node, spend in state.spends.items() if self.processes else ():
            _, of_node, of_run = spend.event
            sums = of_node.plus(self.unrecorded(node)), of_run.plus(self.unrecorded())
            state.spends[node] = spend._replace(event=SpendChanged(node, *sums))
        return state


NOTHING_LEFT = LeftRunning()


def left_running(app: App, journal: Journal, job: Job) -> LeftRunning:
    if job.status not in ("interrupted", "waiting") or journal.has_owner(job.id):
        return NOTHING_LEFT
    found = [
        LeftProcess(record.node, state, record.number, _unrecorded(app, record))
        for record in journal.calls(job).values()
        if record.state == "running" and (state := _state(record.folder))
    ]
    for folder, step in stored_programs(journal.folder(job.id)).items():
        if (state := _state(folder)) and not journal.record(job.id, "step", step.fingerprint):
            found.append(LeftProcess(step.node, state))
    return LeftRunning(tuple(found), has_no_runner=True)


def _state(folder: Path) -> State | None:
    if (process := FileBackedProcess(folder)).is_running:
        return "paused" if process.is_paused else "running"
    was_stopped = (outcome := process.outcome) and outcome.cause == "stopped"
    return None if process.exit_code is None or was_stopped else "ended"


def _unrecorded(app: App, record: CallRecord) -> Spend:
    from threadle.agents.cli_call import usage_so_far
    from threadle.agents.cli_provider import CliProvider
    from threadle.agents.pricing import Pricer

    provider = app.registry.all(Provider).get(record.provider)
    if not isinstance(provider, CliProvider):
        return Spend()
    usage = usage_so_far(provider, attrs.evolve(record.request, settings=app.settings.values))
    return Pricer(app).spend_of(usage).plus(record.spend, -1) if usage else Spend()
