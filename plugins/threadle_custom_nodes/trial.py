"""Runs one node on given input, as a graph of its own, so that it behaves as in any run."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, NamedTuple

from threadle import App, RunOptions, Value, run_target
from threadle.actions.frontend import Frontend

_NODE = "test"


class Tried(NamedTuple):
    status: str
    error: str | None
    text: str | None
    ports: Mapping[str, str] | None


async def try_node(
    app: App,
    name: str,
    inputs: Mapping[str | None, str],
    options: RunOptions,
    frontend: Frontend,
) -> Tried:
    """`inputs` are by port; None is the main one. `options.params` are the node's own."""
    data = {"ref": {"name": name}, "params": dict(options.params)}
    nodes: list[dict[str, Any]] = [{"id": _NODE, "type": "custom", "data": data}]
    edges, texts = [], {}
    for number, (port, text) in enumerate(inputs.items()):
        # As a workflow param, the text is not searched for markers of its own.
        texts[source := f"input-{number}"] = text
        nodes.append({"id": source, "type": "prompt", "data": {"text": f"{{{{param:{source}}}}}"}})
        edges.append({"source": source, "target": _NODE, "targetHandle": port and f"in:{port}"})
    graph = {"name": f"Test of {name}", "nodes": nodes, "edges": edges}
    result = await run_target(app, graph, options._replace(params=texts, ephemeral=True), frontend)
    value = result.nodes[_NODE].value or Value()
    return Tried(result.status, result.error, value.text, value.ports)
