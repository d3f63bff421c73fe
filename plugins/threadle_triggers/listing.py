"""Each trigger with its next and last firing, and today's spend. Times are epoch milliseconds."""

from __future__ import annotations

import time
from typing import Any, Literal

from threadle import App, ThreadleError, config
from threadle.store.journal.jobs import Journal
from threadle.structuring import json_keys
from threadle_triggers.file import Entry, file_path, read_triggers
from threadle_triggers.ledger import Firing, job_of, read_ledger
from threadle_triggers.trigger import Kind, Trigger
from threadle_triggers.watcher import has_keeper
from threadle_triggers.webhooks import hook_path
from threadle_triggers.workflow import directory_of, target_of

Row = dict[str, Any]


@config
class LastFiring:
    at: int
    cause: str
    """The trigger's kind, or `hand`."""
    status: str
    """The job's, or `skipped`, or `pruned`."""
    job_id: str | None
    why: str | None
    """Why it was skipped, or the job's error."""


@config
class TriggerRow:
    id: str
    state: Literal["on", "off", "broken"]
    enabled: bool
    problem: str | None
    kind: Kind | None
    when: str | None
    """The schedule, the globs, or the webhook's path."""
    graph_id: str | None
    workflow: str | None
    project_dir: str | None
    next_at: int | None
    last: LastFiring | None
    spent_today: float
    max_daily_spend: float | None


@config
class TriggerList:
    triggers: list[TriggerRow]
    file: str
    damage: str | None
    """What is wrong with the file. The triggers are then the last good ones."""
    served: bool
    """Whether a server runs, without which nothing fires."""


def list_triggers(app: App, default_directory: str) -> Row:
    triggers = read_triggers(app)
    with Journal(app.home) as journal:
        rows = [_row(app, journal, entry, default_directory) for entry in triggers.entries]
    about = {"file": str(file_path(app)), "damage": triggers.damage, "served": has_keeper(app)}
    return {"triggers": rows, **about}


def _row(app: App, journal: Journal, entry: Entry, default_directory: str) -> Row:
    row: Row = dict.fromkeys(json_keys(TriggerRow).values())
    row.update(id=entry.id, state="broken", enabled=False, problem=entry.problem, spentToday=0)
    if not (trigger := entry.trigger):
        return row
    row.update(kind=trigger.kind, when=_when(trigger), enabled=trigger.enabled)
    row.update(graphId=trigger.graph_id, projectDir=trigger.project_dir)
    row["maxDailySpend"] = trigger.max_daily_spend
    try:
        ledger, now = read_ledger(app, trigger.id), time.time()
        row.update(last=_last(journal, ledger.last), spentToday=ledger.spent_today(journal, now))
        directory = directory_of(trigger, default_directory)
        row["workflow"] = target_of(app, trigger, directory).graph.name
        if trigger.enabled and trigger.kind == "cron":
            row["nextAt"] = int(trigger.schedule.after(now, ledger.last_due) * 1000)
    except ThreadleError as error:
        return row | {"problem": str(error)}
    return row | {"state": "on" if trigger.enabled else "off"}


def _when(trigger: Trigger) -> str:
    if trigger.kind == "cron":
        return " ".join(filter(None, (trigger.cron, trigger.time_zone)))
    if trigger.label:
        return f"label {trigger.label}"
    return ", ".join(trigger.paths or ()) if trigger.kind == "watch" else hook_path(trigger.id)


def _last(journal: Journal, firing: Firing | None) -> Row | None:
    if not firing:
        return None
    job = job_of(journal, firing)
    return {
        **{"at": int(firing.at * 1000), "cause": firing.cause, "jobId": job and job.id},
        "status": job.status if job else "pruned" if firing.job_id else "skipped",
        "why": job.data.get("error") if job else firing.skipped,
    }
