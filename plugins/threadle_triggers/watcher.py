"""Keeps one task for each schedule, watch and label, as `triggers.json` has them."""

from __future__ import annotations

import contextlib
import logging
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import trio

from threadle import App, ThreadleError, detached_jobs, locked
from threadle.sdk.forges import Forges
from threadle.store.journal.jobs import Job
from threadle_triggers.changes import MOST_LAPS, Changes, Due
from threadle_triggers.contents import Contents, Lookout
from threadle_triggers.file import Triggers, file_path, keep_as_last_good, own_folder, read_triggers
from threadle_triggers.firing import fire
from threadle_triggers.labels import LABEL, WATCHES
from threadle_triggers.ledger import Firing, editing_ledger, job_of, read_ledger
from threadle_triggers.schedule import Clock, keep_time
from threadle_triggers.trigger import Trigger
from threadle_triggers.workflow import directory_of

_RELOAD_S = 1
_RETRY_S = 10
_POLL_S = 60
_ASLEEP = "it was missed: the machine was asleep, or its clock was set forward"
_CIRCLE = (
    f"has gone round {MOST_LAPS} times, as if each run fired the next. Leave what a run writes out "
    "of the paths, with `!`. If the change was yours, save again once the runs have ended."
)
_log = logging.getLogger("threadle")


def has_keeper(app: App) -> bool:
    """Whether some server fires the schedules and the watches."""
    with locked(_keepers_lock(app), wait=False, shared=True) as free:
        return not free


def _keepers_lock(app: App) -> Path:
    return own_folder(app) / "keeper"


async def keep_triggers(
    app: App, publish: Callable[[str, dict[str, Any]], None], clock: Clock = time.time
) -> None:
    """Run the triggers. Of the servers on one config dir, one does this, and another takes over
    when it ends."""
    while True:
        with locked(_keepers_lock(app), wait=False) as held:
            if held:
                await _Keeper(app, clock).run()
        await trio.sleep(_RELOAD_S)


