"""Opens the plugin's private SQLite files, and explains their failures."""

from __future__ import annotations

import contextlib
import sqlite3
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from threadle import App, ThreadleError, locked
from threadle.store.sqlite import open_database

_BUSY_S = 60


class Database(NamedTuple):
    name: str
    version: int
    schema: str
    if_damaged: str
    migrations: tuple[str, ...] = ()
    """The statements that bring version 1 to 2, and so on."""

    def path(self, app: App) -> Path:
        return app.plugin_folder("sessions") / self.name

    @contextlib.contextmanager
    def opened(self, app: App) -> Iterator[sqlite3.Connection]:
        path = self.path(app)
        with self.explained(app):
            if not path.exists():
                self._create(app)
            # Opening it would make a new database of it.
            if not path.stat().st_size:
                raise ThreadleError(f"{path} is empty. {self.if_damaged}")
            db = open_database(path, _BUSY_S)
            with contextlib.closing(db):
                (version,) = db.execute("PRAGMA user_version").fetchone()
                if version > self.version:
                    raise ThreadleError(
                        f"{path} was written by a newer threadle. Upgrade this one."
                    )
                if version < 1:
                    raise ThreadleError(f"{path} is not ours. {self.if_damaged}")
                if version < self.version:
                    self._migrate(app, db)
                db.executescript("PRAGMA synchronous = NORMAL; PRAGMA cache_size = -32000")
                db.row_factory = sqlite3.Row
                yield db

    @contextlib.contextmanager
    def explained(self, app: App) -> Iterator[None]:
        try:
            yield
        except sqlite3.Error as error:
            code = getattr(error, "sqlite_errorcode", 0) & 0xFF
            if code == sqlite3.SQLITE_BUSY:
                fix = "Another program keeps it locked: close that and try again."
            elif code in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_ERROR):
                fix = f"It is damaged. {self.if_damaged}"
            else:
                fix = "Check that the disk is not full and the folder is writable."
            raise ThreadleError(f"cannot use {self.path(app)}: {error}. {fix}") from error

    def _migrate(self, app: App, db: sqlite3.Connection) -> None:
        with locked(lock_folder(app, "create")):
            (version,) = db.execute("PRAGMA user_version").fetchone()
            steps = ";".join(self.migrations[version - 1 :])
            db.executescript(
                f"BEGIN IMMEDIATE; {steps}; PRAGMA user_version = {self.version}; COMMIT"
            )

    def _create(self, app: App) -> None:
        """Whole or not at all, so that a file without a version is known to be damaged."""
        path = self.path(app)
        with locked(lock_folder(app, "create")):
            if path.exists():
                return
            draft = path.with_suffix(".new")
            # A log that outlived its database would be played into the new one.
            for left in (draft, *path.parent.glob(f"{path.stem}.*-[wsj]*")):
                left.unlink(missing_ok=True)
            with contextlib.closing(open_database(draft, _BUSY_S)) as db:
                db.executescript(
                    f"PRAGMA synchronous = OFF; BEGIN; {self.schema}; "
                    f"PRAGMA user_version = {self.version}; COMMIT"
                )
            draft.replace(path)


def lock_folder(app: App, name: str) -> Path:
    return app.plugin_folder("sessions") / "locks" / name


@contextlib.contextmanager
def writing(db: sqlite3.Connection) -> Iterator[None]:
    db.execute("BEGIN IMMEDIATE")
    with db:
        yield


def storable(text: str) -> str:
    """sqlite3 raises on a lone surrogate."""
    return text if text.isascii() else text.encode(errors="replace").decode()
