"""The server: detached jobs, the HTTP API and live events; and the client that asks it."""

from __future__ import annotations

import sys
from collections.abc import Iterable
from typing import TYPE_CHECKING

from threadle import CommandEntry, Service, Watcher, hookimpl

if TYPE_CHECKING:
    from threadle import App, Route, ServerClient

_COMMANDS = (
    ("serve", "Start the server; this is also what bare `threadle` does.", "serve:Serve"),
    ("daemon", "Start the server, and open no browser.", "serve:Daemon"),
    ("services", "Show the server's health, and its providers.", "services:Services", "health"),
    ("open", "Open the server's page in a browser, signed in.", "open_:Open"),
)


class _Clients:
    def connect(self, app: App, url: str | None, port: int | None) -> ServerClient:
        # Else httpx loads its own command line, with click and rich, which doubles its import time.
        sys.modules.setdefault("httpx._main", None)  # type: ignore[arg-type]
        from threadle_web.address import server_url
        from threadle_web.client import Client

        return Client(app, server_url(url, port))


@hookimpl
def threadle_commands() -> Iterable[CommandEntry]:
    return [
        CommandEntry(name, summary, f"{__name__}.commands.{target}", tuple(aliases))
        for name, summary, target, *aliases in _COMMANDS
    ]


@hookimpl
def threadle_services() -> Iterable[Service]:
    from threadle import ServerClients

    return [Service(ServerClients, _Clients())]


@hookimpl
def threadle_routes() -> Iterable[Route]:
    from threadle_web.routes import config_dir, graphs, inventory, jobs, runs

    return [*runs.ROUTES, *jobs.ROUTES, *graphs.ROUTES, *inventory.ROUTES, *config_dir.ROUTES]


@hookimpl
def threadle_watchers() -> Iterable[Watcher]:
    from threadle_web.graph_watcher import watch_graphs

    return [Watcher("graph-files", watch_graphs)]
