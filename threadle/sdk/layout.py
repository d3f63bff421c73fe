"""Gives a position to the nodes that have none."""

from __future__ import annotations

import graphlib
from collections import Counter, defaultdict
from collections.abc import Mapping

from threadle.graph.frames import frames_around, wires_of
from threadle.graph.links import PADDING
from threadle.graph.model import REENTER, Graph, Node, reading_order
from threadle.graph.node_type import NodeType
from threadle.sdk.step_layout import step_layout

Point = dict[str, float]
_STEP = {"x": 340, "y": 240}
_CARD = {"x": 260, "y": 140}


def layout(
    graph: Graph, node_types: Mapping[str, NodeType]
) -> tuple[dict[str, Point], dict[str, Point]]:
    """Every node's position, and every frame's size. Wires run from left to right."""
    if any(node.flow for node in graph.nodes):
        return step_layout(graph, node_types)
    frames = {n.id for n in graph.nodes if n.type in node_types and node_types[n.type].is_frame}
    around = frames_around(graph, frames)
    holders = {frame for chain in around.values() for frame in chain}
    columns = _columns(graph, node_types)
    places = {n.id: {"x": n.position.x, "y": n.position.y} for n in graph.nodes if n.position}
    top = max((at["y"] + _STEP["y"] for at in places.values()), default=0)

    def put(node: Node, row: int) -> None:
        places[node.id] = {"x": columns[node.id] * _STEP["x"], "y": top + row * _STEP["y"]}

    heights: Counter[int] = Counter()
    members: dict[str, list[Node]] = defaultdict(list)
    for node in sorted((n for n in graph.nodes if n.id not in holders), key=reading_order):
        if around[node.id]:
            members[around[node.id][-1]].append(node)
        elif not node.position:
            put(node, heights[columns[node.id]])
            heights[columns[node.id]] += 1
    row, moved = max(heights.values(), default=0) - 1, set()
    for outermost, band in members.items():
        if not all(node.position for node in band):
            moved.add(outermost)
            # Reading order decides which member a frame's wire reaches first, so it must hold.
            for before, node in zip([None, *band], band, strict=False):
                row += before is None or columns[node.id] <= columns[before.id]
                put(node, row)

    inside: dict[str, list[Point]] = defaultdict(list)
    sizes = {}
    for node in sorted(graph.nodes, key=lambda node: -len(around[node.id])):
        extent: Mapping[str, float] = _CARD
        if points := inside[node.id]:
            if not node.position or [node.id, *around[node.id]][-1] in moved:
                places[node.id] = {a: min(p[a] for p in points) - PADDING[a] for a in PADDING}
            far = {a: max(p[a] for p in points) + PADDING["x"] for a in PADDING}
            extent = {a: max(far[a] - places[node.id][a], _CARD[a]) for a in PADDING}
        if node.id in frames:
            sizes[node.id] = {"width": extent["x"], "height": extent["y"]}
        for frame in around[node.id][:1]:
            at = places[node.id]
            inside[frame] += [at, {a: at[a] + extent[a] for a in PADDING}]
    return places, sizes


def _columns(graph: Graph, node_types: Mapping[str, NodeType]) -> dict[str, int]:
    sources: dict[str, list[str]] = {node.id: [] for node in graph.nodes}
    for edge in wires_of(graph, node_types)[0]:
        if edge.source_port != REENTER:
            sources[edge.target].append(edge.source)
    try:
        order = list(graphlib.TopologicalSorter(sources).static_order())
    except graphlib.CycleError:
        order = list(sources)
    columns: dict[str, int] = {}
    for node in order:
        columns[node] = 1 + max((columns.get(source, -1) for source in sources[node]), default=-1)
    return columns
