"""Lays out a graph of steps: each to the right of what it waits for, and inside its block."""

from __future__ import annotations

import contextlib
import graphlib
from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import Any

from threadle.errors import Refused
from threadle.graph.frames import frames_around
from threadle.graph.links import PADDING
from threadle.graph.model import REENTER, Graph
from threadle.graph.node_type import NodeType
from threadle.graph.templates import condition, split

Point = dict[str, float]
_CARD: Point = {"x": 220, "y": 190}
_EMPTY_FRAME: Point = {"x": 280, "y": 110}
_GAP: Point = {"x": 50, "y": 30}


def step_layout(
    graph: Graph, node_types: Mapping[str, NodeType]
) -> tuple[dict[str, Point], dict[str, Point]]:
    """Every node's position and every frame's size. A block that has a position takes its own."""
    frames = {n.id for n in graph.nodes if n.type in node_types and node_types[n.type].is_frame}
    around = frames_around(graph, frames)
    members: dict[str | None, list[str]] = defaultdict(list)
    for node in graph.nodes:
        members[next(iter(around[node.id]), None)].append(node.id)
    sources = _sources(graph, around)
    offsets: dict[str, Point] = {}
    extents: dict[str, Point] = {}

    def measure(block: str | None) -> Point:
        far: Point = {"x": 0, "y": 0}
        for column in _columns(members[block], sources):
            at: Point = {"x": far["x"], "y": 0}
            for member in column:
                size = extents[member] = measure(member) if member in frames else _CARD
                offsets[member] = at
                at = {**at, "y": at["y"] + size["y"] + _GAP["y"]}
                far = {
                    "x": max(far["x"], at["x"] + size["x"] + _GAP["x"]),
                    "y": max(far["y"], at["y"]),
                }
        if not members[block]:
            return _EMPTY_FRAME
        return {axis: far[axis] - _GAP[axis] + PADDING[axis] + PADDING["x"] for axis in far}

    measure(None)
    places: dict[str, Point] = {}
    for node in sorted(graph.nodes, key=lambda node: len(around[node.id])):
        if node.position:
            places[node.id] = {"x": node.position.x, "y": node.position.y}
        elif around[node.id]:
            corner = places[around[node.id][0]]
            places[node.id] = {a: corner[a] + PADDING[a] + offsets[node.id][a] for a in PADDING}
        else:
            places[node.id] = offsets[node.id]
    return places, {f: {"width": extents[f]["x"], "height": extents[f]["y"]} for f in frames}


def _sources(graph: Graph, around: Mapping[str, list[str]]) -> dict[str, set[str] | None]:
    """For each node, the others in its block that it follows. None stands for all steps above."""
    order = {node.id: index for index, node in enumerate(graph.nodes)}
    found: dict[str, set[str] | None] = {}
    links = [(edge.source, edge.target) for edge in graph.edges if edge.source_port != REENTER]
    for record in graph.document["nodes"]:
        flow, step = record.get("flow"), record["id"]
        found[step] = None if flow is not None and flow.get("after") is None else set()
        if flow is not None:
            names = (*(flow.get("after") or ()), *_referred_to(record))
            links += [(name, step) for name in names if order.get(name, len(order)) < order[step]]
    for ends in links:
        # From the outside in, the two part ways in the block that holds both.
        chains = ([*reversed(around[end]), end] for end in ends)
        source, target = next(
            ((a, b) for a, b in zip(*chains, strict=False) if a != b), ends[:1] * 2
        )
        if source != target and (known := found[target]) is not None:
            known.add(source)
    return found


def _columns(block: list[str], sources: Mapping[str, set[str] | None]) -> list[list[str]]:
    follows: dict[str, set[str]] = {}
    last: set[str] = set()
    for member in block:
        named = sources[member]
        follows[member] = last if named is None else named
        last = {member} if named is None else last | {member}
    try:
        order = list(graphlib.TopologicalSorter(follows).static_order())
    except graphlib.CycleError:
        order = block
    ranks: dict[str, int] = {}
    for member in order:
        ranks[member] = 1 + max((ranks.get(source, -1) for source in follows[member]), default=-1)
    columns: dict[int, list[str]] = defaultdict(list)
    for member in block:
        columns[ranks[member]].append(member)
    return [columns[rank] for rank in sorted(columns)]


def _referred_to(record: Mapping[str, Any]) -> Iterator[str]:
    flow = dict(record["flow"])
    conditions = [flow.pop(key, None) for key in ("if", "for")]
    for texts, parse in (
        (conditions, lambda text: [condition(text)]),
        ([record.get("data"), flow], split),
    ):
        for text in _texts(texts):
            # A template that is still being typed has no say in the layout.
            with contextlib.suppress(Refused):
                expressions = (part for part in parse(text) if not isinstance(part, str))
                yield from (str(found.path[0]) for each in expressions for found in each.references)


def _texts(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for inner in value.values() if isinstance(value, dict) else value:
            yield from _texts(inner)
