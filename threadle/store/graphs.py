"""Saved graphs and their earlier versions."""

from __future__ import annotations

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

    def save(self, graph_id: str, document: Document) -> None:
        """Write the graph, keeping the file that it replaces as a version."""
        with locked(self.folder):
            created = now = now_ms()
            if self.has(graph_id):
                created = self.load(graph_id).document.get("createdAt", now)
                self._keep_version(graph_id)
            head = {"id": graph_id, "schemaVersion": SAVED_VERSION}
            times = {"createdAt": created, "updatedAt": now}
            write_atomically(self.path(graph_id), json_bytes(head | document | head | times))

    def amend(self, graph_id: str, change: Callable[[Graph], None]) -> None:
        """Let `change` alter the document as it now stands. That makes no version."""
        with locked(self.folder):
            if self.has(graph_id):
                change(graph := self.load(graph_id))
                write_atomically(self.path(graph_id), json_bytes(graph.document))

    def versions(self, graph_id: str) -> list[Path]:
        """Oldest first."""
        return sorted((self.folder / "versions" / graph_id).glob("*.json"))

    def _keep_version(self, graph_id: str) -> None:
        folder = private_folder(self.folder / "versions" / graph_id)
        while True:
            stamp = datetime.now(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")
            if not (version := folder / f"{stamp.replace(':', '-')}.json").exists():
                break
        write_atomically(version, self.path(graph_id).read_bytes())
        for old in self.versions(graph_id)[:-VERSIONS_KEPT]:
            old.unlink()
