"""How errors cross HTTP, in both directions."""

from __future__ import annotations

from typing import Any

from threadle import Busy, Conflict, NotFound, Refused, ThreadleError, UsageError
from threadle.errors import Unconfirmed

_KINDS: tuple[tuple[type[ThreadleError], int, str], ...] = (
    (Unconfirmed, 428, "confirmation-required"),
    (Refused, 400, "refused"),
    (UsageError, 400, "usage"),
    (NotFound, 404, "not-found"),
    (Conflict, 409, "conflict"),
    (Busy, 429, "busy"),
)


def as_reply(error: ThreadleError | OSError) -> tuple[dict[str, Any], int]:
    status, code = next(
        (kind[1:] for kind in _KINDS if isinstance(error, kind[0])), (500, "failed")
    )
    reply: dict[str, Any] = {"error": str(error), "code": code}
    if isinstance(error, Refused):
        reply["problems"] = list(error.problems[: Refused.MOST_SHOWN])
    if isinstance(error, Unconfirmed):
        reply.update(why=error.why, manifest=error.manifest, lines=error.lines)
    if isinstance(error, Conflict):
        reply.update(error.details)
    return reply, status


def as_error(reply: dict[str, Any]) -> ThreadleError:
    kind = next((kind for kind, _, code in _KINDS if code == reply["code"]), ThreadleError)
    if kind is Unconfirmed:
        return Unconfirmed(
            reply["error"], **{key: reply[key] for key in ("why", "manifest", "lines")}
        )
    return kind(reply["error"])
