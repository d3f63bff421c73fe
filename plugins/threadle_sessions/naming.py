"""Finds the session that a user means."""

from __future__ import annotations

import sqlite3

from threadle import NotFound, Provider, UsageError
from threadle_sessions.database import storable
from threadle_sessions.index import Index
from threadle_sessions.listing import BY_HAND

_MOST_OFFERED = 5


def session_named(
    index: Index, name: str, directory: str | None = None, *, deleted_too: bool = False
) -> sqlite3.Row:
    """The session that is named by `PROVIDER:ID`, an id, its unique start, or `last` in
    `directory`."""
    name = storable(name).strip()
    prefix, colon, start = name.partition(":")
    provider = (
        prefix.lower() if colon and prefix.lower() in index.app.registry.all(Provider) else None
    )
    start = start if provider else name
    if not start:
        raise UsageError("name a session: PROVIDER:ID, an id, its start, or `last`")
    if start.lower() == "last" and directory is not None:
        return _last(index, provider, directory)
    found: list[sqlite3.Row] = index.db.execute(
        "SELECT * FROM sessions WHERE provider = coalesce(?1, provider) "
        "AND substr(id, 1, length(?2)) = ?2 COLLATE NOCASE ORDER BY updated DESC",
        [provider, start],
    ).fetchall()
    usable = [row for row in found if row["here"] or deleted_too]
    # A subagent's id may begin with its parent's.
    meant = [row for row in found if row["id"] == start] or [
        row for row in usable if row["parent"] not in {other["id"] for other in usable}
    ]
    if len(meant) > 1:
        some = ", ".join(f"{row['provider']}:{row['id']}" for row in meant[:_MOST_OFFERED])
        raise UsageError(f'"{name}" fits {len(meant)} sessions, such as {some}. Give more of it.')
    return _checked(index, next(iter(meant or found), None), name, deleted_too)


def session_with_id(
    index: Index, provider: str, session: str, *, deleted_too: bool = False
) -> sqlite3.Row:
    query = "SELECT * FROM sessions WHERE provider = ? AND id = ?"
    row = index.db.execute(query, [storable(provider), storable(session)]).fetchone()
    return _checked(index, row, f"{provider}:{session}", deleted_too)


def _checked(index: Index, row: sqlite3.Row | None, name: str, deleted_too: bool) -> sqlite3.Row:
    if row is None:
        missing = f'there is no session "{name[:200]}". `threadle sessions` lists them.'
        raise NotFound("\n".join([missing, *index.problems[:_MOST_OFFERED]]))
    if not (row["here"] or deleted_too):
        raise NotFound(f"{row['provider']} no longer has the session {row['id']} in its store")
    return row


def _last(index: Index, provider: str | None, directory: str) -> sqlite3.Row:
    row: sqlite3.Row | None = index.db.execute(
        "SELECT * FROM sessions WHERE here AND parent IS NULL AND provider = coalesce(?, provider) "
        f"AND directory = ? AND {BY_HAND} ORDER BY updated DESC LIMIT 1",
        [provider, storable(directory)],
    ).fetchone()
    if row is None:
        raise NotFound(
            f"no {provider + ' ' if provider else ''}session was begun by hand in {directory}. "
            "`threadle sessions` lists all; name one by its id."
        )
    return row
