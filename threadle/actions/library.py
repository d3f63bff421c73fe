"""List, import and export saved graphs."""

from __future__ import annotations

from pathlib import Path
from typing import Any, NamedTuple

from threadle.actions import trust
from threadle.actions.running import plan_for
from threadle.actions.targets import Target, find_target
from threadle.app import App
from threadle.engine.options import RunOptions
from threadle.errors import Refused
from threadle.graph.model import Document
from threadle.graph.portable import authored, exported
from threadle.store.graphs import read_graph


class Imported(NamedTuple):
    id: str
    name: str
    manifest: list[str]
    problems: list[str]
    """What would stop it from running here, as things stand."""


def saved_graphs(app: App) -> tuple[list[dict[str, Any]], list[str]]:
    """Newest first, and the files that cannot be read."""
    found: list[dict[str, Any]] = []
    problems = []
    for graph_id in app.graphs.ids():
        try:
            graph = app.graphs.load(graph_id)
        except Refused as refusal:
            problems.append(refusal.problems[0])
            continue
        times = {key: graph.document.get(key) for key in ("createdAt", "updatedAt")}
        found.append(
            {"id": graph_id, "name": graph.name, "kind": graph.kind}
            | {"nodeCount": len(graph.nodes), "edgeCount": len(graph.edges)}
            | {key: time if isinstance(time, int | float) else 0 for key, time in times.items()}
        )
    return sorted(found, key=lambda row: row["updatedAt"], reverse=True), problems


def import_graph(app: App, path: Path, *, confirmed: bool = False) -> Imported:
    """Save a fresh copy, which will not run until the user has confirmed it."""
    graph = read_graph(path)
    graph_id = app.graphs.new_id()
    plan = plan_for(app, Target("saved", graph_id, graph), RunOptions(), lambda node: True)
    if malformed := plan.malformed:
        raise Refused(*(f"invalid graph JSON — {path}: {problem}" for problem in malformed))
    app.graphs.save(graph_id, {**authored(graph, app.registry.node_types), "origin": "imported"})
    if confirmed:
        trust.confirm(app, graph)
    return Imported(graph_id, graph.name, trust.manifest(plan), plan.problems)


def export_graph(app: App, name: str) -> Document:
    """The portable form of a target, or of the saved graph with that name."""
    try:
        target = find_target(app, name)
    except Refused:
        named = [row["id"] for row in saved_graphs(app)[0] if row["name"] == name]
        if len(named) > 1:
            raise Refused(
                f'several graphs are named "{name}". Give an id: {", ".join(named)}'
            ) from None
        if not named:
            raise
        target = Target("saved", named[0], app.graphs.load(named[0]))
    return exported(target.graph, app.registry.node_types)
