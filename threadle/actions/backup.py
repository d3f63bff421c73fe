"""The user's own part of the config dir, as one JSON document."""

from __future__ import annotations

import base64
import os
import stat
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Literal, get_args

from threadle.actions import folders
from threadle.app import App
from threadle.store.graphs import now_ms
from threadle.structuring import config

BACKUP_SCHEMA = "threadle/backup@1"
MAX_FILE_BYTES = 64 << 20

BackupCategory = Literal[
    "graphs", "payloads", "folders", "favorites", "nodes", "skills", "settings", "triggers"
]
CATEGORIES: tuple[BackupCategory, ...] = get_args(BackupCategory)
RESTORED_BY_DEFAULT: tuple[BackupCategory, ...] = CATEGORIES[:4]
"""The others hold code, or steer what runs, so they are restored only on request."""
TREES = ("graphs", "payloads", "nodes", "skills")
PLACES: dict[BackupCategory, str] = {
    name: name if name in TREES else folders.FILE if name == "folders" else f"{name}.json"
    for name in CATEGORIES
}
_REMADE = (".git", ".venv", "__pycache__", "node_modules")


@config
class BackupFile:
    path: str
    content: str
    encoding: Literal["utf8", "base64"] = "utf8"
    executable: bool = False


def make_backup(app: App) -> dict[str, Any]:
    """`skipped` lists what was left out. Versions, runs, confirmations and the token never go."""
    files, skipped = [], []
    for path, why in _candidates(app):
        name = path.relative_to(app.home).as_posix()
        try:
            if not why and path.stat().st_size > MAX_FILE_BYTES:
                why = f"it is over {MAX_FILE_BYTES >> 20} MiB"
            if not why:
                files.append({"path": name, **_encoded(path)})
        except OSError as error:
            why = error.strerror
        if why:
            skipped.append({"path": name, "why": why})
    return {"$schema": BACKUP_SCHEMA, "exportedAt": now_ms(), "files": files, "skipped": skipped}


def _candidates(app: App) -> Iterator[tuple[Path, str | None]]:
    """Each file, and why it cannot go, if so."""
    for category, place in PLACES.items():
        if category == "graphs":
            yield from ((app.graphs.path(graph_id), None) for graph_id in app.graphs.ids())
        elif (path := app.home / place).is_dir():
            yield from _walk(path)
        elif path.is_file():
            yield path, None


def _walk(folder: Path) -> Iterator[tuple[Path, str | None]]:
    if not os.access(folder, os.R_OK | os.X_OK):
        yield folder, "it cannot be read"
        return
    for path in sorted(folder.iterdir()):
        mode = path.lstat().st_mode
        if path.name in _REMADE:
            if path.name != "__pycache__":
                yield path, "it can be made again"
        elif stat.S_ISDIR(mode):
            yield from _walk(path)
        else:
            yield path, None if stat.S_ISREG(mode) else "it is a link or a special file"


def _encoded(path: Path) -> dict[str, Any]:
    content = path.read_bytes()
    mode = {"executable": True} if path.stat().st_mode & stat.S_IXUSR else {}
    try:
        return {"encoding": "utf8", "content": content.decode(), **mode}
    except UnicodeDecodeError:
        return {"encoding": "base64", "content": base64.b64encode(content).decode(), **mode}
