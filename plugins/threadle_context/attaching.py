"""Gives a saved graph's context node a payload."""

from __future__ import annotations

from typing import NamedTuple

from threadle import App, NotFound, UsageError
from threadle.sdk.editing import open_graph, save_graph
from threadle_context.library import Library


class Attached(NamedTuple):
    node: str
    is_wired: bool
    """A session that arrives on a wire goes before the payload."""


def attach(app: App, name: str, graph_id: str, node_name: str | None) -> Attached:
    """`node_name` is an id or a label; a graph with one context node needs none."""
    payload, graph = Library(app).get(name), open_graph(app, graph_id)
    contexts = [node for node in graph["nodes"] if node["type"] == "context"]
    chosen = [node for node in contexts if node_name in (None, node["id"])] or [
        node for node in contexts if node.get("data", {}).get("label") == node_name
    ]
    ids = ", ".join(node["id"] for node in contexts)
    if not contexts:
        raise NotFound(f'"{graph["name"]}" has no context node. Add one first.')
    if len(chosen) != 1:
        raise UsageError(f'name one of the context nodes of "{graph["name"]}": {ids}')
    [node] = chosen
    data = node.setdefault("data", {})
    data.update(kind=payload["kind"], payloadHash=payload["hash"])
    data["config"] = {**data.get("config", {}), "kind": payload["kind"]}
    save_graph(app, graph_id, graph, graph["revision"])
    return Attached(node["id"], any(edge["target"] == node["id"] for edge in graph["edges"]))
