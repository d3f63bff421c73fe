"""Finds the messages that hold some words."""

from __future__ import annotations

import contextlib
import itertools
import sqlite3
from collections.abc import Generator
from typing import Any

from threadle import App
from threadle_sessions import words
from threadle_sessions.backlog import Progress, quietly
from threadle_sessions.index import Index
from threadle_sessions.schema import LEDGER, TEXTS
from threadle_sessions.text_index import update_texts

Row = dict[str, Any]


def search(app: App, text: str, limit: int, progress: Progress = quietly) -> Row:
    """Search over all that the stores hold now, however long it takes to index that."""
    expression = words.expression(text)
    with Index(app, progress) as index:
        index.update()
        update_texts(index)
        return found(index, expression, limit, complete=True)


def found(index: Index, expression: str, limit: int, *, complete: bool) -> Row:
    """Newest first, in what is indexed."""
    with TEXTS.opened(index.app) as db, contextlib.closing(_hits(index, db, expression)) as hits:
        results = list(itertools.islice(hits, limit)) if expression else []
    return {"results": results, "complete": complete, "warnings": index.warnings()}


def _hits(index: Index, db: sqlite3.Connection, expression: str) -> Generator[Row]:
    for provider, session, place, role, time, marked in db.execute(
        "SELECT provider, id, place, role, time, highlight(texts, 0, ?, ?) FROM texts "
        "CROSS JOIN messages ON messages.number = texts.rowid "
        "CROSS JOIN sources ON sources.number = source "
        "WHERE texts MATCH ? ORDER BY texts.rowid DESC",
        [words.OPEN, words.CLOSE, expression],
    ):
        with LEDGER.explained(index.app):
            row = index.db.execute(
                "SELECT title, directory, parent FROM sessions "
                "WHERE provider = ? AND id = ? AND here AND NOT forgotten",
                [provider, session],
            ).fetchone()
        if row:
            snippet, matches = words.snippet(marked)
            yield {
                **{"provider": provider, "sessionId": session, "title": row["title"]},
                **{"projectDir": row["directory"], "parentId": row["parent"]},
                **{"messageIndex": place, "role": role, "time": time},
                **{"snippet": snippet, "matches": matches},
            }
