"""The server's life: from its socket to the end of its last child process."""

from __future__ import annotations

import contextlib
import errno
import functools
import gc
import resource
import signal
import socket
import sys
from collections.abc import Callable

import psutil
import trio
from hypercorn.config import Config
from hypercorn.trio import serve as serve_http

from threadle import App, ThreadleError
from threadle.sdk.detached import DetachedJobs
from threadle_web.address import HOST
from threadle_web.application import endpoints_of, make_application
from threadle_web.credentials import Credentials, ensure_token
from threadle_web.events import Events
from threadle_web.own_routes import OwnRoutes
from threadle_web.supervisor import Supervisor

_BACKLOG = 512
_OPEN_FILES = 8192
_GRACE_S = 1

Ready = Callable[[str, Credentials], None]


def serve(app: App, port: int, directory: str, ready: Ready) -> None:
    """Returns after a signal. `ready` gets the URL once requests are answered."""
    with _listening(port) as listener:
        credentials = Credentials(ensure_token(app))
        events = Events(app)
        with DetachedJobs.opened(app, directory, events.poke) as jobs:
            jobs.is_watched = lambda: events.listeners > 0
            trio.run(_serve, app, listener, credentials, events, jobs, ready)


def _listening(port: int) -> socket.socket:
    try:
        return socket.create_server((HOST, port), backlog=_BACKLOG)
    except OSError as error:
        if error.errno != errno.EADDRINUSE:
            raise ThreadleError(f"cannot listen on port {port}: {error}. Try --port.") from None
        raise ThreadleError(
            f"port {port} is taken. If threadle runs there already, `threadle open --port {port}` "
            "leads to it; else choose another with --port."
        ) from None


async def _serve(
    app: App,
    listener: socket.socket,
    credentials: Credentials,
    events: Events,
    jobs: DetachedJobs,
    ready: Ready,
) -> None:
    port = listener.getsockname()[1]
    supervisor = Supervisor(app, events)
    own = OwnRoutes(port, credentials, events, supervisor)
    own.endpoints = endpoints_of(app, own.routes)
    web = make_application(app, own.endpoints, port, credentials)
    settings = Config.from_mapping(
        bind=[f"fd://{listener.detach()}"],
        backlog=_BACKLOG,
        graceful_timeout=_GRACE_S,
        include_server_header=False,
        loglevel="WARNING",
        # With a full queue, Hypercorn hangs on a refusal that is sent before the body has come.
        max_app_queue_size=10_000,
    )
    _tune(app)
    closing = trio.Event()
    # Under nohup a hang-up is ignored, and must stay so.
    hang_up = [signal.SIGHUP] if signal.getsignal(signal.SIGHUP) != signal.SIG_IGN else []
    with trio.open_signal_receiver(signal.SIGINT, signal.SIGTERM, *hang_up) as signals:
        async with trio.open_nursery() as background:
            async with trio.open_nursery() as awaited:
                await awaited.start(jobs.run)
                awaited.start_soon(events.run)
                http = functools.partial(serve_http, web, settings, shutdown_trigger=closing.wait)
                await awaited.start(http)
                background.start_soon(supervisor.run)
                ready(f"http://{HOST}:{port}", credentials)
                await anext(signals)
                jobs.close()
                events.close()
                closing.set()
                background.start_soon(_hang_up_later, port)
            background.cancel_scope.cancel()


def _tune(app: App) -> None:
    """A process that lives long and must answer at once differs from one that runs one job."""
    # Threads must not be the first to call the hooks, or two would call them at once.
    app.registry.call_every_hook()
    gc.collect()
    gc.freeze()
    gc.set_threshold(50_000, 10, 10)
    # After each system call the event loop waits this long for a thread that reads a large graph.
    sys.setswitchinterval(0.0005)
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    if 0 <= soft < _OPEN_FILES:
        most = _OPEN_FILES if hard == resource.RLIM_INFINITY else min(hard, _OPEN_FILES)
        resource.setrlimit(resource.RLIMIT_NOFILE, (most, hard))


async def _hang_up_later(port: int) -> None:
    """Hypercorn cannot cancel a write, so a client that has stopped reading would keep us alive."""
    await trio.sleep(_GRACE_S)
    for connection in psutil.Process().net_connections("tcp4"):
        if connection.laddr and connection.laddr[1] == port:
            with (
                contextlib.suppress(OSError),
                socket.fromfd(connection.fd, socket.AF_INET, socket.SOCK_STREAM) as stalled,
            ):
                stalled.shutdown(socket.SHUT_RDWR)
