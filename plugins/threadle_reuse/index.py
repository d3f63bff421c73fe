"""Which steps ran on which state of a project. Their results are in the journal."""

from __future__ import annotations

import json
import os
import sqlite3
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from threadle.store.sqlite import open_database

VERSION = 1
_TABLES = 3
UNFINISHED = ""
"""The `after` of an agent that is at work, or was when its job crashed."""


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
CREATE INDEX IF NOT EXISTS by_step ON entries (job, fingerprint);
CREATE TABLE IF NOT EXISTS products (job, fingerprint, paths, PRIMARY KEY (job, fingerprint));
CREATE TABLE IF NOT EXISTS logs (job, path, PRIMARY KEY (job, path));
CREATE TABLE IF NOT EXISTS files (job, files, state, PRIMARY KEY (job, files, state));
PRAGMA user_version = {_TABLES};
"""


class Index:
    def __init__(self, folder: Path, *, create: bool) -> None:
        # The version is in the name: an index can be done without, so another is never migrated.
        path = folder / f"index-{VERSION}.db"
        is_kept = create or path.exists()
        self._db = open_database(path, 5) if is_kept else sqlite3.connect(":memory:")
        # A lost entry costs one step again; waiting for the disk would cost every step.
        self._db.execute("PRAGMA synchronous = OFF")
        if self._db.execute("PRAGMA user_version").fetchone()[0] < _TABLES:
            self._db.executescript(_SCHEMA)

    def close(self) -> None:
        self._db.close()

    def add(self, entries: Iterable[Entry]) -> None:
        marks = ", ".join("?" * len(Entry._fields))
        self._db.execute("BEGIN IMMEDIATE")
        with self._db:
            self._db.executemany(f"INSERT OR REPLACE INTO entries VALUES ({marks})", entries)

    def remove(self, entry: Entry) -> None:
        where = 'job = ? AND fingerprint = ? AND "after" = ?'
        self._db.execute(
            f"DELETE FROM entries WHERE {where}", [entry.job, entry.fingerprint, entry.after]
        )

    def set_products(self, job: str, fingerprint: str, paths: list[str]) -> None:
        row = [job, fingerprint, json.dumps(paths)]
        self._db.execute("INSERT OR REPLACE INTO products VALUES (?, ?, ?)", row)

    def products(self, job: str, fingerprint: str) -> list[str]:
        select = "SELECT paths FROM products WHERE job = ? AND fingerprint = ?"
        row = self._db.execute(select, [job, fingerprint]).fetchone()
        return list(json.loads(row[0])) if row else []

    def add_logs(self, job: str, paths: Iterable[str]) -> None:
        rows = [(job, os.fsencode(path)) for path in paths]
        self._db.executemany("INSERT OR IGNORE INTO logs VALUES (?, ?)", rows)

    def logs(self, job: str) -> list[str]:
        """The files in the project that the job has printed into, in any of its runs."""
        rows = self._db.execute("SELECT path FROM logs WHERE job = ?", [job])
        return [os.fsdecode(path) for (path,) in rows]

    def add_files(self, job: str, files: str, state: str) -> None:
        self._db.execute("INSERT OR IGNORE INTO files VALUES (?, ?, ?)", [job, files, state])

    def states_with(self, job: str, files: str) -> list[str]:
        """The job's states with these files. They differ only in what git has committed or
        staged."""
        rows = self._db.execute("SELECT state FROM files WHERE job = ? AND files = ?", [job, files])
        return [state for (state,) in rows]

    def last_result(self, job: str, fingerprint: str) -> Entry | None:
        where = "job = ? AND fingerprint = ? AND key != '' ORDER BY rowid DESC LIMIT 1"
        return next(iter(self._select(where, job, fingerprint)), None)

    def with_key(self, key: str) -> list[Entry]:
        """Newest first."""
        return self._select("key = ? ORDER BY rowid DESC LIMIT 200", key)

    def last_at(self, place: str) -> Entry | None:
        found = self._select("place = ? AND key != '' ORDER BY rowid DESC LIMIT 1", place)
        return found[0] if found else None

    def changes_of(self, job: str) -> list[Entry]:
        """The job's steps that changed files, in the order in which they ended."""
        return self._select('job = ? AND "before" != "after" ORDER BY ended', job)

    def _select(self, condition: str, *arguments: str) -> list[Entry]:
        rows = self._db.execute(f"SELECT * FROM entries WHERE {condition}", arguments)
        return list(map(Entry._make, rows))
