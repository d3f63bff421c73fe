"""Which steps ran on which state of a project. Their results are in the journal."""

from __future__ import annotations

import sqlite3
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from threadle import open_database

VERSION = 1


class Entry(NamedTuple):
    job: str
    key: str
    """A hash of all that must be equal for reuse; empty if the step has no result to give."""
    place: str
    """A hash of the project, the graph's name and the step's place in it."""
    node: str
    fingerprint: str
    settings: str
    inputs: str
    agent: str
    before: str
    after: str
    """The project's state when the step began, and when it ended."""
    started: float
    ended: float


_SCHEMA = f"""
CREATE TABLE IF NOT EXISTS entries (
    {", ".join(f'"{name}"' for name in Entry._fields)}, UNIQUE (job, key, "before", "after", node));
CREATE INDEX IF NOT EXISTS by_key ON entries (key);
CREATE INDEX IF NOT EXISTS by_place ON entries (place);
PRAGMA user_version = 1;
"""


class Index:
    def __init__(self, folder: Path, *, create: bool) -> None:
        # The version is in the name: an index can be done without, so another is never migrated.
        path = folder / f"index-{VERSION}.db"
        is_kept = create or path.exists()
        self._db = open_database(path, 5) if is_kept else sqlite3.connect(":memory:")
        # A lost entry costs one step again; waiting for the disk would cost every step.
        self._db.execute("PRAGMA synchronous = OFF")
        if not self._db.execute("PRAGMA user_version").fetchone()[0]:
            self._db.executescript(_SCHEMA)

    def close(self) -> None:
        self._db.close()

    def add(self, entries: Iterable[Entry]) -> None:
        marks = ", ".join("?" * len(Entry._fields))
        self._db.execute("BEGIN IMMEDIATE")
        with self._db:
            self._db.executemany(f"INSERT OR REPLACE INTO entries VALUES ({marks})", entries)

    def with_key(self, key: str) -> list[Entry]:
        """Newest first."""
        return self._select("key = ? ORDER BY rowid DESC LIMIT 200", key)

    def last_at(self, place: str) -> Entry | None:
        found = self._select("place = ? AND key != '' ORDER BY rowid DESC LIMIT 1", place)
        return found[0] if found else None

    def changes_of(self, job: str) -> list[Entry]:
        """The job's steps that changed files, in the order in which they ended."""
        return self._select('job = ? AND "before" != "after" ORDER BY ended', job)

    def _select(self, condition: str, argument: str) -> list[Entry]:
        rows = self._db.execute(f"SELECT * FROM entries WHERE {condition}", [argument])
        return list(map(Entry._make, rows))
