"""What follows from a job's news: a trigger's spend is noted, and notifiers are told."""

from __future__ import annotations

import contextlib

import trio

from threadle import App, JobNews, ThreadleError
from threadle_triggers.file import read_triggers
from threadle_triggers.ledger import note_spend
from threadle_triggers.notifiers import Notifier
from threadle_triggers.notifying import notify


async def hear(app: App, news: JobNews, trigger_id: str | None) -> None:
    own = await trio.to_thread.run_sync(_settle, app, news, trigger_id) if trigger_id else []
    await notify(app, news, trigger_id, own)


def _settle(app: App, news: JobNews, trigger_id: str) -> list[Notifier]:
    """Returns the trigger's notifiers."""
    # The next firing meets this too, and says so. It must not cost the news.
    with contextlib.suppress(ThreadleError, OSError):
        note_spend(app, trigger_id, news.job, news.spend.usd)
    with contextlib.suppress(ThreadleError):  # The trigger may be gone by now.
        return read_triggers(app).trigger(trigger_id).notify
    return []
