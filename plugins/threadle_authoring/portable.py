"""Takes out of a graph what belongs to this machine, for an export."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import Any

from threadle.graph.model import LINK_KEYS, SCHEMA, Document, Graph
from threadle.graph.node_type import NodeType
from threadle.graph.portable import authored, without

_LOCAL_DATA = ("payloadHash", "resolved", *LINK_KEYS)


def exported(graph: Graph, node_types: Mapping[str, NodeType]) -> Document:
    """The document with nothing in it that belongs to this machine."""
    document = authored(graph, node_types)
    for node in document["nodes"]:
        if "data" in node:
            node["data"] = _portable_data(node["data"])
    return {"$schema": SCHEMA, **document}


def _portable_data(data: dict[str, Any]) -> dict[str, Any]:
    # By key, not by node type: nothing may leak just because a type's plugin is missing here.
    data = without(data, _LOCAL_DATA)
    if isinstance(data.get("path"), str) and re.match(r"[/\\~]|[A-Za-z]:", data["path"]):
        data["path"] = ""
    if isinstance(data.get("snapshot"), dict):
        data["snapshot"] = without(data["snapshot"], ("projectDir",))
    if isinstance(data.get("ref"), dict):
        ref = data["ref"] = dict(data["ref"])
        if "sessionId" in ref:
            ref["sessionId"] = ""
        source = str(ref.get("source", ""))
        if re.search(r"[/\\]", source) and not re.match(r"[a-z-]{2,}:(?![/\\~])", source):
            ref["source"] = f"{ref.get('provider')}:file"
    return data
