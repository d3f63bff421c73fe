"""The routes that are about the server itself."""

from __future__ import annotations

import os
import platform
import time
from pathlib import Path
from typing import Annotated, Any, Literal

import psutil
from quart import Response, request
from quart_trio import QuartTrio
from werkzeug.exceptions import Unauthorized

import threadle
from threadle import App, Between, Route, UsageError, config, detached_jobs
from threadle.structuring import structure
from threadle_web.credentials import Credentials
from threadle_web.endpoint import Endpoint
from threadle_web.events import Events
from threadle_web.messages import Message
from threadle_web.openapi import openapi_document
from threadle_web.supervisor import Supervisor


@config
class WatcherState:
    id: str
    status: Literal["running", "restarting", "ended"]
    crashes: int
    error: str | None


@config
class Health:
    ok: bool
    version: str
    project_dir: str
    server_stale: bool
    """threadle has been installed anew since this server started."""
    pid: int
    mem: int
    """Resident, in bytes."""
    cpu_seconds: float
    uptime: float
    host: str
    jobs: int
    listeners: int
    watchers: list[WatcherState]
    problems: list[str]
    """Plugins that failed to load."""


@config
class EventsQuery:
    after: Annotated[int, Between(0)] | None = None
    """The id of the last event seen. The header `Last-Event-ID` comes first."""
    job_id: str | None = None


@config
class Challenge:
    challenge: str


@config
class Proof:
    proof: str
    """HMAC-SHA256 of `server PORT 'CHALLENGE'`, keyed with the token, in hex."""


@config
class SignInCode:
    code: str


@config
class SessionKey:
    key: str
    """Takes the token's place in `Authorization: Bearer`."""


class OwnRoutes:
    def __init__(
        self, port: int, credentials: Credentials, events: Events, supervisor: Supervisor
    ) -> None:
        self.endpoints: list[Endpoint] = []
        self.routes = [
            Route("GET /api/health", self.health),
            Route("GET /api/events", self.events, Message),
            Route("GET /api/proof", self.prove),
            Route("POST /api/sign-in-codes", self.new_sign_in_code, status=201),
            Route("POST /api/session", self.sign_in, status=201),
            Route("GET /api/openapi.json", self.openapi),
        ]
        self._port = port
        self._credentials = credentials
        self._events = events
        self._supervisor = supervisor
        self._process = psutil.Process()
        self._began = time.monotonic()
        self._installed = _installation()
        self._host = f"{platform.system()} {platform.machine()}, {os.cpu_count()} cores, "
        self._document: dict[str, Any] = {}

    async def health(self, app: App) -> Health:
        """The server's process and its watchers."""
        jobs = detached_jobs(app)
        return Health(
            ok=True,
            version=threadle.__version__,
            project_dir=jobs.directory,
            server_stale=_installation() != self._installed,
            pid=self._process.pid,
            mem=self._process.memory_info().rss,
            cpu_seconds=time.process_time(),
            uptime=time.monotonic() - self._began,
            host=f"{self._host}Python {platform.python_version()}",
            jobs=len(jobs),
            listeners=self._events.listeners,
            watchers=structure(self._supervisor.states, list[WatcherState]),
            problems=app.registry.problems,
        )

    async def events(self, app: App, query: EventsQuery) -> Response:
        """Server-sent events of every job, whichever process runs it, and of the watchers."""
        last = request.headers.get("Last-Event-ID", "")
        if last and not (last.isascii() and last.isdigit() and len(last) < 19):
            raise UsageError("Last-Event-ID must be the id of an event")
        stream = self._events.listen(int(last) if last else query.after, query.job_id)
        response = QuartTrio.response_class(stream, mimetype="text/event-stream")
        response.timeout = None
        return response

    async def prove(self, app: App, query: Challenge) -> Proof:
        """Show that this server knows the token, before a client sends it."""
        return Proof(self._credentials.proof(self._port, query.challenge))

    async def new_sign_in_code(self, app: App) -> SignInCode:
        """Make a code with which one browser can sign in, within five minutes."""
        return SignInCode(self._credentials.new_code())

    async def sign_in(self, app: App, body: SignInCode) -> SessionKey:
        """Exchange a one-time code for a session key."""
        if not (key := self._credentials.redeem(body.code)):
            raise Unauthorized("this link has been used or has expired. Run `threadle open`.")
        return SessionKey(key)

    def openapi(self, app: App) -> dict[str, Any]:
        """This document."""
        self._document = self._document or openapi_document(self.endpoints)
        return self._document


def _installation() -> tuple[int, int] | None:
    # Not the ctime, which changes whenever uv links this file into another environment.
    path = Path(threadle.__file__)
    return (path.stat().st_ino, path.stat().st_mtime_ns) if path.exists() else None
