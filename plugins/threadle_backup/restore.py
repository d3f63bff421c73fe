"""Merges a backup into the config dir. What is there already always stays."""

from __future__ import annotations

import contextlib
import errno
import functools
import os
import re
import shutil
from collections.abc import Collection
from pathlib import Path
from typing import Any

from threadle import BackupSection
from threadle.actions.config import known_settings_problems
from threadle.app import App
from threadle.errors import Refused, ThreadleError, UsageError
from threadle.graph.json_file import parse_json_file, version_problem
from threadle.sdk import folders
from threadle.shortening import first_few
from threadle.store.files import (
    MAX_STORED_BYTES,
    json_bytes,
    locked,
    private_folder,
    write_atomically,
)
from threadle.structuring import config, structure
from threadle_backup.format import (
    BACKUP_SCHEMA,
    HERE_ALREADY,
    JOBS,
    PLACES,
    TREES,
    BackupFile,
    backup_categories,
    decoded,
)
from threadle_backup.graphs import RestoringGraphs
from threadle_backup.jobs import restore_job
from threadle_backup.merging import merged, not_taken
from threadle_backup.settings import without_grants
from threadle_backup.transfer import JobTransfer

_UNIT_DEPTH = {"nodes": 2, "skills": 3}
"""How many parts of a path name a node or a skill, whose files belong together."""
_NO_WRITING = (errno.ENOSPC, errno.EDQUOT, errno.EROFS, errno.EACCES)
_MOST_NAMED = 10


@config
class _LeftOut:
    path: str
    why: str


@config
class _Bundle:
    files: list[BackupFile]
    skipped: list[_LeftOut] | None = None


_SHAPES: dict[str, Any] = {
    "payloads/tags.json": dict[str, list[str]],
    "nodes/.disabled.json": list[str],
}


def restore_backup(
    app: App, bundle: Any, categories: Collection[str] | None = None, *, also: Collection[str] = ()
) -> dict[str, Any]:
    """Returns the paths `written`, those `skipped` with why, and the categories `notAskedFor`.

    A file that came back only in part, or under another name, is in both lists. With no
    `categories`, they are those that need no request. `also` adds more, or "all".
    """
    chosen = _chosen(app, categories, also)
    schema = bundle.get("$schema") if isinstance(bundle, dict) else None
    if schema != BACKUP_SCHEMA:
        is_newer = re.fullmatch(r"threadle/backup@[1-9][0-9]*", str(schema))
        raise Refused(
            f'this is not a backup that threadle reads: "$schema" must be {BACKUP_SCHEMA}'
            + (". It was written by a newer threadle; upgrade this one." if is_newer else "")
        )
    try:
        backup = structure(bundle, _Bundle)
    except Refused as refusal:
        raise Refused(*(f"invalid backup — {why}" for why in refusal.problems)) from None
    with locked(app.home), contextlib.ExitStack() as opened:
        restoring = _Restoring(app, chosen, backup, opened)
        for file in backup.files:
            restoring.take(file)
    return restoring.report()


def _chosen(app: App, categories: Collection[str] | None, also: Collection[str]) -> set[str]:
    known = backup_categories(app)
    usual = [name for name, on_request in known.items() if not on_request]
    chosen = {*(usual if categories is None else categories), *also}
    if unknown := chosen - {"all", *known}:
        raise UsageError(
            f'a backup has no category "{min(unknown)[:100]}". Name {", ".join(known)} or all.'
        )
    return set(known) if "all" in chosen else chosen


