"""Puts a backup's graphs and their versions beside those that are here. All count as imports."""

from __future__ import annotations

import contextlib
import hashlib
import os
import re

from threadle import NodeType
from threadle.app import App
from threadle.errors import Refused
from threadle.graph.model import NAME, SAVED_VERSION, Document, Graph, parse_graph
from threadle.graph.portable import graph_digest, without
from threadle.store.files import json_bytes, private_folder, write_atomically
from threadle.store.graphs import VERSIONS_KEPT, now_ms
from threadle_backup.format import HERE_ALREADY

_GRAPH = re.compile(rf"graphs/({NAME})\.json")
_VERSION = re.compile(rf"graphs/versions/({NAME})/(?:(conflicts|damaged)/)?([0-9TZ.-]+\.json)")


class RestoringGraphs:
    def __init__(self, app: App) -> None:
        self._app = app
        self.new_ids: dict[str, str] = {}
        """What the backup's graphs are called here. Their versions and jobs follow them."""

    def restore(self, path: str, content: bytes) -> tuple[str, str | None]:
        """Returns where it went, and what the user should know. Raises `Refused` to skip it."""
        if named := _GRAPH.fullmatch(path):
            with self._app.graphs.lock():
                return self._graph(named[1], parse_graph(content, path))
        if named := _VERSION.fullmatch(path):
            with self._app.graphs.lock():
                return self._version(named[1], named[2] or "", named[3], content), None
        raise Refused("it is not a graph's file")

    def _graph(self, own_id: str, graph: Graph) -> tuple[str, str | None]:
        store, wanted = self._app.graphs, self._content(graph)
        # Beside another graph with its id, it gets an id that is the same at every restore.
        other_id = hashlib.sha256(f"{own_id}{wanted}".encode()).hexdigest()[:8]
        for graph_id in (own_id, other_id):
            self.new_ids[own_id] = graph_id
            if not os.path.lexists(store.path(graph_id)):
                break
            if self._content_of(graph_id) == wanted:
                raise Refused(HERE_ALREADY)
        else:
            raise Refused(f"it was restored before as {other_id}, which has changed since")
        store.put(graph_id, _as_import(graph_id, graph))
        renamed = (
            f"another graph has this id, so it is now {other_id}. Links, folders and triggers "
            "that name the old id mean that other graph."
        )
        return f"graphs/{graph_id}.json", None if graph_id == own_id else renamed

    def _version(self, own_id: str, kind: str, name: str, content: bytes) -> str:
        graph_id = self.new_ids.get(own_id, own_id)
        path = self._app.graphs.versions_folder(graph_id) / kind / name
        if os.path.lexists(path):
            raise Refused(HERE_ALREADY)
        # The next save would drop the oldest, which may be the user's own.
        if len(list(path.parent.glob("*.json"))) >= VERSIONS_KEPT:
            raise Refused(f"the graph has {VERSIONS_KEPT} versions here, and keeps no more")
        if kind != "damaged":
            content = json_bytes(_as_import(graph_id, parse_graph(content, name)))
        private_folder(path.parent)
        write_atomically(path, content)
        return path.relative_to(self._app.home).as_posix()

    def _content_of(self, graph_id: str) -> str | None:
        with contextlib.suppress(Refused):
            return self._content(self._app.graphs.load(graph_id))
        return None

    def _content(self, graph: Graph) -> str:
        return graph_digest(graph, self._app.registry.all(NodeType))


def _as_import(graph_id: str, graph: Graph) -> Document:
    head = {"id": graph_id, "schemaVersion": SAVED_VERSION}
    times = dict.fromkeys(("createdAt", "updatedAt"), now_ms())
    kept = without(graph.document, ("confirmedAt", "copyOf"))
    return head | times | kept | head | {"origin": "imported"}
