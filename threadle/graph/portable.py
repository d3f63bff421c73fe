"""Separates what an author wrote from what a run or a machine added."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Mapping
from typing import Any

from threadle.graph.frames import MAX_DEPTH
from threadle.graph.model import RUN_STATE, SAVED_ONLY, Document, Graph
from threadle.graph.node_type import NodeType


def authored(graph: Graph, node_types: Mapping[str, NodeType]) -> Document:
    """The document without what saving it and running it have added."""
    wired = {edge.target for edge in graph.edges}
    # A wire to a frame reaches members at any depth.
    inside = {node.id: node.sub_of for node in graph.nodes if node.sub_of}
    for _ in range(MAX_DEPTH if inside else 0):
        wired.update([node for node, frame in inside.items() if frame in wired])
    nodes = []
    for node, raw in zip(graph.nodes, graph.document["nodes"], strict=True):
        clean = {**without(raw, RUN_STATE), "status": "idle"}
        kept = node_types[node.type].keeps if node.type in node_types else None
        if kept and (node.id in wired or not kept.authored_if_unwired):
            clean["data"] = without(node.data, kept.keys)
        nodes.append(clean)
    return {**without(graph.document, ("$schema", *SAVED_ONLY)), "nodes": nodes}


def digest(document: Document) -> str:
    return hashlib.sha256(json.dumps(document, sort_keys=True).encode()).hexdigest()


def graph_digest(graph: Graph, node_types: Mapping[str, NodeType]) -> str:
    """Changes with what its author wrote, and not with a save or a run."""
    return digest(authored(graph, node_types))


def without(record: Mapping[str, Any], keys: tuple[str, ...]) -> dict[str, Any]:
    return {key: value for key, value in record.items() if key not in keys}
