"""Turns wires to and from a frame into wires to and from its members."""

from __future__ import annotations

import functools
from collections import defaultdict
from collections.abc import Collection, Mapping

from threadle.errors import Problem, Refused
from threadle.graph.model import MAX_EDGES, REENTER, Edge, Graph, reading_order
from threadle.graph.node_type import NodeType

MAX_DEPTH = 32
FOR_EACH = "forEach"
"""In a frame's data: its members run once for each item."""


def frames_around(graph: Graph, frames: Collection[str]) -> dict[str, list[str]]:
    """For each node, the frames that it is in, innermost first."""
    holder = {node.id: node.sub_of for node in graph.nodes}
    around: dict[str, list[str]] = {}
    for node in graph.nodes:
        chain = around[node.id] = []
        frame = node.sub_of
        while frame is not None and frame in frames:
            chain.append(frame)
            frame = holder[frame]
            if len(chain) > MAX_DEPTH:
                why = f"is in a frame that contains itself, or over {MAX_DEPTH} frames deep"
                raise Refused(Problem(f"{node.label} {why}; correct its subOf", node=node.id))
    return around


def wires_of(graph: Graph, node_types: Mapping[str, NodeType]) -> tuple[list[Edge], list[str]]:
    """The graph's edges with no frame at either end, and the problems."""
    drawn = {name: kind for name, kind in node_types.items() if not kind.run}
    # A block is wired like any other node.
    plain = (node for node in graph.nodes if node.type in drawn and not node.flow)
    frames = {node.id: node for node in plain if drawn[node.type].is_frame}
    if not frames:
        return graph.edges, []
    try:
        holders = frames_around(graph, frames)
    except Refused as refusal:
        return [], list(refusal.problems)
    members: dict[str, list[str]] = defaultdict(list)
    for node in sorted(graph.nodes, key=reading_order):
        if node.type not in drawn or node.flow:
            for frame in holders[node.id]:
                members[frame].append(node.id)

    def within(end: str) -> list[str]:
        return members[end] if end in frames else [end]

    # (frame, end) pairs: within that frame, the end is fed by, or feeds, another member.
    inner: dict[str, set[tuple[str, str]]] = {"entry": set(), "exit": set()}
    for edge in graph.edges:
        for frame in set(holders[edge.source]).intersection(holders[edge.target]):
            inner["exit"].add((frame, edge.source))
            if edge.source_port != REENTER or not frames[frame].data.get(FOR_EACH):
                inner["entry"].add((frame, edge.target))
    taken = {
        what: {(frame, member) for frame, end in ends for member in within(end)}
        for what, ends in inner.items()
    }

    problems = {
        frame: Problem(
            f"{frames[frame].label} is a linked frame with no members; fill, mute or remove it. "
            "Its graphId must name a saved graph: a path goes in graphFile.",
            node=frame,
        )
        for frame in frames
        if frames[frame].data.get("graphId") and not members[frame]
    }

    @functools.cache
    def side(end: str, what: str) -> list[str]:
        found = [member for member in within(end) if (end, member) not in taken[what]]
        if not found:
            why = f"is wired but has no {what} member; wire its members directly, or mute it"
            problems.setdefault(end, Problem(f"{frames[end].label} {why}", node=end))
        return found

    edges = []
    for edge in graph.edges:
        if edge.source not in frames and edge.target not in frames:
            edges.append(edge)
            continue
        exits, entries = side(edge.source, "exit"), side(edge.target, "entry")
        for index in range(max(len(exits), len(entries)) if exits and entries else 0):
            source, target = (ends[min(index, len(ends) - 1)] for ends in (exits, entries))
            edges.append(
                Edge(source, target, edge.id, edge.source_handle, edge.target_handle, edge.data)
            )
        if len(edges) > MAX_EDGES:
            return [], [f"the frames expand to more than {MAX_EDGES:,} wires; split the graph"]
    live = (frame for frame in problems if not (frames[frame].muted or frames[frame].bypassed))
    return edges, [problems[frame] for frame in live]
