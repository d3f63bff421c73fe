"""Adds, removes and switches triggers, for the command and the routes alike."""

from __future__ import annotations

from typing import Any

from threadle import App, Conflict, Refused, find_target
from threadle.actions.frontend import Frontend
from threadle.actions.running import clear_to_run, plan_for
from threadle_triggers.file import MOST_TRIGGERS, editing, read_triggers
from threadle_triggers.trigger import Trigger, trigger_from
from threadle_triggers.webhooks import ensure_secret, secret_path
from threadle_triggers.workflow import directory_of, options_of, target_of


async def add_trigger(
    app: App, written: dict[str, Any], default_directory: str, *, accept_imported: bool = False
) -> Trigger:
    """Refuses now what its first firing would, when nobody may be looking."""
    trigger = trigger_from(written)
    directory = directory_of(trigger, default_directory)
    target = find_target(app, target_of(app, trigger, directory), directory)
    options = options_of(trigger, directory, "1")._replace(accept_imported=accept_imported)
    await clear_to_run(app, target, plan_for(app, target, options, lambda node: True), Frontend())
    with editing(app) as (triggers, entries):
        if any(entry.id.lower() == trigger.id.lower() for entry in triggers.entries):
            raise Conflict(f'there is a trigger "{trigger.id}" already. Remove it, or pick an id.')
        if len(entries) >= MOST_TRIGGERS:
            raise Refused(f"there are {MOST_TRIGGERS} triggers, which is the most. Remove one.")
        entries.append(written | {"projectDir": directory})
        secret_path(app, trigger.id).unlink(missing_ok=True)
    return trigger


def remove_trigger(app: App, trigger_id: str) -> None:
    """Remove a trigger. Its ledger stays, so that adding it again does not reset the day's
    spend."""
    with editing(app) as (triggers, entries):
        del entries[triggers.entries.index(triggers.entry(trigger_id))]
        secret_path(app, trigger_id).unlink(missing_ok=True)


def set_enabled(app: App, trigger_id: str, enabled: bool) -> None:
    with editing(app) as (triggers, _):
        if enabled or not isinstance(triggers.entry(trigger_id).written, dict):
            triggers.trigger(trigger_id)
        triggers.entry(trigger_id).written["enabled"] = enabled


def webhook_secret(app: App, trigger_id: str, *, renew: bool = False) -> str:
    if read_triggers(app).trigger(trigger_id).kind != "webhook":
        raise Refused(f'trigger "{trigger_id}" is not a webhook, so it has no secret')
    return ensure_secret(app, trigger_id, renew=renew)
