"""The names that a step's templates can use."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from typing import Any

from threadle import App, NodeType, Refused, UsageError, config
from threadle.graph.frames import frames_around
from threadle.graph.model import Graph, Node
from threadle.structuring import structure

_Found = Iterator[tuple[str, str]]
_DEEPEST_FIELD = 4


@config
class Name:
    name: str
    detail: str


def names_in_scope(app: App, graph: Graph, step: str | None, *, at_its_end: bool) -> _Found:
    """The nearest step comes first, since it is the likeliest."""
    nodes = {node.id: node for node in graph.nodes}
    if step is not None and step not in nodes:
        raise UsageError(f'there is no node "{step[:100]}"')
    around = frames_around(graph, nodes)
    blocks = [] if step is None else [step] * at_its_end + around[step]
    loops = [block for block in blocks if (flow := nodes[block].flow) and flow.repeat]

    def is_visible(node: Node) -> bool:
        closed = (nodes[block].flow for block in around[node.id] if block not in blocks)
        in_a_for = any(flow and flow.for_ for flow in closed)
        return bool(node.flow) and node.id not in blocks and not (in_a_for or node.origin_id)

    above = list(nodes)[: list(nodes).index(step)] if step else list(nodes)
    above += [node for node in nodes if at_its_end and step in around[node]]
    for node in filter(is_visible, map(nodes.__getitem__, reversed(above))):
        yield node.id, str(node.data.get("label") or "a step's result")
        yield from _fields(node.id, _schema_of(app, node))
    for param in graph.params:
        name = f"params.{param.name}" if param.name.isidentifier() else f'params["{param.name}"]'
        yield name, param.description or param.type
    for block in blocks:
        if (flow := nodes[block].flow) and flow.for_:
            yield flow.as_ or "item", f"an element of {flow.for_}"
    if loops:
        yield "feedback", "why the round before failed"
        yield "round", "the round's number, from 1"
        for node in graph.nodes:
            if loops[0] in around[node.id] and is_visible(node):
                yield f"previous.{node.id}", "from the round before"
    yield "job.id", "this job's id"
    yield "job.scratch", "a folder for the job's files"


def _schema_of(app: App, node: Node) -> Any:
    kind = app.registry.all(NodeType).get(node.type)
    with contextlib.suppress(Refused):
        return kind and kind.returns and kind.returns(structure(node.data, kind.config))
    return None


def _fields(path: str, schema: Any, depth: int = 0) -> _Found:
    if not isinstance(schema, dict) or depth == _DEEPEST_FIELD:
        return
    yield from _fields(f"{path}[0]", schema.get("items"), depth + 1)
    properties = schema.get("properties")
    for name, inner in properties.items() if isinstance(properties, dict) else ():
        if name.isidentifier() and isinstance(inner, dict):
            yield f"{path}.{name}", str(inner.get("type", "a field"))
            yield from _fields(f"{path}.{name}", inner, depth + 1)
