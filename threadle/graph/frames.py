"""Turns wires to and from a frame into wires to and from its members."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection

from threadle.graph.model import MAX_EDGES, Edge, Graph, Node, reading_order

MAX_DEPTH = 32


def expand_frames(
    graph: Graph, frames: Collection[str], drawings: Collection[str]
) -> tuple[list[Edge], list[str]]:
    """The graph's edges with no frame at either end, and the problems.

    `frames` and `drawings` are node ids; a drawing, such as a note, is never a member.
    """
    if not frames:
        return graph.edges, []
    nodes = {node.id: node for node in graph.nodes}
    holders: dict[str, list[str]] = {}
    members: dict[str, list[Node]] = defaultdict(list)
    for node in sorted(graph.nodes, key=reading_order):
        chain = holders[node.id] = []
        inner = node
        while inner.sub_of is not None and inner.sub_of in frames:
            chain.append(inner.sub_of)
            inner = nodes[inner.sub_of]
            if len(chain) > MAX_DEPTH:
                why = f"is in a frame that contains itself, or over {MAX_DEPTH} frames deep"
                return [], [f"{node.place} {why}; correct its subOf"]
        if node.id not in drawings:
            for frame in chain:
                members[frame].append(node)

    # (frame, node) pairs: within that frame, the node is fed by, or feeds, another member.
    fed: set[tuple[str, str]] = set()
    feeding: set[tuple[str, str]] = set()

    def within(end: str) -> list[str]:
        return [node.id for node in members[end]] if end in frames else [end]

    for edge in graph.edges:
        for frame in set(holders[edge.source]).intersection(holders[edge.target]):
            feeding.update((frame, source) for source in within(edge.source))
            fed.update((frame, target) for target in within(edge.target))

    problems = {
        frame: f"{nodes[frame].place} is a linked frame with no members; fill, mute or remove it"
        for frame in frames
        if nodes[frame].data.get("graphId") and not members[frame]
    }

    def side(end: str, taken: set[tuple[str, str]], what: str) -> list[str]:
        found = [member for member in within(end) if (end, member) not in taken]
        if not found:
            why = f"is wired but has no {what} member; wire its members directly, or mute it"
            problems.setdefault(end, f"{nodes[end].place} {why}")
        return found

    edges = []
    for edge in graph.edges:
        if edge.source not in frames and edge.target not in frames:
            edges.append(edge)
            continue
        exits, entries = side(edge.source, feeding, "exit"), side(edge.target, fed, "entry")
        for index in range(max(len(exits), len(entries)) if exits and entries else 0):
            source, target = (ends[min(index, len(ends) - 1)] for ends in (exits, entries))
            edges.append(
                Edge(source, target, edge.id, edge.source_handle, edge.target_handle, edge.data)
            )
        if len(edges) > MAX_EDGES:
            return [], [f"the frames expand to more than {MAX_EDGES:,} wires; split the graph"]
    live = (frame for frame in problems if not (nodes[frame].muted or nodes[frame].bypassed))
    return edges, [problems[frame] for frame in live]
