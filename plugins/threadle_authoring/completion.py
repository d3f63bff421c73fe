"""Writes out what a hand-written graph may leave out and the file format requires."""

from __future__ import annotations

import contextlib
from collections.abc import Mapping
from typing import Any

from threadle.errors import Refused
from threadle.graph.links import unused_name
from threadle.graph.model import Document, Graph
from threadle.graph.node_type import NodeType
from threadle.sdk.layout import layout
from threadle.structuring import structure


def completed(graph: Graph, node_types: Mapping[str, NodeType]) -> Document:
    document = _set_only(graph.document)
    places, sizes = layout(graph, node_types)
    nodes = []
    for node, record in zip(graph.nodes, document["nodes"], strict=True):
        data = {"type": node.type, **_set_only(node.data)}
        if node.id in sizes:
            label = {} if node.flow else {"label": node.id}
            data = {"type": node.type, **label, "size": sizes[node.id], **data}
        # No older reader takes a step, and more fields would cost it its short form.
        if (kind := node_types.get(node.type)) and kind.complete and not node.flow:
            # A muted node need not be valid.
            with contextlib.suppress(Refused):
                structure(data, kind.config)
                data = kind.complete(data)
        nodes.append({**_set_only(record), "position": places[node.id], "data": data})
    taken = {edge.id for edge in graph.edges if edge.id}
    edges = [
        {"id": "", **_set_only(record)} | {"id": edge.id or unused_name(f"e{number}", taken)}
        for number, (edge, record) in enumerate(zip(graph.edges, document["edges"], strict=True), 1)
    ]
    if "params" in document:
        params = zip(graph.params, document["params"], strict=True)
        document["params"] = [{**_set_only(record), "type": param.type} for param, record in params]
    if "settings" in document:
        document["settings"] = _set_only(document["settings"])
    return {**document, "nodes": nodes, "edges": edges}


def _set_only(record: Mapping[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in record.items() if value is not None}
