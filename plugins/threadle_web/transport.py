"""Carries a client's requests, but only to a server that has shown that it knows the token."""

from __future__ import annotations

import contextlib
import hmac
import json
import secrets
from http.client import HTTPConnection, HTTPException

import httpx

from threadle import App, ThreadleError
from threadle_web.credentials import proof_of, read_token, token_path

# Listing a provider's models, or stopping a job, may take a minute.
_TIMEOUT_S = 120
_PROOF_WITHIN_S = 20
_MOST_PROOF_BYTES = 1000


class ProvenTransport(httpx.BaseTransport):
    """Any local user can take a free port, even between two requests. So each request has a
    connection of its own, and the proof is asked for on that very connection.

    httpx's own transport may reconnect unseen, and takes longer to import than a command to run.
    """

    def __init__(self, app: App) -> None:
        self._app = app

    def handle_request(self, request: httpx.Request) -> httpx.Response:
        connection = HTTPConnection(request.url.host, request.url.port, timeout=_PROOF_WITHIN_S)
        connection.auto_open = False
        url = f"http://{connection.host}:{connection.port}"
        with contextlib.closing(connection):
            try:
                connection.connect()
            except OSError:
                raise ThreadleError(
                    f"threadle server not reachable at {url}. Start it with `threadle --no-open "
                    f"--port {connection.port}`."
                ) from None
            token = read_token(self._app)
            try:
                if not (token and _proves(connection, token)):
                    raise ThreadleError(
                        f"what answers at {url} does not know the token in "
                        f"{token_path(self._app)}, so nothing was sent to it. If it is yours, "
                        "use its THREADLE_CONFIG_DIR, or restart it if the token has changed."
                    )
                return _exchange(connection, request, token)
            except (OSError, HTTPException) as failure:
                raise ThreadleError(f"no answer from the server at {url}: {failure!r}") from None


def _proves(connection: HTTPConnection, token: str) -> bool:
    challenge = secrets.token_hex(16)
    connection.request("GET", f"/api/proof?challenge={challenge}")
    try:
        proof = json.loads(connection.getresponse().read(_MOST_PROOF_BYTES))["proof"]
        return hmac.compare_digest(proof, proof_of(token, connection.port, challenge))
    except (ValueError, KeyError, TypeError, RecursionError):
        return False


def _exchange(connection: HTTPConnection, request: httpx.Request, token: str) -> httpx.Response:
    connection.sock.settimeout(_TIMEOUT_S)
    headers = {**request.headers, "Authorization": f"Bearer {token}"}
    # A body that is too large is refused before it has all been sent, and the reply says so.
    with contextlib.suppress(BrokenPipeError, ConnectionResetError):
        connection.request(request.method, request.url.raw_path.decode(), request.read(), headers)
    response = connection.getresponse()
    return httpx.Response(response.status, content=response.read())
