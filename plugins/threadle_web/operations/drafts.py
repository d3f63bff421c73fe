"""What an editor asks about a graph that it has not saved yet. Writes nothing."""

from __future__ import annotations

from typing import Any

from threadle import NodeType
from threadle.actions import trust
from threadle.actions.target import Target
from threadle.actions.targets import linked
from threadle.app import App
from threadle.errors import Refused, UsageError
from threadle.graph.frames import frames_around, wires_of
from threadle.graph.links import Refreshed, unused_name
from threadle.graph.model import LINK_KEYS, Document, Graph, graph_from
from threadle.graph.portable import without
from threadle.sdk.layout import layout


def refresh_links(app: App, graph: Graph, directory: str) -> Refreshed:
    """The graph, with the members that its linked frames have now; as it is, if they cannot be
    had."""
    try:
        target = linked(app, Target("saved", str(graph.document.get("id")), graph), directory)
    except Refused as refusal:
        return Refreshed(graph.document, list(refusal.problems))
    # Saved as members, a stranger's nodes would run unconfirmed once their source was deleted.
    if untrusted_code := trust.unconfirmed_imports(app, target):
        why = "an import that you have not confirmed. Open that graph and review it."
        return Refreshed(graph.document, [f"{pull.line}, {why}" for pull in untrusted_code])
    return Refreshed(target.graph.document, list(target.link_warnings))


def arrange_graph(app: App, graph: Graph) -> dict[str, Any]:
    """A position for every node, and a size for every frame."""
    places, sizes = layout(graph, app.registry.all(NodeType))
    return {"places": places, "sizes": sizes}


def ungroup(app: App, graph: Graph, frame: str) -> Document:
    """The graph without the frame. Its wires go to the members that they reached, which keep their
    place."""
    records = {record["id"]: record for record in graph.document["nodes"]}
    if frame not in records:
        raise UsageError(f'there is no node "{frame}"')
    around = frames_around(graph, records)
    was_linked = any(map(records[frame].get("data", {}).get, LINK_KEYS))
    holder = {"subOf": outer} if (outer := records[frame].get("subOf")) else {}

    def released(record: Document) -> Document:
        if was_linked and frame in around[record["id"]]:
            record = without(record, ("originId",))
        return without(record, ("subOf",)) | holder if record.get("subOf") == frame else record

    nodes = [released(record) for record in records.values() if record["id"] != frame]
    return {**graph.document, "nodes": nodes, "edges": _past_frame(app, graph, frame)}


def _past_frame(app: App, graph: Graph, frame: str) -> list[Document]:
    edges: list[Document] = graph.document["edges"]
    numbered = [{**edge, "id": str(index)} for index, edge in enumerate(edges)]
    wires, _ = wires_of(
        graph_from({**graph.document, "edges": numbered}), app.registry.all(NodeType)
    )
    through = {str(n) for n, edge in enumerate(edges) if frame in (edge["source"], edge["target"])}
    taken = {edge["id"] for edge in edges if edge.get("id")}
    result = []
    for index, edge in enumerate(edges):
        if str(index) not in through:
            result.append(edge)
            continue
        taken.discard(edge.get("id"))
        for wire in (wire for wire in wires if wire.id == str(index)):
            name = {"id": unused_name(edge["id"], taken)} if edge.get("id") else {}
            result.append({**edge, **name, "source": wire.source, "target": wire.target})
    return result
