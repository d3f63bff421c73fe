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
from threadle.store.files import json_bytes, locked, private_folder, read_at_most, write_atomically

MAX_FILE_BYTES = 512 << 20
VERSIONS_KEPT = 30


def read_graph(path: Path) -> Graph:
    return parse_graph(read_graph_bytes(path), str(path))


def read_graph_bytes(path: Path) -> bytes:
    try:
        return read_at_most(path, MAX_FILE_BYTES)
    except OSError as error:
        raise Refused(f"cannot read {path}: {error.strerror}") from None
    except ValueError as error:
        raise Refused(f"{path} {error}, too large for a graph") from None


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
            try:
                created = self.load(graph_id).document.get("createdAt", now)
            except Refused:
                # What could not be read may be all that there is of it, so no save pushes it out.
                self._keep_damaged(graph_id)
            if keep_version:
                self._keep_version(graph_id)
        head = {"id": graph_id, "schemaVersion": SAVED_VERSION}
        times = {"createdAt": created, "updatedAt": now}
        self.put(graph_id, head | document | head | times)

    def put(self, graph_id: str, document: Document) -> None:
        """The document as it is, times and all. Only for one who holds the lock."""
        if len(content := json_bytes(document)) > MAX_FILE_BYTES:
            raise Refused(f"the graph would be over {MAX_FILE_BYTES >> 20} MiB, so it is not saved")
        write_atomically(self.path(graph_id), content)

    def delete(self, graph_id: str) -> bool:
        """Delete a graph. Its last state becomes a version. False if there is no such graph."""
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
                self.put(graph_id, graph.document)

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

    def misnamed(self) -> list[Path]:
        """JSON files in the folder whose name is no id, such as `plan copy.json`."""
        return sorted(p for p in self.folder.glob("[!.]*.json") if not re.fullmatch(NAME, p.stem))

    def _keep_damaged(self, graph_id: str) -> None:
        _keep(self.versions_folder(graph_id) / "damaged", self.path(graph_id).read_bytes())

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
