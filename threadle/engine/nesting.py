"""Makes each block and each for-each frame one node of the graph round it."""

from __future__ import annotations

from collections.abc import Iterator, Mapping

from threadle.engine.plan import PlannedNode, Wire
from threadle.errors import Problem
from threadle.graph.frames import FOR_EACH, frames_around
from threadle.graph.model import Graph
from threadle.graph.node_type import NodeType


def running_frames(
    graph: Graph, types: Mapping[str, NodeType], nodes: Mapping[str, PlannedNode]
) -> dict[str, PlannedNode]:
    """The blocks, and the for-each frames that have members. Each member is told its innermost."""
    drawn = {node.id: node for node in graph.nodes if node.id not in nodes}
    drawn = {name: node for name, node in drawn.items() if types[node.type].is_frame}
    around = frames_around(graph, drawn)
    frames = {
        name: PlannedNode(node, types[node.type]) for name, node in drawn.items() if node.flow
    }
    for member in [*nodes.values(), *frames.values()]:
        for name in around[member.id]:
            if drawn[name].flow or drawn[name].data.get(FOR_EACH):
                frame = frames.get(name) or PlannedNode(drawn[name], types[drawn[name].type])
                if member.frame is None:
                    member.frame = frame
                member = frames[name] = frame
    return frames


def nest(nodes: list[PlannedNode], frames: list[PlannedNode]) -> Iterator[str]:
    """Lift each wire that crosses a frame's border to that frame. Yields the problems."""
    for frame in frames:
        frame.members, frame.entering, frame.leaving = [], [], []
    for node in (*nodes, *frames):
        node.before, node.after = [], []
        if node.frame:
            node.frame.members.append(node)
    for node in (*nodes, *frames):
        for source in node.waits:
            source.after.append(wait := Wire(source, node, None, None))
            node.before.append(wait)
        for wire in node.targets:
            left, entered = _outwards(node), _outwards(wire.target)
            while left[-1] is entered[-1] and left[1:] and entered[1:]:
                del left[-1], entered[-1]
            for frame in left[1:]:
                frame.leaving.append(wire)
            for frame in entered[1:]:
                frame.entering.append(wire)
            lifted = Wire(left[-1], entered[-1], wire.port, wire.target_port)
            lifted.source.after.append(lifted)
            lifted.target.before.append(lifted)
        for wire in node.reentries:
            if wire.target.frame is not node.frame:
                yield Problem(
                    f"{node.node.label} re-enters {wire.target.node.label} across the border of a "
                    "block or a for-each frame. Put both inside it, or re-enter a node before it.",
                    node=node.id,
                )


def _outwards(node: PlannedNode) -> list[PlannedNode]:
    return [node, *(_outwards(node.frame) if node.frame else ())]
