"""Which wires make sense, as plain data that a canvas can enforce while the user drags."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, NamedTuple

from threadle.graph.model import ERROR, REENTER, Edge, Graph
from threadle.graph.node_type import NodeType
from threadle.graph.value_types import FITS


class Breach(NamedTuple):
    node: str
    edge: Edge | None
    message: str
    is_harmless: bool = False
    """A run handles it well; only a canvas would not draw it."""


def wire_rules(node_types: Mapping[str, NodeType]) -> dict[str, Any]:
    """JSON. A limit of null is none; a `fedBy` of null is any type."""
    return {
        "fits": FITS,
        "loopPort": REENTER,
        "errorPort": ERROR,
        "nodeTypes": {
            name: {
                "maxIn": kind.wires.max_in,
                "maxOut": kind.wires.max_out,
                "fedBy": kind.wires.fed_by,
                "neverFeeds": kind.wires.never_feeds,
                "roleIn": kind.wires.role_in,
                "roleOut": kind.wires.role_out,
                "namedOutputs": kind.outputs,
                "needsWire": kind.needs_wire,
                "isFrame": kind.is_frame,
            }
            for name, kind in node_types.items()
        },
    }


def breaches(graph: Graph, edges: Iterable[Edge], rules: Mapping[str, Any]) -> Iterator[Breach]:
    """`edges` have no frame at either end."""
    nodes = {node.id: node for node in graph.nodes}
    rule_of = {node.id: rules["nodeTypes"].get(node.type, {}) for node in graph.nodes}
    counts: Counter[tuple[str, str, str | None]] = Counter()
    seen = set()
    for edge in edges:
        source, target = nodes[edge.source], nodes[edge.target]
        gives, takes = rule_of[source.id], rule_of[target.id]
        wire = f"the wire from {source.label} to {target.label}"
        ends = (source.id, edge.source_port, target.id, edge.target_port)
        if gives.get("maxOut") == 0:
            yield Breach(source.id, edge, f"{wire} carries nothing: a {source.type} has no output")
        elif takes.get("maxIn") == 0:
            yield Breach(target.id, edge, f"{wire} is not read: a {target.type} takes no input")
        elif target.type in gives.get("neverFeeds", ()) or (
            source.type not in (takes.get("fedBy") or [source.type])
        ):
            why = f"joins types that do not go together, {source.type} and {target.type}"
            yield Breach(target.id, edge, f"{wire} {why}")
        elif ends in seen:
            yield Breach(target.id, edge, f"{wire} is there twice, so its text arrives twice")
        else:
            counts[source.id, "Out", edge.source_port] += 1
            counts[target.id, "In", edge.target_port] += edge.source_port != REENTER
        seen.add(ends)
    for (node, side, port), count in counts.items():
        rule = rule_of[node]
        is_error_port = port == ERROR and port in rule.get("namedOutputs", ())
        most = 1 if is_error_port else rule.get(f"max{side}")
        if most and count > most:
            which = f'{side.lower()}put "{port}"' if port else f"{side.lower()}put"
            why = f"its {which} has {count} wires, and the canvas draws {most} there; it still runs"
            yield Breach(node, None, f"{nodes[node].label}: {why}", is_harmless=True)
