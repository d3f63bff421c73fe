"""Reads another program's SQLite database, and never holds that program up."""

from __future__ import annotations

import os
import sqlite3
from pathlib import Path
from typing import Any

from threadle.errors import ThreadleError

_BUSY_TIMEOUT_S = 1


class StoredDatabase:
    """Open for the length of a `with` block. Between queries it holds no lock."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path = Path(path).absolute()

    def __enter__(self) -> StoredDatabase:
        try:
            # Not `immutable=1`: that misses the rows of a running call, which are still in the WAL.
            self._connection = sqlite3.connect(
                f"{self.path.as_uri()}?mode=ro",
                uri=True,
                timeout=_BUSY_TIMEOUT_S,
                # A generator of pages may be advanced by one thread after another.
                check_same_thread=False,
            )
        except sqlite3.Error as error:
            raise self._unreadable(error) from error
        self._connection.text_factory = lambda data: data.decode(errors="replace")
        return self

    def __exit__(self, *_: object) -> None:
        self._connection.close()

    def rows(self, sql: str, *values: object) -> list[Any]:
        try:
            return self._connection.execute(sql, values).fetchall()
        except sqlite3.Error as error:
            raise self._unreadable(error) from error

    def _unreadable(self, error: sqlite3.Error) -> ThreadleError:
        code = getattr(error, "sqlite_errorcode", 0) & 0xFF
        is_locked = code in (sqlite3.SQLITE_BUSY, sqlite3.SQLITE_LOCKED)
        advice = " Try again in a moment." if is_locked else ""
        return ThreadleError(f"Cannot read {self.path}: {error}.{advice}")
