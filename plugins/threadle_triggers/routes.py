"""The routes of the canvas's view, and the webhook."""

from __future__ import annotations

from typing import Annotated, Any

import trio

from threadle import App, Busy, Conflict, Refused, Route, ThreadleError, config, detached_jobs
from threadle.sdk.routes import Ok, RawRequest
from threadle_triggers import manage
from threadle_triggers.file import read_triggers
from threadle_triggers.firing import fire
from threadle_triggers.listing import Row, TriggerList, list_triggers
from threadle_triggers.trigger import Trigger
from threadle_triggers.webhooks import MOST_BODY_BYTES, admits, delivery_of, hook_path


@config
class TriggerSwitch:
    enabled: bool


@config
class Fired:
    job_id: str | None
    """None for GitHub's ping, which only tests the address."""


@config
class SecretWish:
    renew: bool = False
    """Make a new one. The old one stops working."""


@config
class WebhookSecret:
    path: str
    secret: str


def listed(app: App) -> Row:
    """List the triggers, with their next and last firing and today's spend."""
    return list_triggers(app, detached_jobs(app).directory)


def add(app: App, body: Annotated[dict[str, Any], Trigger]) -> Ok:
    """Add a trigger, if its workflow could run now."""
    trio.run(manage.add_trigger, app, body, detached_jobs(app).directory)
    return Ok(True)


def switch(app: App, trigger_id: str, body: TriggerSwitch) -> Ok:
    """Enable or disable a trigger."""
    manage.set_enabled(app, trigger_id, body.enabled)
    return Ok(True)


def remove(app: App, trigger_id: str) -> Ok:
    """Remove a trigger, and its secret."""
    manage.remove_trigger(app, trigger_id)
    return Ok(True)


def secret(app: App, trigger_id: str, body: SecretWish) -> WebhookSecret:
    """Give a webhook's secret, which is made when it is first asked for."""
    found = manage.webhook_secret(app, trigger_id, renew=body.renew)
    return WebhookSecret(hook_path(trigger_id), found)


async def fire_now(app: App, trigger_id: str) -> Fired:
    """Fire a trigger now, even a disabled one. Its limits hold."""
    return Fired(await fire(app, await _trigger(app, trigger_id), "hand"))


async def hook(app: App, trigger_id: str, raw: RawRequest) -> Fired:
    """Fire a webhook trigger.

    Takes the trigger's secret as `Authorization: Bearer`, or `X-Hub-Signature-256` made with it.
    The body, of at most 1 MiB, becomes the value of the trigger's `inputParam`. A repeat of a
    delivery id, such as `X-GitHub-Delivery`, gets the first one's job and starts none.
    """
    # Whoever has the secret learns nothing of the user's files, graphs or spend.
    try:
        trigger = await _trigger(app, trigger_id)
    except ThreadleError:
        trigger = None
    if not (trigger and trigger.enabled and trigger.kind == "webhook"):
        raise Conflict("this trigger is off")
    if raw.headers.get("x-github-event") == "ping":
        return Fired(None)
    try:
        text = raw.content.decode("utf-8-sig") if trigger.input_param else ""
    except UnicodeDecodeError as error:
        raise Refused(f"byte {error.start} of the body is not UTF-8") from None
    try:
        job_id = await fire(app, trigger, "webhook", text or None, delivery=delivery_of(raw))
    except Conflict:
        raise Conflict("this trigger's last run has not ended") from None
    except Busy:
        raise Busy("this trigger has reached a limit; try again later") from None
    except (ThreadleError, OSError):
        raise Refused("the run was refused; `threadle triggers` says why") from None
    return Fired(job_id)


async def _trigger(app: App, trigger_id: str) -> Trigger:
    return (await trio.to_thread.run_sync(read_triggers, app)).trigger(trigger_id)


ROUTES = [
    Route("GET /api/triggers", listed, TriggerList),
    Route("POST /api/triggers", add, status=201),
    Route("PATCH /api/triggers/{trigger_id}", switch),
    Route("DELETE /api/triggers/{trigger_id}", remove),
    Route("POST /api/triggers/{trigger_id}/secret", secret),
    Route("POST /api/triggers/{trigger_id}/fire", fire_now, status=202),
    Route(
        f"POST {hook_path('{trigger_id}')}",
        hook,
        status=202,
        admits=admits,
        most_bytes=MOST_BODY_BYTES,
    ),
]
