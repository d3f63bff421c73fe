"""Removes a session's text from the bytes of our files."""

from __future__ import annotations

import sqlite3
from collections.abc import Iterable
from typing import Any

from threadle import Busy
from threadle_sessions.accounts import family
from threadle_sessions.database import writing
from threadle_sessions.index import Index
from threadle_sessions.scanning import drop_text
from threadle_sessions.schema import TEXTS
from threadle_sessions.text_index import remove_source


def forget(index: Index, row: sqlite3.Row) -> dict[str, Any]:
    """Forget a session, with its subagents. Its usage stays."""
    provider, session = row["provider"], row["id"]
    count = forget_families(index, [(provider, session)])
    query = "SELECT DISTINCT job FROM calls WHERE provider = ? AND session = ? ORDER BY job"
    jobs = [job for (job,) in index.db.execute(query, [provider, session])]
    return {"provider": provider, "id": session, "subagents": count - 1, "jobs": jobs}


def forget_families(index: Index, sessions: Iterable[tuple[str, str]]) -> int:
    """Each is a provider and an id. Returns how many they are, with their subagents."""
    with writing(index.db):
        members = {
            number: (provider, member)
            for provider, session in sessions
            for number, member in family(index.db, provider, session).items()
        }
        for number in members:
            index.db.execute("UPDATE sessions SET forgotten = 1 WHERE number = ?", [number])
            drop_text(index.db, number)
    with TEXTS.opened(index.app) as db:
        with writing(db):
            for name in members.values():
                remove_source(db, *name)
        # Until its segments are merged, FTS5 only notes that words were deleted.
        db.execute("INSERT INTO texts (texts) VALUES ('optimize')")
        _rewrite(db)
    _rewrite(index.db)
    return len(members)


def _rewrite(db: sqlite3.Connection) -> None:
    """Free pages and the write-ahead log keep what was deleted."""
    db.execute("VACUUM")
    ((busy, _, _),) = db.execute("PRAGMA wal_checkpoint(TRUNCATE)")
    if busy:
        raise Busy("another program is using the index, so traces of the text remain. Try again.")
