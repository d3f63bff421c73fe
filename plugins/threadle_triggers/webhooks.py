"""A webhook's secret, which starts its own trigger and opens nothing else."""

from __future__ import annotations

import hashlib
import hmac
import re
import secrets
from pathlib import Path

from threadle import App, locked, write_atomically
from threadle.sdk.routes import RawRequest
from threadle_triggers.file import own_folder
from threadle_triggers.trigger import NAME

MOST_BODY_BYTES = 1 << 20
# Each stays the same when its sender tries again. Proxies set X-Request-Id anew, so it is not here.
_DELIVERY_HEADERS = (
    "idempotency-key",
    "x-idempotency-key",
    "webhook-id",
    "svix-id",
    "x-github-delivery",
    "x-gitea-delivery",
    "x-forgejo-delivery",
    "x-gogs-delivery",
    "x-gitlab-event-uuid",
    "x-request-uuid",
    "x-atlassian-webhook-identifier",
    "linear-delivery",
    "x-shopify-webhook-id",
    "i-twilio-idempotency-token",
)


def hook_path(trigger_id: str) -> str:
    return f"/api/triggers/{trigger_id}/hook"


def secret_path(app: App, trigger_id: str) -> Path:
    return own_folder(app) / "secrets" / trigger_id.lower()


def ensure_secret(app: App, trigger_id: str, *, renew: bool = False) -> str:
    path = secret_path(app, trigger_id)
    with locked(path.parent):
        if renew or not (secret := _stored(path)):
            write_atomically(path, (secret := secrets.token_hex(32)).encode())
    return secret


def admits(app: App, trigger_id: str, raw: RawRequest) -> bool:
    """The secret as a bearer token, or the body signed with it as GitHub does."""
    secret = re.fullmatch(NAME, trigger_id) and _stored(secret_path(app, trigger_id))
    if not secret:
        return False
    scheme, _, bearer = raw.headers.get("authorization", "").partition(" ")
    signature = raw.headers.get("x-hub-signature-256", "").lower()
    return (scheme.lower() == "bearer" and _same(bearer, secret)) or _same(
        signature, f"sha256={hmac.digest(secret.encode(), raw.content, 'sha256').hex()}"
    )


def delivery_of(raw: RawRequest) -> str | None:
    """The same for each repeat of one delivery. None if its sender gives no id."""
    for header in _DELIVERY_HEADERS:
        if given := raw.headers.get(header, "").strip():
            # GitLab gives one event id to all the events that a webhook's own action causes.
            body = raw.content if header == "x-gitlab-event-uuid" else b""
            return hashlib.sha256(given.encode(errors="replace") + body).hexdigest()[:32]
    return None


def _same(given: str, wanted: str) -> bool:
    return hmac.compare_digest(given.strip().encode(errors="replace"), wanted.encode())


def _stored(path: Path) -> str | None:
    """One that other users could read is void: they may have."""
    try:
        secret = path.read_text(errors="replace").strip()
        is_private = not path.stat().st_mode & 0o077
    except FileNotFoundError:
        return None
    return secret if is_private and re.fullmatch(r"[!-~]{32,}", secret) else None
