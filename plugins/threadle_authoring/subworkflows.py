"""Save some nodes as a sub-workflow, and use one in another graph."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from threadle import NodeType
from threadle.actions.formats import dump_workflow, format_of, read_workflow
from threadle.actions.target import Target
from threadle.actions.targets import linked
from threadle.app import App
from threadle.errors import Refused, UsageError
from threadle.graph.frames import frames_around
from threadle.graph.links import unused_name
from threadle.graph.model import Document, Graph, graph_from
from threadle.store.files import create_file, locked, write_atomically
from threadle.structuring import suggest
from threadle_authoring.exchange import file_name, named_target
from threadle_authoring.extraction import extract


class Linked(NamedTuple):
    frame: str
    """The id of the new frame."""
    source: str
    """The sub-workflow's id, or its path."""


def save_subworkflow(
    app: App, graph: str | Target, nodes: Sequence[str], name: str, directory: str = "."
) -> Linked:
    """Make a sub-workflow of the nodes. From a saved graph it becomes a saved graph; from a file, a
    file beside that."""
    if not name.strip():
        raise UsageError("the sub-workflow needs a name")
    with _editing(app, graph, directory) as target:

        def follow_links(written: Graph) -> Graph:
            return linked(app, target._replace(graph=written), directory).graph

        frame = _new_frame(app, target.graph, name)
        types = app.registry.all(NodeType)
        parent, child, members = extract(target.graph, nodes, frame, types, follow_links)
        if target.file:
            suffix = target.file.suffix if format_of(app, target.file) else ".json"
            source = str(path := target.file.with_name(file_name(name) + suffix))
            create_file(path, dump_workflow(app, path, child))
            frame["data"]["graphFile"] = path.name
            outputs = {kind.id for kind in types.values() if kind.is_output}
            if not any(n.type in outputs for n in target.graph.nodes if n.id in members):
                parent = _without_members(parent, members)
        else:
            source = frame["data"]["graphId"] = app.graphs.new_id()
            # A stranger's nodes do not become the user's own by moving.
            if target.graph.document.get("origin") == "imported":
                child["origin"] = "imported"
            del child["$schema"]
            app.graphs.write(source, child)
        _write(app, target, parent)
    return Linked(frame["id"], source)


def use_subworkflow(
    app: App,
    graph: str | Target,
    subworkflow: str,
    *,
    fed_by: Sequence[str] = (),
    feeds: Sequence[str] = (),
    directory: str = ".",
) -> Linked:
    """Add a frame that is linked to `subworkflow`, with wires from and to these nodes."""
    source = named_target(app, subworkflow, directory)
    with _editing(app, graph, directory) as target:
        known = [node.id for node in target.graph.nodes]
        for node in {*fed_by, *feeds}.difference(known):
            raise UsageError(f'there is no node "{node}"{suggest(node, known)}')
        frame = _new_frame(app, target.graph, source.graph.name)
        frame["data"] |= _link(target, source)
        if placed := [node.position for node in target.graph.nodes if node.position]:
            frame["position"] = {"x": 0, "y": max(at.y for at in placed) + 240}
        written = target.graph.document
        edges = _through(frame["id"], written.get("edges", []), fed_by, feeds)
        document = _plus(written, {"nodes": [frame]}) | {"edges": edges}
        whole = linked(app, target._replace(graph=graph_from(document)), directory)
        # Members stand in for a saved source that has gone. An import's would do so unconfirmed.
        if not source.file and not any(pull.imported for pull in whole.pulls):
            document = _with_members(document, whole.graph, frame["id"])
        _write(app, target, document)
    return Linked(frame["id"], source.ref)


@contextlib.contextmanager
def _editing(app: App, graph: str | Target, directory: str) -> Iterator[Target]:
    """The graph as it is written, under its lock."""
    target = graph if isinstance(graph, Target) else named_target(app, graph, directory)
    if target.kind == "saved":
        with app.graphs.lock():
            yield target._replace(graph=app.graphs.load(target.ref))
    elif target.file and target.file.is_file():
        with locked(target.file.parent):
            yield target._replace(graph=read_workflow(app, target.file, target.entry))
    else:
        raise Refused(f'"{target.ref}" cannot be changed. Copy it with `threadle new NAME --from`.')


