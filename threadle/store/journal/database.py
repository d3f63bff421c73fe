"""The journal's schema, and how a row's data is encoded."""

from __future__ import annotations

import contextlib
import hashlib
import json
import os
import sqlite3
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from threadle.errors import JournalError, ThreadleError
from threadle.store.files import is_full
from threadle.store.sqlite import open_database

VERSION = 1
_BUSY_S = 30
_INLINE_CHARS = 1024
_QUOTED_CHARS = 200
_DAMAGE = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_ERROR)

# Text from users and agents lives only in the `data` columns, as ASCII JSON, and in blobs:
# sqlite3 raises on a lone surrogate.
_SCHEMA = f"""
BEGIN IMMEDIATE;
CREATE TABLE IF NOT EXISTS jobs (
    number INTEGER PRIMARY KEY AUTOINCREMENT, id TEXT NOT NULL UNIQUE, graph_id TEXT NOT NULL,
    status TEXT NOT NULL, stop_requested INTEGER NOT NULL DEFAULT 0, data TEXT NOT NULL);
CREATE INDEX IF NOT EXISTS jobs_by_graph ON jobs (graph_id);
CREATE INDEX IF NOT EXISTS jobs_by_status ON jobs (status);
CREATE TABLE IF NOT EXISTS events (
    id INTEGER PRIMARY KEY AUTOINCREMENT, job INTEGER NOT NULL, time REAL NOT NULL,
    kind TEXT NOT NULL, data TEXT NOT NULL);
CREATE INDEX IF NOT EXISTS events_by_job ON events (job);
CREATE TABLE IF NOT EXISTS records (
    job INTEGER NOT NULL, kind TEXT NOT NULL, key TEXT NOT NULL, data TEXT NOT NULL,
    PRIMARY KEY (job, kind, key)) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS blobs (hash TEXT PRIMARY KEY, content BLOB NOT NULL);
CREATE TABLE IF NOT EXISTS blob_uses (
    job INTEGER NOT NULL, hash TEXT NOT NULL, PRIMARY KEY (job, hash)) WITHOUT ROWID;
PRAGMA user_version = {VERSION};
COMMIT;
"""


def journal_path(home: Path) -> Path:
    return home / "journal.db"


def connect(path: Path) -> sqlite3.Connection:
    with explained(path):
        db = open_database(path, _BUSY_S)
        try:
            db.execute("PRAGMA synchronous = NORMAL")
            if _version(db, path) == 0:
                db.executescript(_SCHEMA)
        except BaseException:
            db.close()
            raise
        return db


def connect_frozen(path: Path) -> sqlite3.Connection | None:
    """Reads a journal beside which SQLite cannot make its working files. Sees no later write.

    None unless the journal's file holds all that was committed.
    """
    with contextlib.suppress(sqlite3.Error, OSError):
        logs = (path.with_name(path.name + end) for end in ("-wal", "-journal"))
        if not any(log.exists() and log.stat().st_size for log in logs):
            address = f"{path.absolute().as_uri()}?immutable=1"
            db = sqlite3.connect(address, uri=True, isolation_level=None, check_same_thread=False)
            with contextlib.ExitStack() as unless_sound:
                unless_sound.callback(db.close)
                if _version(db, path):
                    unless_sound.pop_all()
                    return db
    return None


def _version(db: sqlite3.Connection, path: Path) -> int:
    version: int = db.execute("PRAGMA user_version").fetchone()[0]
    if version > VERSION:
        raise ThreadleError(f"{path} was written by a newer threadle. Upgrade this one.")
    return version


@contextlib.contextmanager
def transaction(db: sqlite3.Connection) -> Iterator[None]:
    db.execute("BEGIN IMMEDIATE")
    with db:
        yield


@contextlib.contextmanager
def explained(path: Path) -> Iterator[None]:
    """Turn a failure of the database into a message with the fix."""
    try:
        yield
    except (sqlite3.Error, OSError, json.JSONDecodeError, UnicodeDecodeError) as error:
        why = str(error)[:_QUOTED_CHARS]
        raise JournalError(f"cannot use the journal {path}: {why}. {_fix(path, error)}") from error