class _Keeper:
    def __init__(self, app: App, clock: Clock) -> None:
        self._app = app
        self._clock = clock
        self._jobs = detached_jobs(app)
        self._triggers: dict[str, Trigger] = {}
        self._tasks: dict[tuple[object, ...], trio.CancelScope] = {}

    async def run(self) -> None:
        seen: object = ()
        async with trio.open_nursery() as nursery:
            while True:
                if seen != (seen := _stamp(file_path(self._app))):
                    self._take(await trio.to_thread.run_sync(self._read), nursery)
                await trio.sleep(_RELOAD_S)

    def _read(self) -> Triggers:
        triggers = read_triggers(self._app)
        try:
            keep_as_last_good(self._app, triggers)
        except OSError as error:
            _log.warning("no copy of the triggers could be kept: %s", error)
        if triggers.damage:
            _log.warning("the last good triggers stay in force: %s", triggers.damage)
        for entry in triggers.entries if not triggers.damage else ():
            if entry.problem:
                _log.warning('trigger "%s" is off: %s', entry.id, entry.problem)
        return triggers

    def _take(self, triggers: Triggers, nursery: trio.Nursery) -> None:
        """A task goes on undisturbed unless what it waits for has changed."""
        sound = (entry.trigger for entry in triggers.entries if entry.trigger)
        self._triggers = {t.id: t for t in sound if t.enabled and t.kind != "webhook"}
        wanted: dict[tuple[object, ...], Trigger] = {
            (t.id, t.kind, t.cron, t.time_zone, t.project_dir, t.label, *(t.paths or ())): t
            for t in self._triggers.values()
        }
        for key in self._tasks.keys() - wanted.keys():
            self._tasks.pop(key).cancel()
        for key in wanted.keys() - self._tasks.keys():
            self._tasks[key] = trio.CancelScope()
            nursery.start_soon(self._keep, wanted[key], self._tasks[key])

    async def _keep(self, trigger: Trigger, scope: trio.CancelScope) -> None:
        """One trigger's trouble, such as a folder that is not there yet, is no other's."""
        ways = {"cron": self._on_time, "watch": self._on_change, "issues": self._on_issues}
        follow, told = ways[trigger.kind], None
        with scope:
            while True:
                try:
                    await follow(trigger)
                except Exception as error:
                    if told != (told := str(error)):
                        _log.warning('trigger "%s" cannot fire: %s', trigger.id, error)
                        with contextlib.suppress(ThreadleError, OSError):
                            self._note(trigger, Firing(self._clock(), trigger.kind, skipped=told))
                await trio.sleep(_RETRY_S)

    async def _on_time(self, trigger: Trigger) -> None:
        async def came_due(due: float, is_missed: bool) -> None:
            if is_missed:
                self._note(trigger, Firing(due, "cron", skipped=_ASLEEP))
                return
            with editing_ledger(self._app, trigger.id) as ledger:
                ledger.last_due = due
            await self._fire(trigger, None)

        last_due = read_ledger(self._app, trigger.id).last_due
        await keep_time(trigger.schedule, came_due, last_due, self._clock)

    async def _on_change(self, trigger: Trigger) -> None:
        directory = Path(directory_of(trigger, self._jobs.directory))
        look = Contents(trigger.globs, directory, [self._app.home]).look
        is_inbox = bool(trigger.input_param)
        changes = Changes(trigger.id, directory, look, deletions=False, is_inbox=is_inbox)
        lookout, seen = Lookout(look), _ending(self._last_job(trigger))
        state = changes.known = await lookout.look()
        known_at = lookout.looked_at
        with changes.following(LABEL + trigger.id):
            while True:
                state = await lookout.next_state(state)
                job = self._last_job(trigger)
                if job and job.status in ("running", "waiting"):
                    continue
                if job and seen != (seen := _ending(job)):
                    # Anew: the run may have written more before it ended.
                    state = await lookout.next_state(state)
                    was_paid = bool(job.data.get("spend", {}).get("calls"))
                    due = changes.after_run(state, _chain(changes, known_at), was_paid=was_paid)
                else:
                    due = changes.between_runs(state, _chain(changes, known_at))
                known_at = lookout.looked_at
                await self._fire_if_due(trigger, changes, due)

    async def _on_issues(self, trigger: Trigger) -> None:
        if not (forges := self._app.registry.service(Forges)):
            raise ThreadleError('it needs the plugin "forge", which is disabled')
        directory, told = directory_of(trigger, self._jobs.directory), set[str]()
        while True:
            job = self._last_job(trigger)
            if not (job and job.status in ("running", "waiting")):
                issues, refused = await forges.labelled(self._app, directory, trigger.label or "")
                for why in set(refused.values()) - told:
                    told.add(why)
                    self._note(trigger, Firing(self._clock(), trigger.kind, skipped=why))
                started = read_ledger(self._app, trigger.id).deliveries
                for issue in issues:
                    # Putting the label on again asks for another attempt.
                    delivery = f"{issue.url} {issue.approval}"
                    if delivery not in started and await forges.claim(
                        self._app, directory, issue, LABEL + trigger.id
                    ):
                        await self._fire(trigger, str(issue.number), delivery)
                        break
            await trio.sleep(_POLL_S)

    def _last_job(self, trigger: Trigger) -> Job | None:
        runs = read_ledger(self._app, trigger.id).runs
        return job_of(self._jobs.journal, runs[-1] if runs else None)

    async def _fire_if_due(self, trigger: Trigger, changes: Changes, due: Due) -> None:
        if due.remark:
            _log.warning('trigger "%s": %s', trigger.id, due.remark)
        if due.circle:
            why = f"{due.circle} {_CIRCLE}"
            _log.warning('trigger "%s" was skipped: %s', trigger.id, why)
            self._note(trigger, Firing(self._clock(), trigger.kind, skipped=why))
        elif due.names and not await self._fire(trigger, "\n".join(due.names)):
            changes.not_run()

    async def _fire(self, trigger: Trigger, text: str | None, delivery: str | None = None) -> bool:
        await trio.lowlevel.checkpoint()
        try:
            latest = self._triggers[trigger.id]
            await fire(self._app, latest, trigger.kind, text, self._clock, delivery)
        except ThreadleError as error:
            _log.warning('trigger "%s" was skipped: %s', trigger.id, error)
            return False
        return True

    def _note(self, trigger: Trigger, firing: Firing) -> None:
        with editing_ledger(self._app, trigger.id) as ledger:
            ledger.add(firing)


def _ending(job: Job | None) -> object:
    """Differs each time that a job has run, or has been resumed."""
    return job and (job.id, job.status, job.data.get("finishedAt"))


def _chain(own: Changes, since: float) -> list[str]:
    """The longest chain of the other triggers' runs that could edit meanwhile. The longest grows
    with any circle."""
    others = (each.chain_since(since) for each in WATCHES.values() if each is not own)
    return max(others, key=len, default=[])


def _stamp(path: Path) -> object:
    try:
        info = path.stat()
    except OSError:
        return None
    return info.st_ino, info.st_size, info.st_mtime_ns, info.st_ctime_ns
