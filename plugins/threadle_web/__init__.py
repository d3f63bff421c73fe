"""The server: the canvas, detached jobs, the HTTP API and live events; and its client."""

from __future__ import annotations

import sys
from collections.abc import Iterable
from typing import TYPE_CHECKING

from threadle import CommandEntry, Service, SettingsSection, Watcher, hookimpl

if TYPE_CHECKING:
    from threadle import App, Route
    from threadle.services import ServerClient

_COMMANDS = (
    ("serve", "Start the server; this is also what bare `threadle` does.", "serve:Serve"),
    ("daemon", "Start the server, and open no browser.", "serve:Daemon"),
    ("services", "Show the server's health, and its providers.", "services:Services", "health"),
    ("open", "Open the canvas in a browser, signed in.", "open_:Open"),
)


class _Clients:
    def connect(self, app: App, url: str | None, port: int | None) -> ServerClient:
        # Else httpx loads its own command line, with click and rich, which doubles its import time.
        sys.modules.setdefault("httpx._main", None)  # type: ignore[arg-type]
        from threadle_web.address import server_url
        from threadle_web.client import Client

        return Client(app, server_url(url, port))


class _Canvas:
    def locate(self) -> str:
        from threadle_web.bundle_folder import built_folder

        return str(built_folder())


@hookimpl
def threadle_commands() -> Iterable[CommandEntry]:
    return [
        CommandEntry(name, summary, f"{__name__}.commands.{target}", tuple(aliases), "Server")
        for name, summary, target, *aliases in _COMMANDS
    ]


@hookimpl
def threadle_services() -> Iterable[Service]:
    from threadle.sdk.services import Canvas
    from threadle.services import ServerClients

    return [Service(ServerClients, _Clients()), Service(Canvas, _Canvas())]


@hookimpl
def threadle_routes() -> Iterable[Route]:
    from threadle_web.routes import (
        config_dir,
        graphs,
        inventory,
        jobs,
        machine,
        runs,
        steps,
        workflow_files,
    )

    modules = (runs, jobs, graphs, workflow_files, steps, inventory, config_dir, machine)
    return [route for module in modules for route in module.ROUTES]


@hookimpl
def threadle_settings() -> Iterable[SettingsSection]:
    from threadle_web.settings import CanvasSettings

    return [SettingsSection("canvas", CanvasSettings, granting=("editor",))]


@hookimpl
def threadle_watchers() -> Iterable[Watcher]:
    from threadle_web.graph_watcher import watch_graphs, watch_workflow_files

    return [Watcher("graph-files", watch_graphs), Watcher("workflow-files", watch_workflow_files)]
