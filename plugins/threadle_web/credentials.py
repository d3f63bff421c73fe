"""The token, and what stands in for it in a browser."""

from __future__ import annotations

import hmac
import re
import secrets
import time
from pathlib import Path

from threadle import App, Refused, ThreadleError, locked, write_atomically

CODE_LIFE_S = 300
SESSION_LIFE_S = 30 * 86400
_MOST_CODES = 100


def token_path(app: App) -> Path:
    return app.home / "token"


def read_token(app: App) -> str | None:
    try:
        token = token_path(app).read_text(encoding="utf-8-sig", errors="replace").strip()
    except FileNotFoundError:
        return None
    if not re.fullmatch(r"[!-~]{16,500}", token):
        raise Refused(f"{token_path(app)} holds no token. Delete it, and start the server again.")
    return token


def ensure_token(app: App) -> str:
    """One that other users could read is replaced: they may have."""
    path = token_path(app)
    with locked(app.home):
        if not path.exists() or path.stat().st_mode & 0o077:
            write_atomically(path, secrets.token_urlsafe(32).encode())
        if not (token := read_token(app)):
            raise ThreadleError(f"{path} was deleted as it was being made")
    return token


def proof_of(token: str, port: int, challenge: str) -> str:
    """The port is part of it, so that a listener cannot pass on the answer of another port."""
    return _signature(token, f"server {port} {challenge!a}")


def _signature(token: str, text: str) -> str:
    return hmac.digest(token.encode(), text.encode(), "sha256").hex()


class Credentials:
    """A one-time code buys a session key, which is good with this process alone.

    While the server is down, an open tab would show its key to whoever took the port.
    """

    def __init__(self, token: str) -> None:
        self._token = token
        self._secret = secrets.token_urlsafe(32)
        self._codes: dict[str, float] = {}

    def accepts(self, bearer: str) -> bool:
        given = bearer.encode(errors="replace")
        if hmac.compare_digest(given, self._token.encode()):
            return True
        expiry = bearer.partition(".")[0]
        signed = hmac.compare_digest(given, self._key(expiry).encode(errors="replace"))
        return signed and int(expiry) > time.time()

    def proof(self, port: int, challenge: str) -> str:
        return proof_of(self._token, port, challenge)

    def new_code(self) -> str:
        if len(self._codes) >= _MOST_CODES:
            del self._codes[next(iter(self._codes))]
        self._codes[code := secrets.token_urlsafe(32)] = time.time() + CODE_LIFE_S
        return code

    def redeem(self, code: str) -> str | None:
        if self._codes.pop(code, 0) < time.time():
            return None
        return self._key(str(int(time.time()) + SESSION_LIFE_S))

    def _key(self, expiry: str) -> str:
        return f"{expiry}.{_signature(self._secret, f'session {expiry!a}')}"
