"""Sessions, search and usage in the server's API."""

from __future__ import annotations

import contextlib
import re
import shlex
import sqlite3
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from threadle import App, NotFound, Provider, Route, project_directory
from threadle_sessions import shapes, words
from threadle_sessions.catch_up import catch_up_quickly
from threadle_sessions.forgetting import forget
from threadle_sessions.index import Index, current_index
from threadle_sessions.listing import described, list_sessions, subagents
from threadle_sessions.naming import session_named, session_with_id
from threadle_sessions.search import found
from threadle_sessions.transcript import Transcript
from threadle_sessions.usage import usage
from threadle_sessions.usage_csv import usage_csv
from threadle_sessions.watcher import kept_current

Row = dict[str, Any]


def get_sessions(app: App, query: shapes.SessionsQuery) -> list[Row]:
    """The sessions of all agents, newest first, without subagents."""
    with current_index(app, query.provider) as index:
        return list_sessions(
            index,
            query=query.q,
            provider=query.provider,
            directory=query.project_dir or None,
            status=query.status,
            limit=query.limit,
            offset=query.offset,
        )


def get_warnings(app: App) -> shapes.SessionWarnings:
    """The stores and records that cannot be read."""
    with current_index(app) as index:
        return shapes.SessionWarnings(index.warnings())


def get_named(app: App, query: shapes.SessionName) -> Row:
    """The session that a user's word stands for."""
    directory = project_directory(app, query.project_dir)
    with current_index(app) as index:
        row = session_named(index, query.name, directory, deleted_too=query.deleted_too)
        return described(index, [row])[0]


def get_detail(app: App, provider: str, session_id: str) -> Row:
    """One session or subagent."""
    with _session(app, provider, session_id) as (index, row):
        return described(index, [row])[0]


def get_transcript(app: App, provider: str, session_id: str, query: shapes.TranscriptQuery) -> Row:
    """Some of its messages, read from the agent's store."""
    with _session(app, provider, session_id) as (index, row):
        return Transcript(index, row).page(query.offset, query.limit)


def get_files(app: App, provider: str, session_id: str) -> list[Row]:
    """The files that it read or changed."""
    with _session(app, provider, session_id) as (index, row):
        return Transcript(index, row).files()


def get_children(app: App, provider: str, session_id: str) -> list[Row]:
    """The subagents that it started."""
    with _session(app, provider, session_id) as (index, row):
        return subagents(index, row)


def get_command(app: App, provider: str, session_id: str) -> shapes.OpenCommand:
    """What opens it in its own tool."""
    with _session(app, provider, session_id) as (index, row):
        argv = app.registry.all(Provider)[provider].open_command(row["id"])
        if not argv or row["parent"]:
            return shapes.OpenCommand(None)
        query = "SELECT job FROM calls WHERE provider = ? AND session = ? AND began"
        job = index.db.execute(query, [provider, row["id"]]).fetchone()
        if job and row["directory"] and not Path(row["directory"]).is_dir():
            # It was a worktree, which only this command brings back.
            return shapes.OpenCommand(shlex.join(["threadle", "takeover", job[0], row["id"]]))
        enter = f"cd {shlex.quote(row['directory'])} && " if row["directory"] else ""
        return shapes.OpenCommand(enter + shlex.join(argv))


def forget_session(app: App, provider: str, session_id: str) -> Row:
    """Remove its text and title, and its subagents', from the index for good. Its usage stays."""
    with _session(app, provider, session_id, deleted_too=True) as (index, row):
        return forget(index, row)


def get_search(app: App, query: shapes.SearchQuery) -> Row:
    """The messages that hold all of the words, newest first. Never waits for the index."""
    expression = words.expression(query.q)
    # A shorter start stands for too many words to be quick.
    if query.prefix and re.search(r"[^\W_]{3}\Z", query.q):
        expression += "*"
    with Index(app) as index:
        problems = kept_current.get(app.home)
        index.problems += problems or []
        complete = problems is not None or catch_up_quickly(index) == "done"
        return found(index, expression, query.limit, complete=complete)


def get_usage(app: App, query: shapes.UsageQuery) -> Row:
    """Tokens and cost of sessions and workflow runs together."""
    return usage(app, query.by, query.since, query.until)


def get_usage_csv(app: App, query: shapes.UsageQuery) -> shapes.UsageCsv:
    """The same rows, for a spreadsheet."""
    return shapes.UsageCsv(usage_csv(get_usage(app, query)))


@contextlib.contextmanager
def _session(
    app: App, provider: str, session: str, *, deleted_too: bool = False
) -> Iterator[tuple[Index, sqlite3.Row]]:
    if provider not in app.registry.all(Provider):
        raise NotFound(f'there is no provider "{provider[:100]}"')
    with current_index(app, provider) as index:
        yield index, session_with_id(index, provider, session, deleted_too=deleted_too)


_ONE = "/api/sessions/{{provider}}/{}/{{session_id:path}}"
ROUTES = [
    Route("GET /api/sessions", get_sessions, list[shapes.StoredSession]),
    Route("GET /api/sessions/warnings", get_warnings),
    Route("GET /api/sessions/named", get_named, shapes.StoredSession),
    Route(f"GET {_ONE.format('detail')}", get_detail, shapes.StoredSession),
    Route(f"GET {_ONE.format('transcript')}", get_transcript, shapes.TranscriptPage),
    Route(f"GET {_ONE.format('files')}", get_files, list[shapes.SessionFile]),
    Route(f"GET {_ONE.format('children')}", get_children, list[shapes.StoredSession]),
    Route(f"GET {_ONE.format('command')}", get_command),
    Route(f"POST {_ONE.format('forget')}", forget_session, shapes.ForgottenSession),
    Route("GET /api/search", get_search, shapes.SearchResults),
    Route("GET /api/usage", get_usage, shapes.UsageReport),
    Route("GET /api/usage/csv", get_usage_csv),
]
