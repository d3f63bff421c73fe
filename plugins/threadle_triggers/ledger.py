"""What a trigger has done. It outlasts the server, and the pruning of its jobs."""

from __future__ import annotations

import contextlib
import re
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path
from typing import Any

import attrs

from threadle import App, NotFound, Refused, config, locked, read_stored, write_stored
from threadle.store.journal.jobs import Job, Journal
from threadle.structuring import json_keys, structure
from threadle_triggers.file import own_folder
from threadle_triggers.trigger import NAME

_KEPT_S = 2 * 86400
_KEPT_DELIVERIES = 2000


@config
class Firing:
    at: float
    """In epoch seconds."""
    cause: str
    job_id: str | None = None
    skipped: str | None = None
    """Why there is no job."""
    usd: float = 0
    delivery: str | None = None
    """A hash of the id that a webhook's sender gave it."""


@config
class Ledger:
    last: Firing | None = None
    runs: list[Firing] = attrs.field(factory=list)
    """The latest that began a job, and earlier ones that may count towards today's spend."""
    last_due: float | None = None
    """The last time that the schedule came due."""
    deliveries: dict[str, str] = attrs.field(factory=dict)
    """The job of each recent delivery, the oldest first."""

    def add(self, firing: Firing) -> None:
        self.last = firing
        if firing.job_id:
            costly = [run for run in self.runs[:-1] if run.usd and firing.at - run.at < _KEPT_S]
            self.runs = [*costly, *self.runs[-1:], firing]
        if firing.job_id and firing.delivery:
            recent = list(self.deliveries.items())[1 - _KEPT_DELIVERIES :]
            self.deliveries = dict([*recent, (firing.delivery, firing.job_id)])

    def settle(self, journal: Journal) -> None:
        """No listener hears of a job that crashed, or of what a later stop found it had spent."""
        for run in self.runs:
            if job := job_of(journal, run):
                run.usd = max(run.usd, job.data.get("spend", {}).get("usd", 0))

    def spent_today(self, journal: Journal, now: float) -> float:
        self.settle(journal)
        midnight = datetime.fromtimestamp(now).replace(hour=0, minute=0, second=0, microsecond=0)
        return round(sum(run.usd for run in self.runs if run.at >= midnight.timestamp()), 10)


def job_of(journal: Journal, firing: Firing | None) -> Job | None:
    try:
        return journal.job(firing.job_id) if firing and firing.job_id else None
    except NotFound:
        return None


def read_ledger(app: App, trigger_id: str) -> Ledger:
    path = _path(app, trigger_id)
    unknown = "today's spend is unknown"
    try:
        document = read_stored(path)
    except Refused as refusal:
        raise Refused(f"{unknown}: {refusal}") from None
    try:
        return structure(document, Ledger)
    except Refused:
        raise Refused(f"{unknown}: {path} is damaged. Mend or delete it.") from None


@contextlib.contextmanager
def editing_ledger(app: App, trigger_id: str) -> Iterator[Ledger]:
    path = _path(app, trigger_id)
    with locked(path.parent):
        yield (ledger := read_ledger(app, trigger_id))
        write_stored(path, _stored(ledger))


def note_spend(app: App, trigger_id: str, job: Job, usd: float) -> None:
    if not _has_ledger(app, trigger_id):
        return
    with editing_ledger(app, trigger_id) as ledger:
        for run in ledger.runs:
            if run.job_id == job.id:
                run.usd = usd


def firing_lock(app: App, trigger_id: str) -> Path:
    return own_folder(app) / "firing" / trigger_id.lower()


def _has_ledger(app: App, trigger_id: str) -> bool:
    """Any graph can be named like a trigger's job."""
    return bool(re.fullmatch(NAME, trigger_id)) and _path(app, trigger_id).exists()


def _stored(value: object) -> Any:
    if isinstance(value, Ledger | Firing):
        keys = json_keys(Ledger if isinstance(value, Ledger) else Firing)
        return {key: _stored(getattr(value, name)) for name, key in keys.items()}
    return list(map(_stored, value)) if isinstance(value, list) else value


def _path(app: App, trigger_id: str) -> Path:
    return own_folder(app) / "ledgers" / f"{trigger_id.lower()}.json"