def _fix(path: Path, error: Exception) -> str:
    # With no code, it is Python that could not read what was stored.
    code = getattr(error, "sqlite_errorcode", sqlite3.SQLITE_CORRUPT) & 0xFF
    if code == sqlite3.SQLITE_BUSY:
        return "Another program keeps it locked: close that and try again."
    if code in _DAMAGE and not isinstance(error, OSError):
        return (
            f"It is damaged: move it aside, with any {path.name}-wal or {path.name}-journal, to "
            "start a new one. Saved graphs are not in it."
        )
    if any(each.exists() and not os.access(each, os.W_OK) for each in (path.parent, path)):
        return "It or its folder is read-only: change that, or set THREADLE_CONFIG_DIR to another."
    if code == sqlite3.SQLITE_FULL or is_full(path.parent):
        return "The disk is full: free some space. With a few MiB, `threadle prune` frees more."
    return "Check that the disk is not full and the folder is writable."


class Packer:
    """Encodes one job's data, storing each long text once, by its hash."""

    def __init__(self, job: int) -> None:
        self._job = job
        self._encode = json.JSONEncoder(separators=(",", ":"), check_circular=False).encode
        self._stored: set[str] = set()
        self._new: dict[str, bytes] = {}
        self._last: tuple[str, dict[str, str]] = ("", {})

    def pack(self, data: dict[str, Any]) -> str:
        return self._encode(self._shrink(data))

    def store_blobs(self, db: sqlite3.Connection) -> None:
        """Call it in the transaction that stores the packed rows."""
        insert_many(db, "INSERT OR IGNORE INTO blobs", list(self._new.items()))
        insert_many(db, "INSERT OR IGNORE INTO blob_uses", [(self._job, h) for h in self._new])
        self._stored.update(self._new)
        self._new.clear()

    def _shrink(self, data: Any) -> Any:
        if type(data) is str:
            return data if len(data) <= _INLINE_CHARS else self._reference(data)
        if type(data) is dict:
            return {key: self._shrink(value) for key, value in data.items()}
        if isinstance(data, list | tuple):
            return [self._shrink(item) for item in data]
        return data

    def _reference(self, text: str) -> dict[str, str]:
        # A value often passes unchanged through many nodes; comparing beats hashing it again.
        if text != self._last[0]:
            content = text.encode(errors="surrogatepass")
            name = hashlib.sha256(content).hexdigest()
            if name not in self._stored:
                self._new[name] = content
            self._last = (text, {"$blob": name})
        return self._last[1]


def unpack(db: sqlite3.Connection, packed: str, blobs: dict[str, str] | None = None) -> Any:
    """Rows unpacked with the same `blobs` share one copy of each long text."""
    texts = {} if blobs is None else blobs

    def resolve(record: dict[str, Any]) -> Any:
        if record.keys() != {"$blob"}:
            return record
        if (name := record["$blob"]) not in texts:
            for (content,) in db.execute("SELECT content FROM blobs WHERE hash = ?", [name]):
                texts[name] = blob_text(name, content)
        return texts.get(name, record)

    return json.loads(packed, object_hook=resolve if '"$blob"' in packed else None)


def blob_text(name: str, content: Any) -> str:
    # SQLite keeps no checksums, and a damaged result must not pass for the one that was paid for.
    if type(content) is not bytes or hashlib.sha256(content).hexdigest() != name:
        raise sqlite3.DatabaseError("a stored text has changed")
    return content.decode(errors="surrogatepass")


def insert_many(db: sqlite3.Connection, insert: str, rows: list[Any]) -> None:
    # `executemany` gives up the GIL for each row, then waits 5 ms for it behind a busy run.
    for start in range(0, len(rows), 2000):
        some = rows[start : start + 2000]
        marks = ",".join([f"({','.join('?' * len(some[0]))})"] * len(some))
        db.execute(f"{insert} VALUES {marks}", [field for row in some for field in row])
