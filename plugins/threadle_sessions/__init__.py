"""Every agent's stored sessions: listed, read, searched and priced."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING

from threadle import BackupSection, CommandEntry, Service, Watcher, hookimpl

if TYPE_CHECKING:
    from threadle import Route


@hookimpl
def threadle_commands() -> Iterable[CommandEntry]:
    return [
        CommandEntry(
            name, summary, f"{__name__}.commands.{name}:{name.title()}", group="Agents and sessions"
        )
        for name, summary in (
            ("sessions", "List, show or forget the sessions of all agents."),
            ("search", "Find words in the sessions of all agents."),
            ("usage", "Add up the tokens and cost of sessions and workflow runs."),
        )
    ]


@hookimpl
def threadle_services() -> Iterable[Service]:
    from threadle.services import Sessions
    from threadle_sessions.service import SessionIndex

    return [Service(Sessions, SessionIndex())]


@hookimpl
def threadle_backup_sections() -> Iterable[BackupSection]:
    from threadle_sessions.backup import restore, save

    return [BackupSection("usage", save, restore)]


@hookimpl
def threadle_routes() -> Iterable[Route]:
    from threadle_sessions.routes import ROUTES

    return ROUTES


@hookimpl
def threadle_watchers() -> Iterable[Watcher]:
    from threadle_sessions.watcher import watch_stores

    return [Watcher("sessions", watch_stores)]
