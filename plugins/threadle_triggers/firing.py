"""Starts a trigger's job, unless something speaks against it."""

from __future__ import annotations

import time

import trio

from threadle import App, Busy, Conflict, Refused, ThreadleError, detached_jobs
from threadle.actions.jobs import stop_job
from threadle.errors import Unconfirmed
from threadle.process.tree import has_processes
from threadle.sdk.locks import lock_of
from threadle.store.journal.jobs import Journal
from threadle_triggers.labels import LABEL
from threadle_triggers.ledger import Firing, editing_ledger, firing_lock, read_ledger
from threadle_triggers.schedule import Clock
from threadle_triggers.trigger import Trigger
from threadle_triggers.workflow import directory_of, options_of, target_of


async def fire(
    app: App,
    trigger: Trigger,
    cause: str,
    text: str | None = None,
    clock: Clock = time.time,
    delivery: str | None = None,
) -> str:
    """Returns the job's id. A refusal is noted as the last firing, and raised.

    A `delivery` that has started a job before gets that job's id, and starts no other.
    """
    # Any server on the config dir may be asked to fire, so a lock guards from check to start.
    async with lock_of(firing_lock(app, trigger.id)):
        if delivery and (job_id := read_ledger(app, trigger.id).deliveries.get(delivery)):
            return job_id
        firing = Firing(clock(), cause, delivery=delivery)
        try:
            return await _start(app, trigger, firing, text)
        except ThreadleError as error:
            firing.skipped = str(error)
            raise
        finally:
            if firing.job_id or firing.skipped:
                with editing_ledger(app, trigger.id) as ledger:
                    ledger.add(firing)


async def _start(app: App, trigger: Trigger, firing: Firing, text: str | None) -> str:
    jobs = detached_jobs(app)
    await _make_way(app, jobs.journal, trigger)
    # Written too: a job is not started if its spend could not be kept, as on a full disk.
    with editing_ledger(app, trigger.id) as ledger:
        spent = ledger.spent_today(jobs.journal, firing.at)
    left = round(trigger.max_daily_spend - spent, 10)
    if left <= 0:
        raise Busy(
            f"it has spent ${spent:.2f} today, and its limit is ${trigger.max_daily_spend:g}. "
            "It fires again tomorrow, or with a higher maxDailySpend."
        )
    directory = directory_of(trigger, jobs.directory)
    options = options_of(trigger, directory, text)._replace(max_spend=left)
    try:
        # Were a reload to cancel this, a job would run that the ledger does not know.
        with trio.CancelScope(shield=True):
            started = await jobs.start(target_of(app, trigger, directory), options)
    except Unconfirmed as refusal:
        raise Refused(
            f"its workflow is not confirmed: {refusal.why}. Review it in the canvas, or run it "
            f"once with `threadle run {trigger.graph_id}`."
        ) from None
    firing.job_id = started.job.id
    return started.job.id


async def _make_way(app: App, journal: Journal, trigger: Trigger) -> None:
    """Raises if a job of the trigger's is unfinished, whichever process has it."""
    for job in journal.active_jobs():
        if job.data.get("label") != LABEL + trigger.id:
            continue
        # An agent outlives a server that crashes.
        if job.status != "interrupted" or has_processes(job.id):
            state = "waiting" if job.status == "waiting" else "at work"
            raise Conflict(f"its last run is still {state}. `threadle stop {job.id}` ends it.")
        # Only a stop adds up what such an agent went on to spend.
        await stop_job(app, journal, job.id)
