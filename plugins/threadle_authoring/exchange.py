"""Imports and exports graphs."""

from __future__ import annotations

import re
from pathlib import Path
from typing import NamedTuple

from threadle import CatalogEntry, NodeType
from threadle.actions import trust
from threadle.actions.formats import dump_workflow, format_of, located
from threadle.actions.running import plan_for
from threadle.actions.target import Target
from threadle.actions.targets import NoSuchTarget, linked, target_as_written
from threadle.app import App
from threadle.engine.options import RunOptions
from threadle.engine.plan import Plan
from threadle.errors import Refused
from threadle.graph.model import Document, graph_from
from threadle.graph.portable import authored
from threadle.sdk.listing import saved_graphs
from threadle.store.graphs import read_graph_bytes
from threadle_authoring.check import findings
from threadle_authoring.completion import completed
from threadle_authoring.portable import exported


class Imported(NamedTuple):
    id: str
    name: str
    manifest: list[str]
    problems: list[str]
    """Faults of the graph that stop it from running."""
    missing: list[str]
    """What it needs and this machine lacks."""
    warnings: list[str]
    notes: list[str]


class Exported(NamedTuple):
    document: Document
    notices: list[str]
    """What has gone into it from other files, and what its author wrote that has not."""


class ExportedFile(NamedTuple):
    content: bytes
    name: str
    notices: list[str]


def import_graph(
    app: App, source: Path | Document, *, confirmed: bool = False, directory: str = "."
) -> Imported:
    """Save a fresh copy of a file or a document. It will not run until the user confirms it."""
    graph_id = app.graphs.new_id()
    if isinstance(source, dict):
        # A pasted graph has no folder, and must not be lent the project's.
        graph = graph_from(source)
        written = Target("saved", graph.name, graph)
    else:
        written = target_as_written(app, source)
    target = linked(app, written, directory)
    plan = _well_formed(app, target, directory)
    # Once its text is in the copy, nothing would show where that came from.
    if not confirmed and (hidden := [p.line for p in target.pulls if p.private and p.file]):
        raise Refused(f"{hidden[0]}, a hidden file. Pass --accept-imported if that is meant.")
    document = authored(target.graph, app.registry.all(NodeType))
    app.graphs.save(graph_id, {**document, "origin": "imported"})
    if confirmed:
        trust.confirm(app, target.graph)
    found = findings(app, written.graph, target, plan)
    levels = ("error", "missing", "warning", "note")
    lists = ([each.message for each in found if each.level == level] for level in levels)
    return Imported(graph_id, target.graph.name, trust.manifest(plan), *lists)


def export_file(
    app: App, name: str | Target, directory: str, suffix: str, *, named: str | None = None
) -> ExportedFile:
    """`export_graph`, as the content of a file with that suffix. `named` renames the graph."""
    written = name if isinstance(name, Target) else named_target(app, name, directory)
    form = format_of(app, path := Path(f"graph{suffix}"))
    document, notices = export_graph(app, written, directory, complete=form is None)
    document["name"] = named or document["name"]
    entry = app.registry.all(CatalogEntry).get(written.ref) if written.kind == "bundled" else None
    origin = entry.path if entry else written.file
    # From a file of the same format, the comments come along.
    is_alike = form and origin and format_of(app, origin) is form
    previous = read_graph_bytes(origin) if origin and is_alike and not notices else None
    return ExportedFile(dump_workflow(app, path, document, previous), document["name"], notices)


def export_graph(
    app: App, name: str | Target, directory: str = ".", *, complete: bool = True
) -> Exported:
    """One file that needs no other. With `complete`, it has every field that JSON requires."""
    written = name if isinstance(name, Target) else named_target(app, name, directory)
    target, types = linked(app, written, directory), app.registry.all(NodeType)
    _well_formed(app, target, directory)
    holders = {node.sub_of for node in target.graph.nodes}
    for node in target.graph.nodes:
        if node.data.get("graphId") and node.id not in holders and not node.muted:
            raise Refused(
                f"{node.label} is a linked frame with no members; fill, mute or remove it"
            )
    document = exported(target.graph, types)
    document = completed(graph_from(document), types) if complete else document
    # A file that has a name is found again by it. A plugin's `path` may be no file's at all.
    cleared = [
        f'{node.label}: data.path "{node.data["path"]}" is left out, as a path of this machine'
        for node, record in zip(target.graph.nodes, document["nodes"], strict=True)
        if node.data.get("path") and not (record["data"]["path"] or node.data.get("name"))
    ]
    return Exported(document, [*target.link_warnings, *target.notices, *cleared])


def named_target(app: App, name: str, directory: str) -> Target:
    """A target as it is written, or else the saved graph with that name."""
    try:
        return target_as_written(app, name, directory)
    except NoSuchTarget:
        named = [row["id"] for row in saved_graphs(app)[0] if row["name"] == name]
        if len(named) > 1:
            raise Refused(
                f'several graphs are named "{name}". Give an id: {", ".join(named)}'
            ) from None
        if not named:
            raise
        return Target("saved", named[0], app.graphs.load(named[0]))


def file_name(graph_name: str) -> str:
    return re.sub(r"[\W_]+", "-", graph_name.lower())[:60].strip("-") or "workflow"


def _well_formed(app: App, target: Target, directory: str) -> Plan:
    plan = plan_for(app, target, RunOptions(directory=directory), lambda node: True)
    if plan.malformed and target.graph.source:
        raise Refused(*located(target.graph.source, plan.malformed))
    if plan.malformed:
        raise Refused(*(f"invalid graph JSON — {target.ref}: {why}" for why in plan.malformed))
    return plan
