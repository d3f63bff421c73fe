"""Sessions as users see them."""

from __future__ import annotations

import json
import sqlite3
from collections.abc import Iterable
from typing import Any

from threadle.agents.pricing import Pricer
from threadle_sessions.database import storable
from threadle_sessions.index import Index
from threadle_sessions.totals import APART, SUMS, totals

Row = dict[str, Any]

BY_HAND = (
    "NOT EXISTS (SELECT 1 FROM calls "
    "WHERE calls.provider = sessions.provider AND session = sessions.id AND began)"
)


def list_sessions(
    index: Index,
    *,
    query: str | None = None,
    provider: str | None = None,
    directory: str | None = None,
    status: str | None = None,
    by_hand: bool = False,
    limit: int = 40,
    offset: int = 0,
) -> list[Row]:
    """Newest first, without subagents. `directory` takes in those below it."""
    words = storable(query or "").casefold().split()

    def matches(*fields: str | None) -> bool:
        text = " ".join(filter(None, fields)).casefold()
        return all(word in text for word in words)

    index.db.create_function("matches", 3, matches)
    index.db.create_function("status", 2, index.status)
    rows = index.db.execute(
        "SELECT * FROM sessions WHERE here AND parent IS NULL "
        "AND provider = coalesce(?1, provider) AND (?2 IS NULL OR instr(directory || '/', ?2) = 1) "
        "AND (NOT ?3 OR matches(title, id, directory)) "
        f"AND (NOT ?4 OR {BY_HAND}) "
        "AND (?7 IS NULL OR status(provider, id) = ?7) "
        "ORDER BY updated DESC, id LIMIT ?5 OFFSET ?6",
        [
            provider,
            directory and storable(directory).rstrip("/") + "/",
            bool(words),
            by_hand,
            limit,
            offset,
            status,
        ],
    )
    return described(index, rows.fetchall())


def subagents(index: Index, row: sqlite3.Row) -> list[Row]:
    query = "SELECT * FROM sessions WHERE provider = ? AND parent = ? AND here ORDER BY created, id"
    return described(index, index.db.execute(query, [row["provider"], row["id"]]).fetchall())


def described(index: Index, rows: Iterable[sqlite3.Row]) -> list[Row]:
    pricer = Pricer(index.app)
    return [_described(index, pricer, row) for row in rows]


def _described(index: Index, pricer: Pricer, row: sqlite3.Row) -> Row:
    number, provider, session = row["number"], row["provider"], row["id"]
    query = f"SELECT {SUMS}, 0 FROM sums WHERE session = ? GROUP BY {APART}"
    sums = index.db.execute(query, [number]).fetchall()
    used = totals(pricer, sums) if sums else {}
    query = "SELECT workflow, job FROM calls WHERE provider = ? AND session = ? AND began"
    workflow, job = index.db.execute(query, [provider, session]).fetchone() or (None, None)
    query = "SELECT count(*) FROM sessions WHERE provider = ? AND parent = ? AND here"
    return {
        "provider": provider,
        "id": session,
        "kind": "subagent" if row["parent"] else "session",
        "title": row["title"],
        "projectDir": row["directory"],
        "status": index.status(provider, session),
        "agent": row["agent"],
        "model": row["model"],
        "createdAt": row["created"],
        "updatedAt": row["updated"],
        "parentId": row["parent"],
        "forkedFrom": row["forked_from"],
        "subagents": index.one(query, provider, session),
        "workflow": workflow,
        "jobId": job,
        "tokensIn": used.get("inputTokens"),
        "tokensOut": used.get("outputTokens"),
        "cost": used.get("costUsd"),
        "usage": used or None,
        "forgotten": bool(row["forgotten"]),
        "flaws": json.loads(row["flaws"] or "[]"),
    }
