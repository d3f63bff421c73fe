"""The user's own part of the config dir, as one JSON document."""

from __future__ import annotations

import functools
import os
import stat
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

from threadle import BackupSection
from threadle.app import App
from threadle.errors import Refused
from threadle.extensions import BackupPart
from threadle.store.files import json_bytes
from threadle.store.graphs import now_ms
from threadle.store.journal.database import journal_path
from threadle_backup.format import (
    BACKUP_SCHEMA,
    JOBS,
    MAX_BACKUP_BYTES,
    MAX_PART_BYTES,
    PLACES,
    TOO_LARGE,
    TREES,
    encoded,
)
from threadle_backup.jobs import saved_jobs
from threadle_backup.settings import saved_settings

MAX_FILE_BYTES = 64 << 20
HISTORY_UP_TO_BYTES = 256 << 20
"""Versions and jobs grow without the user's doing, so they must not make a backup impossible."""
_PLAIN_UP_TO_BYTES = 4096
_INDENT_BYTES = 32
_SPARE_BYTES = 4096
"""For what stands round the two lists, in the file and in a request to restore it."""

_REMADE = (".venv", "__pycache__", "node_modules")
_AGAIN = "it can be made again"
_WHY_LEFT_OUT = {
    "runs": "agents' raw streams hold all that they read; the jobs' logs are in the backup",
    "confirmed": "what you have agreed to run holds for this machine only",
    "token": "it is a secret",
    "plugins": "what plugins keep for this machine, such as caches, secrets and worktrees",
    **dict.fromkeys(("cache", "tmp", "search.db", "slots", "session-locks"), _AGAIN),
}
NEVER_MISSED = _WHY_LEFT_OUT.keys()
"""What is left out and needs no warning, since the user did not write it."""


def make_backup(app: App, *, with_secrets: bool = False) -> dict[str, Any]:
    """Whatever the config dir holds is among the `files`, or is `skipped` with the reason."""
    backup = _Backup(app)
    backup.add_files(_candidates(app))
    backup.add_parts("", lambda: saved_settings(app, with_secrets))
    for name, section in app.registry.all(BackupSection).items():
        backup.add_parts(name, functools.partial(section.save, app, with_secrets))
    if (versions := app.graphs.folder / "versions").is_dir():
        # A version's name is its time.
        found = sorted(_walk(versions), key=lambda each: each[0].name, reverse=True)
        backup.add_files(found, history=True)
    backup.add_parts(JOBS, lambda: saved_jobs(app), history=True)
    lists = {"files": backup.files, "skipped": backup.skipped}
    return {"$schema": BACKUP_SCHEMA, "exportedAt": now_ms(), **lists}


class _Backup:
    def __init__(self, app: App) -> None:
        self.files: list[dict[str, Any]] = []
        self.skipped: list[dict[str, str]] = []
        self._home = app.home
        self._size = 0

    def add_files(self, found: Iterable[tuple[Path, str | None]], *, history: bool = False) -> None:
        for path, why in found:
            name = path.relative_to(self._home).as_posix()
            try:
                if not why and path.stat().st_size > MAX_FILE_BYTES:
                    why = f"it is over {MAX_FILE_BYTES >> 20} MiB"
                if not why:
                    content = path.read_bytes()
                    mode = {"executable": True} if path.stat().st_mode & stat.S_IXUSR else {}
                    fields = encoded(content, compress=history)
                    self._add({"path": name, **fields, **mode}, history)
            except OSError as error:
                why = error.strerror
            if why:
                self._skip(name, why)

    def add_parts(
        self, section: str, save: Callable[[], Iterable[BackupPart]], *, history: bool = False
    ) -> None:
        for part in _until_it_fails(save):
            path = f"{section}/{part.name}".strip("/")
            if part.left_out:
                self._skip(path, part.left_out)
            if part.content is not None and len(part.content) > MAX_PART_BYTES:
                self._skip(path, TOO_LARGE)
            elif part.content is not None:
                compress = history or len(part.content) > _PLAIN_UP_TO_BYTES
                self._add({"path": path, **encoded(part.content, compress=compress)}, history)

    def _add(self, file: dict[str, Any], history: bool) -> None:
        size = _written_size(file)
        if history and self._size + size > HISTORY_UP_TO_BYTES:
            full = f"versions and jobs fill a backup only up to {HISTORY_UP_TO_BYTES >> 20} MiB"
            self._skip(file["path"], full)
        else:
            self._grow(size)
            self.files.append(file)

    def _skip(self, path: str, why: str) -> None:
        self.skipped.append(entry := {"path": path, "why": why})
        self._grow(_written_size(entry))

    def _grow(self, size: int) -> None:
        self._size += size
        if self._size > MAX_BACKUP_BYTES - _SPARE_BYTES:
            raise Refused(
                f"a backup would take over {MAX_BACKUP_BYTES >> 20} MiB, which is more than "
                f"`import` reads. Copy {self._home} itself instead."
            )


def _written_size(entry: dict[str, Any]) -> int:
    return len(json_bytes(entry)) + _INDENT_BYTES


def _until_it_fails(save: Callable[[], Iterable[BackupPart]]) -> Iterator[BackupPart]:
    """A damaged database is a good reason for a backup of all the rest."""
    try:
        yield from save()
    except Exception as error:
        yield BackupPart("", None, str(error) or repr(error))


def _candidates(app: App) -> Iterator[tuple[Path, str | None]]:
    """Each plain file, and why it cannot go, if so."""
    in_parts = {name + end for name in app.registry.all(BackupSection) for end in ("", ".json")}
    in_parts |= {app.settings.path.name, journal_path(app.home).name}
    for path in sorted(app.home.iterdir()) if app.home.exists() else ():
        # SQLite's working files go without saying.
        if path.name in in_parts or path.name.endswith((".db-wal", ".db-shm", ".db-journal")):
            continue
        if path == app.graphs.folder and path.is_dir():
            yield from _graphs(app)
        elif path.name in TREES and path.is_dir():
            yield from _walk(path)
        elif path.name in PLACES.values() and path.is_file():
            yield path, None
        else:
            unknown = f"threadle does not know it.{app.registry.disabled_hint}"
            yield path, _WHY_LEFT_OUT.get(path.name, unknown)
    for plugin in app.registry.plugins:
        if not plugin.loaded and (folder := app.plugin_folder(plugin.name)).exists():
            yield folder, "its plugin is disabled or broken"


def _graphs(app: App) -> Iterator[tuple[Path, str | None]]:
    for path in sorted(app.graphs.folder.iterdir()):
        if path.suffix == ".json" and app.graphs.has(path.stem):
            yield path, None
        elif not (path.name == "versions" and path.is_dir()):
            yield path, "its name is not a graph's id and .json"


def _walk(folder: Path) -> Iterator[tuple[Path, str | None]]:
    if not os.access(folder, os.R_OK | os.X_OK):
        yield folder, "it cannot be read"
        return
    for path in sorted(folder.iterdir()):
        mode = path.lstat().st_mode
        if path.name == ".git":
            yield path, "it is a repository's history"
        elif path.name in _REMADE:
            if path.name != "__pycache__":
                yield path, _AGAIN
        elif stat.S_ISDIR(mode):
            yield from _walk(path)
        else:
            yield path, None if stat.S_ISREG(mode) else "it is a link or a special file"
