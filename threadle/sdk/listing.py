"""Lists the saved graphs, and a project's workflows."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from threadle.actions.extensions import CatalogEntry
from threadle.actions.targets import project_target, project_workflows
from threadle.app import App
from threadle.errors import Refused
from threadle.graph.model import Graph
from threadle.store.graphs import read_graph

Rows = list[dict[str, Any]]


def saved_graphs(
    app: App, more: Callable[[str, Graph], dict[str, Any]] = lambda graph_id, graph: {}
) -> tuple[Rows, list[str]]:
    """Newest first, and the files that cannot be read."""

    def times(path: Path, graph: Graph) -> dict[str, Any]:
        found = {key: graph.document.get(key) for key in ("createdAt", "updatedAt")}
        found = {key: time if isinstance(time, int | float) else 0 for key, time in found.items()}
        return found | more(path.stem, graph)

    files = {each: app.graphs.path(each) for each in app.graphs.ids()}
    rows, problems = _listing(files, lambda graph_id, path: read_graph(path), times)
    problems += [
        f"{path} is passed over: rename it with only letters, digits, _ and -, or import it"
        for path in app.graphs.misnamed()
    ]
    return sorted(rows, key=lambda row: row["updatedAt"], reverse=True), problems


def project_graphs(app: App, directory: str) -> tuple[Rows, list[str]]:
    """The workflows in `.threadle/workflows`. One whose name means another graph goes by its
    path."""

    def facts(path: Path, graph: Graph) -> dict[str, Any]:
        changed = path.stat().st_mtime_ns // 1_000_000
        return {"createdAt": changed, "updatedAt": changed, "file": str(path)}

    files = {
        str(path) if name in app.registry.all(CatalogEntry) or app.graphs.has(name) else name: path
        for name, path in project_workflows(app, directory).items()
    }
    return _listing(files, lambda name, path: project_target(app, name, path).graph, facts)


def _listing(
    files: Mapping[str, Path],
    read: Callable[[str, Path], Graph],
    more: Callable[[Path, Graph], dict[str, Any]],
) -> tuple[Rows, list[str]]:
    rows, problems = [], []
    for graph_id, path in files.items():
        try:
            graph = read(graph_id, path)
        except Refused as refusal:
            problems.append(refusal.problems[0])
            continue
        counts = {"nodeCount": len(graph.nodes), "edgeCount": len(graph.edges)}
        rows.append(
            {"id": graph_id, "name": graph.name, "kind": graph.kind, **counts, **more(path, graph)}
        )
    return rows, problems
