"""Finds the graph that a user means."""

from __future__ import annotations

import json
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal, NamedTuple

from threadle.app import App
from threadle.errors import Refused
from threadle.graph.model import Graph, parse_graph
from threadle.store.graphs import read_graph
from threadle.structuring import suggest

TargetKind = Literal["bundled", "file", "example", "saved", "inline"]
TargetName = str | os.PathLike[str] | Mapping[str, Any]


class Target(NamedTuple):
    kind: TargetKind
    ref: str
    """A bundled graph's id, a path, a saved graph's id, or an inline graph's name."""
    graph: Graph

    @property
    def file(self) -> Path | None:
        return Path(self.ref) if self.kind in ("file", "example") else None


def find_target(app: App, name: TargetName) -> Target:
    """A recipe or template, a file, a file under `./examples`, or a saved graph: first match."""
    if isinstance(name, Mapping):
        graph = parse_graph(json.dumps(dict(name)), "the given graph")
        return Target("inline", graph.name, graph)
    if not isinstance(name, str):
        return _file("file", Path(name))
    if entry := app.registry.catalog.get(name):
        return Target("bundled", name, read_graph(entry.path))
    if _is_file(Path(name)):
        return _file("file", Path(name))
    for folder in ("examples/recipes", "examples/workflows"):
        for path in (Path(folder, name), Path(folder, f"{name}.json")):
            if _is_file(path):
                return _file("example", path)
    if app.graphs.has(name):
        return Target("saved", name, app.graphs.load(name))
    nearby = [str(path) for path in Path(name).parent.glob("*.json")] if len(name) < 200 else []
    raise Refused(
        f'nothing to run for "{name}"{suggest(name, [*app.registry.catalog, *nearby])} Give a '
        "graph file, or an id from `threadle recipes`, `threadle templates` or `threadle graphs`."
    )


def _is_file(path: Path) -> bool:
    # A pipe counts, as from `<(…)`. Unlike Path's own tests, these take any name without raising.
    return os.path.exists(path) and not os.path.isdir(path)  # noqa: PTH110, PTH112


def _file(kind: TargetKind, path: Path) -> Target:
    return Target(kind, str(path.resolve()), read_graph(path))