def _write(app: App, target: Target, document: Document) -> None:
    if target.file:
        content = dump_workflow(app, target.file, document, target.file.read_bytes())
        write_atomically(target.file, content, target.file.stat().st_mode & 0o777)
    else:
        app.graphs.write(target.ref, document)


def _new_frame(app: App, graph: Graph, label: str) -> dict[str, Any]:
    kind = next((kind.id for kind in app.registry.all(NodeType).values() if kind.is_frame), None)
    if kind is None:
        raise Refused("no plugin has a node type for frames. See `threadle plugins`.")
    frame_id = unused_name(file_name(label), {node.id for node in graph.nodes})
    return {"id": frame_id, "type": kind, "data": {"type": kind, "label": label}}


def _link(target: Target, source: Target) -> dict[str, str]:
    if source.kind == "saved":
        return {"graphId": source.ref}
    if source.file and target.file:
        return {"graphFile": os.path.relpath(source.file, target.file.parent)}
    fix = "threadle import FILE" if source.file else f"threadle new NAME --from {source.ref}"
    raise Refused(
        f'"{target.graph.name}" cannot link to {source.ref}: a saved graph links to saved graphs, '
        f"and a file to those and to files. Make a copy with `{fix}`."
    )


def _through(
    frame: str, edges: list[Document], fed_by: Sequence[str], feeds: Sequence[str]
) -> list[Document]:
    """The edges, with the frame's wires. It goes into a wire between its two sides, whose ports
    stay.

    Left beside the frame, that wire would reach an output first and hide the frame's result.
    """
    taken = {edge["id"] for edge in edges if edge.get("id")}
    wires: list[Document] = []
    added: list[Document] = []

    def add(wire: Document) -> None:
        if wire not in added:
            added.append(wire)
            name = unused_name(f"{wire['source']}-to-{wire['target']}", taken)
            wires.append({"id": name, **wire})

    for edge in edges:
        if edge["source"] in fed_by and edge["target"] in feeds:
            leaving = {key: edge[key] for key in ("sourceHandle", "data") if edge.get(key)}
            arriving = {key: edge[key] for key in ("targetHandle",) if edge.get(key)}
            add({"source": edge["source"], "target": frame, **leaving})
            add({"source": frame, "target": edge["target"], **arriving})
        else:
            wires.append(edge)
    wired = {(wire["source"], wire["target"]) for wire in added}
    for source, target in [*((n, frame) for n in fed_by), *((frame, n) for n in feeds)]:
        if (source, target) not in wired:
            add({"source": source, "target": target})
    return wires


def _plus(document: Document, more: dict[str, list[Any]]) -> Document:
    return document | {key: [*document.get(key, ()), *new] for key, new in more.items() if new}


def _with_members(document: Document, whole: Graph, frame: str) -> Document:
    inside = frames_around(whole, {node.id for node in whole.nodes})
    members = {node for node, frames in inside.items() if frame in frames}
    declared = {param["name"] for param in document.get("params", ())}
    filled = whole.document
    return _plus(
        document,
        {
            "nodes": [record for record in filled["nodes"] if record["id"] in members],
            "edges": [record for record in filled["edges"] if record["source"] in members],
            "params": [p for p in filled.get("params", ()) if p["name"] not in declared],
        },
    )


def _without_members(document: Document, members: set[str]) -> Document:
    """A second copy in a file would only go stale; but a wire to a member needs it there."""
    edges = [e for e in document["edges"] if not {e["source"], e["target"]} <= members]
    if any(edge["source"] in members or edge["target"] in members for edge in edges):
        return document
    nodes = [record for record in document["nodes"] if record["id"] not in members]
    return {**document, "nodes": nodes, "edges": edges}
