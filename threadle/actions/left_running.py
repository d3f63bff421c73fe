"""What a job's agents and programs have been doing since its runner died. It only looks."""

from __future__ import annotations

from pathlib import Path
from typing import Literal, NamedTuple

import attrs

from threadle.app import App
from threadle.engine.events import Spend
from threadle.engine.programs import stored_programs
from threadle.store.calls import CallRecord
from threadle.store.journal.jobs import Job, Journal

State = Literal["running", "paused", "ended"]

_SHOWN_AS: dict[State, dict[str, str]] = {
    "running": {"status": "running", "reason": "still at work, with no runner"},
    "paused": {"status": "waiting", "reason": "paused until the job is resumed"},
    "ended": {"status": "idle", "reason": "ended; a resume collects it"},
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

    def unrecorded(self, node: str | None = None) -> Spend:
        """Of one node, or of the job."""
        total = Spend()
        for process in (each for each in self.processes if node in (None, each.node)):
            total = total.plus(process.unrecorded)
        return total

    def status_of(self, node: str | None) -> dict[str, str]:
        """The status and reason of a node that was under way when the runner died."""
        states = {process.state for process in self.processes if process.node == node}
        shown = (fields for state, fields in _SHOWN_AS.items() if state in states)
        return next(shown, {"status": "idle", "reason": "stopped"})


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
    return LeftRunning(tuple(found))


def _state(folder: Path) -> State | None:
    from threadle.process.file_backed import FileBackedProcess

    if (process := FileBackedProcess(folder)).is_running:
        return "paused" if process.is_paused else "running"
    was_stopped = (outcome := process.outcome) and outcome.cause == "stopped"
    return None if process.exit_code is None or was_stopped else "ended"


def _unrecorded(app: App, record: CallRecord) -> Spend:
    from threadle.agents.cli_call import usage_so_far
    from threadle.agents.cli_provider import CliProvider
    from threadle.agents.pricing import Pricer

    provider = app.registry.providers.get(record.provider)
    if not isinstance(provider, CliProvider):
        return Spend()
    usage = usage_so_far(provider, attrs.evolve(record.request, settings=app.settings.values))
    return Pricer(app).spend_of(usage).plus(record.spend, -1) if usage else Spend()
