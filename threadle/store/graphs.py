"""Saved graphs and their earlier versions."""

from __future__ import annotations

import contextlib
import os
import re
import time
from collections.abc import Callable
from datetime import UTC, datetime
from pathlib import Path

from threadle.errors import Refused
from threadle.graph.model import NAME, SAVED_VERSION, Document, Graph, parse_graph
from threadle.store.files import json_bytes, locked, private_folder, write_atomically

MAX_FILE_BYTES = 512 << 20
VERSIONS_KEPT = 30


def read_graph(path: Path) -> Graph:
    try:
        if path.stat().st_size > MAX_FILE_BYTES:
            raise Refused(f"{path} is over {MAX_FILE_BYTES >> 20} MiB, too large for a graph")
        return parse_graph(path.read_bytes(), str(path))
    except OSError as error:
        raise Refused(f"cannot read {path}: {error.strerror}") from None


def now_ms() -> int:
    return time.time_ns() // 1_000_000


class GraphStore:
    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def path(self, graph_id: str) -> Path:
        return self.folder / f"{graph_id}.json"

    def ids(self) -> list[str]:
        return sorted(path.stem for path in self.folder.glob("*.json") if self.has(path.stem))

    def has(self, graph_id: str) -> bool:
        return bool(re.fullmatch(NAME, graph_id)) and self.path(graph_id).is_file()

    def load(self, graph_id: str) -> Graph:
        return read_graph(self.path(graph_id))

    def new_id(self) -> str:
        while self.has(graph_id := os.urandom(4).hex()):
            pass
        return graph_id

    def lock(self) -> contextlib.AbstractContextManager[object]:
        return locked(self.folder)

    def save(self, graph_id: str, document: Document) -> None:
        """Write the graph, keeping the file that it replaces as a version."""
        with self.lock():
            self.write(graph_id, document)

    def write(self, graph_id: str, document: Document, *, keep_version: bool = True) -> None:
        """`save`, for one who holds the lock."""
        created = now = now_ms()
        if self.has(graph_id):
            with contextlib.suppress(Refused):
                created = self.load(graph_id).document.get("createdAt", now)
            if keep_version:
                self._keep_version(graph_id)
        head = {"id": graph_id, "schemaVersion": SAVED_VERSION}
        times = {"createdAt": created, "updatedAt": now}
        write_atomically(self.path(graph_id), json_bytes(head | document | head | times))

    def delete(self, graph_id: str) -> bool:
        """Its last state becomes a version. False if there is no such graph."""
        with self.lock():
            if found := self.has(graph_id):
                self._keep_version(graph_id)
                self.path(graph_id).unlink()
        return found

    def amend(self, graph_id: str, change: Callable[[Graph], None]) -> None:
        """Let `change` alter the document as it now stands. That makes no version."""
        with self.lock():
            if self.has(graph_id):
                change(graph := self.load(graph_id))
                write_atomically(self.path(graph_id), json_bytes(graph.document))

    def versions_folder(self, graph_id: str) -> Path:
        return self.folder / "versions" / graph_id

    def versions(self, graph_id: str) -> list[Path]:
        """Oldest first."""
        return _stamped(self.versions_folder(graph_id)) if re.fullmatch(NAME, graph_id) else []

    def conflicts(self, graph_id: str) -> list[Path]:
        """Saves that came too late. They are kept apart, so that they push no version out."""
        folder = self.versions_folder(graph_id) / "conflicts"
        return _stamped(folder) if re.fullmatch(NAME, graph_id) else []

    def keep_conflict(self, graph_id: str, document: Document) -> Path:
        return _keep(self.versions_folder(graph_id) / "conflicts", json_bytes(document))

    def _keep_version(self, graph_id: str) -> None:
        _keep(self.versions_folder(graph_id), self.path(graph_id).read_bytes())


def _stamped(folder: Path) -> list[Path]:
    return sorted(folder.glob("*.json"))


def _keep(folder: Path, content: bytes) -> Path:
    while True:
        stamp = datetime.now(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")
        if not (version := private_folder(folder) / f"{stamp.replace(':', '-')}.json").exists():
            break
    write_atomically(version, content)
    for old in _stamped(folder)[:-VERSIONS_KEPT]:
        old.unlink()
    return version
