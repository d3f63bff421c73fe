"""Makes a sub-workflow of some of a graph's nodes."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Collection, Mapping
from typing import Any, NamedTuple

from threadle.errors import Refused, UsageError
from threadle.graph.frames import frames_around, wires_of
from threadle.graph.links import corner
from threadle.graph.model import LINK_KEYS, SCHEMA, Document, Graph, graph_from
from threadle.graph.node_type import NodeType
from threadle.graph.params import names_in
from threadle.graph.portable import authored, without
from threadle.structuring import suggest

Record = dict[str, Any]


class Extraction(NamedTuple):
    parent: Document
    """The frame in it is not linked yet."""
    child: Document
    members: set[str]


def extract(
    graph: Graph,
    selected: Collection[str],
    frame: Record,
    node_types: Mapping[str, NodeType],
    follow_links: Callable[[Graph], Graph],
) -> Extraction:
    """Put `frame` round the selected nodes. Every node gets the inputs that it got before."""
    inside, holder = _members(graph, selected)
    records = authored(graph, node_types)["nodes"]
    chosen = [record for record in records if record["id"] in inside]
    frame = frame | ({"subOf": holder} if holder else {})
    if at := corner(chosen):
        frame["position"] = at
    nodes = []
    for record in graph.document["nodes"]:
        if record["id"] == chosen[0]["id"]:
            nodes.append(frame)
        if record["id"] in inside:
            within = record["subOf"] if record.get("subOf") in inside else frame["id"]
            record = {**record, "subOf": within, "originId": record["id"]}
        nodes.append(record)

    def inputs(document: Document) -> Mapping[str, list[object]]:
        found: dict[str, list[object]] = defaultdict(list)
        for edge in wires_of(follow_links(graph_from(document)), node_types)[0]:
            found[edge.target].append((edge.source, edge.source_port, edge.target_port))
        return found

    parent, before = {**graph.document, "nodes": nodes}, inputs(graph.document)
    # A wire on the frame follows later edits of the sub-workflow, so prefer it where it is equal.
    for end in ("source", "target"):
        candidate = {**parent, "edges": _onto_frame(parent["edges"], end, inside, frame["id"])}
        if inputs(candidate) == before:
            parent = candidate

    child = {
        "$schema": SCHEMA,
        "name": frame["data"]["label"],
        "kind": "subgraph",
        "nodes": [
            without(record, ("status",) if record.get("subOf") in inside else ("status", "subOf"))
            for record in chosen
        ],
        "edges": [e for e in graph.document["edges"] if {e["source"], e["target"]} <= inside],
    }
    whole = follow_links(graph_from(child))
    used = {name for node in whole.nodes for name in names_in(node.data)}
    if params := [param for param in graph.document.get("params", ()) if param["name"] in used]:
        child["params"] = params
    return Extraction(parent, child, inside)


def _members(graph: Graph, selected: Collection[str]) -> tuple[set[str], str | None]:
    """The selection with what its frames hold, and the frame that all of it is in."""
    nodes, chosen = {node.id: node for node in graph.nodes}, set(selected)
    if not chosen:
        raise UsageError("name at least one node to save")
    for name in selected:
        if name not in nodes:
            raise UsageError(f'there is no node "{name}"{suggest(name, nodes)}')
    around = frames_around(graph, nodes)
    outermost = [name for name in selected if chosen.isdisjoint(around[name])]
    if len({nodes[name].sub_of for name in outermost}) > 1:
        raise Refused("these nodes are in different frames. Select whole frames, or within one.")
    for frame in around[outermost[0]]:
        if any(map(nodes[frame].data.get, LINK_KEYS)):
            raise Refused(
                f"{nodes[outermost[0]].label} belongs to the sub-workflow of {nodes[frame].label}. "
                "Select it there."
            )
    inside = {name for name in nodes if not chosen.isdisjoint([name, *around[name]])}
    return inside, nodes[outermost[0]].sub_of


def _onto_frame(edges: list[Record], end: str, inside: set[str], frame: str) -> list[Record]:
    """The edges, with that end of each wire that crosses the frame moved to the frame, and no wire
    twice."""
    other = "target" if end == "source" else "source"
    moved, seen = [], set()
    for edge in edges:
        if edge[end] in inside and edge[other] not in inside:
            wire = (edge[other], edge.get("sourceHandle"), edge.get("targetHandle"))
            if wire in seen:
                continue
            seen.add(wire)
            edge = {**edge, end: frame}
        moved.append(edge)
    return moved