class _Restoring:
    def __init__(
        self,
        app: App,
        categories: Collection[str],
        backup: _Bundle,
        opened: contextlib.ExitStack,
    ) -> None:
        self._app = app
        self._categories = categories
        self._opened = opened
        self._graphs = RestoringGraphs(app)
        units = {unit for file in backup.files if (unit := _unit(file.path))}
        self._closed = {u: "is here already" for u in units if os.path.lexists(app.home / u)}
        self._lacks = {each.path: each.why for each in backup.skipped or ()}
        self._written: list[str] = []
        self._skipped: list[dict[str, str]] = []
        self._unasked: set[str] = set()

    def report(self) -> dict[str, Any]:
        lists = {"written": self._written, "skipped": self._skipped}
        return {"ok": True, **lists, "notAskedFor": sorted(self._unasked)}

    def take(self, file: BackupFile) -> None:
        unit = None
        try:
            if (category := _category(self._app, file.path)) not in self._categories:
                self._unasked.add(category)
                raise Refused(f'"{category}" is restored only on request')
            if (unit := _unit(file.path)) in self._closed:
                raise Refused(f"{unit} {self._closed[unit]}")
            self._restore(category, file)
        except Exception as error:  # A plugin's fault costs only its own part.
            if unit and unit not in self._closed:
                self._take_back(unit)
            why = str(getattr(error, "strerror", None) or error)
            is_trouble_here = isinstance(error, ThreadleError) and not isinstance(error, Refused)
            if is_trouble_here or (isinstance(error, OSError) and error.errno in _NO_WRITING):
                raise ThreadleError(
                    f"cannot restore {file.path} into {self._app.home}: {why.rstrip('.')}. Mend "
                    f"that and restore again; {len(self._written)} file(s) are in place."
                ) from None
            self._skip(file.path, why)

    def _skip(self, path: str, why: str) -> None:
        self._skipped.append({"path": path, "why": why})

    def _take_back(self, unit: str) -> None:
        """Half a node would pass for a whole one, and stand in the way of the next restore."""
        why = self._closed[unit] = "could not be restored whole"
        if own := [path for path in self._written if _unit(path) == unit]:
            shutil.rmtree(self._app.home / unit)
        else:
            with contextlib.suppress(OSError, ValueError):
                (self._app.home / unit).rmdir()
        for path in own:
            self._written.remove(path)
            self._skip(path, f"{unit} {why}")

    @functools.cached_property
    def _journal(self) -> JobTransfer:
        self._opened.enter_context(journal := JobTransfer(self._app.home))
        return journal

    def _restore(self, category: str, file: BackupFile) -> None:
        content, written, note = decoded(file), file.path, None
        if category == "graphs":
            written, note = self._graphs.restore(file.path, content)
        elif category in PLACES:
            self._restore_file(category, file, content)
        elif category == JOBS:
            restore_job(self._journal, content, self._graphs.new_ids)
        else:
            note = self._app.registry.all(BackupSection)[category].restore(self._app, content)
        self._written.append(written)
        if note:
            self._skip(file.path, note)
        if lacks := self._lacks.get(file.path):
            self._skip(file.path, f"the backup lacks {lacks}")

    def _restore_file(self, category: str, file: BackupFile, content: bytes) -> None:
        path = self._app.home / file.path
        root = Path(os.path.realpath(self._app.home / PLACES[category]))
        if not Path(os.path.realpath(path)).is_relative_to(root):
            raise Refused("a link there leads out of the config dir")
        if category not in TREES or file.path in _SHAPES:
            content = self._merged_file(file.path, content)
        elif os.path.lexists(path):
            raise Refused(HERE_ALREADY)
        private_folder(path.parent)
        write_atomically(path, content, 0o700 if file.executable else 0o600)

    def _merged_file(self, name: str, content: bytes) -> bytes:
        theirs, path = self._checked(name, parse_json_file(content)), self._app.home / name
        is_settings = name == PLACES["settings"]
        try:
            ours = self._checked(name, parse_json_file(path.read_bytes()))
        except FileNotFoundError:
            ours = None
        except (ValueError, Refused) as error:
            raise Refused(f"the one that is here cannot be used, and stays: {error}") from None
        result = theirs if ours is None else merged(ours, theirs, lists=not is_settings)
        differing = first_few(list(not_taken(theirs, self._checked(name, result))), _MOST_NAMED)
        notes = [f"what is set here stays for {differing}"] if differing else []
        if is_settings:
            result, held = without_grants(self._app, ours or {}, result)
            notes += held
        if len(content := json_bytes(result)) > MAX_STORED_BYTES:
            raise Refused(f"it would be over {MAX_STORED_BYTES >> 20} MiB")
        refusal = result == ours and Refused(notes.pop() if notes else "it has nothing new")
        for note in notes:
            self._skip(name, note)
        if refusal:
            raise refusal
        return content

    def _checked(self, name: str, document: Any) -> Any:
        """Raises `Refused` if whoever reads that file would."""
        if problem := version_problem(document, 1):
            raise Refused(problem)
        if name == PLACES["folders"]:
            folders.check_folders(document)
        elif name == PLACES["settings"]:
            if problems := known_settings_problems(self._app, document):
                raise Refused(*problems)
        elif name in _SHAPES:
            structure(document, _SHAPES[name])
        elif not isinstance(document, dict | list):
            raise Refused("it holds neither an object nor a list")
        return document


def _category(app: App, path: str) -> str:
    parts = path.split("/")
    plain = not re.search(r"[\x00-\x1f\\]", path) and not {"", ".", ".."}.intersection(parts)
    # A folder, or another spelling, in the place of a file that is checked would break its reader.
    plain &= path in _SHAPES or "/".join(parts[:2]).lower() not in _SHAPES
    for category, place in PLACES.items() if plain and len(parts) < 100 else ():
        if parts[0] == place and (len(parts) > 1) == (category in TREES):
            return category
    if plain and len(parts) == 2 and parts[0] in (JOBS, *app.registry.all(BackupSection)):
        return parts[0]
    raise Refused(f"nothing here takes such a file.{app.registry.disabled_hint}")


def _unit(path: str) -> str | None:
    parts = path.split("/")
    depth = _UNIT_DEPTH.get(parts[0])
    return "/".join(parts[:depth]) if depth and len(parts) > depth else None
