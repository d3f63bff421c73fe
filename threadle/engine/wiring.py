"""Connects planned nodes: wires, order, cycles and loops."""

from __future__ import annotations

import re
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping

from threadle.engine.nesting import nest
from threadle.engine.plan import Loop, PlannedNode, Wire
from threadle.errors import Problem
from threadle.graph.model import ERROR, REENTER, Edge

MAX_LOOP_DEPTH = 16


def connect(nodes: Mapping[str, PlannedNode], edges: Iterable[Edge]) -> None:
    for edge in edges:
        source, target = nodes.get(edge.source), nodes.get(edge.target)
        if source is None or target is None:
            continue
        wire = Wire(source, target, edge.source_port, edge.target_port)
        if wire.port == REENTER:
            source.reentries += (wire,)
        else:
            source.targets.append(wire)
            target.sources.append(wire)


def port_problems(node: PlannedNode) -> Iterator[str]:
    ports = {wire.port for wire in (*node.reentries, *node.targets) if wire.port}
    for port in sorted(ports.difference(node.outputs)):
        # On a type with no named ports, any other handle stands for the main one.
        if node.outputs or port in (ERROR, REENTER):
            has = f"its ports are {', '.join(node.outputs)}" if node.outputs else "it has none"
            yield f'a wire leaves by the port "{port}", but {has}; correct its sourceHandle'


def bare_handles(
    nodes: Mapping[str, PlannedNode], edges: Iterable[Edge]
) -> Iterator[tuple[PlannedNode, str]]:
    """A port's name without `out:` or `in:` would be taken for the main port."""
    for edge in edges:
        if edge.source_handle and not edge.source_port and (node := nodes.get(edge.source)):
            meant = _port_meant(edge.source_handle, node.outputs)
            if meant:
                yield node, f'sourceHandle "{edge.source_handle}" — did you mean "out:{meant}"?'
        if edge.target_handle and not edge.target_port and (node := nodes.get(edge.target)):
            meant = _port_meant(edge.target_handle, [port.name for port in node.own_inputs])
            if meant:
                yield node, f'targetHandle "{edge.target_handle}" — did you mean "in:{meant}"?'


def _port_meant(handle: str, ports: Iterable[str | None]) -> str | None:
    typed = re.sub(r"^(out|in)(put)?\W", "", handle.strip().lower())
    named = (port for port in ports if port and port.lower() == typed)
    return None if handle in ("in", "out") else next(named, None)


def reach(
    starts: Iterable[PlannedNode], onward: Callable[[PlannedNode], Iterable[PlannedNode]]
) -> set[PlannedNode]:
    found = set(starts)
    frontier = list(found)
    while frontier:
        for node in onward(frontier.pop()):
            if node not in found:
                found.add(node)
                frontier.append(node)
    return found


def arrange(nodes: list[PlannedNode]) -> list[str]:
    """Find the loops and who tells whom, and return the problems."""
    frames = [node for node in nodes if node.type.is_frame]
    order = _wire_order(nodes)
    for node, place in order.items():
        node.order = place
    if not (frames or any(node.waits for node in nodes)):
        return _arrange_level(nodes, order)
    if problems := list(nest([node for node in nodes if not node.type.is_frame], frames)):
        return problems
    levels = [[node for node in nodes if not node.frame], *(frame.members for frame in frames)]
    return [problem for level in levels for problem in _arrange_level(level, _wire_order(level))]


def _wire_order(nodes: list[PlannedNode]) -> dict[PlannedNode, int]:
    return _topological_order(nodes, lambda node: [wire.target for wire in node.after])


def _arrange_level(nodes: list[PlannedNode], order: Mapping[PlannedNode, int]) -> list[str]:
    if len(order) < len(nodes):
        return [f"cycle detected — workflow can never finish: {_a_cycle(nodes, order)}"]
    problems = list(_nest_loops(nodes, order))
    for node in nodes:
        for wire in node.after:
            dispatcher: PlannedNode | Loop = node
            loop = node.loop
            while loop and wire.target not in loop.body:
                dispatcher, loop = loop, loop.parent
            dispatcher.releases.append(wire.target)
    return problems or list(_deadlocks(order))


def _deadlocks(nodes: Collection[PlannedNode]) -> Iterator[str]:
    """A result leaves a loop only at its exit, so two loops can wait for each other."""
    loops = {node: node.loop for node in nodes if node.loop and node.loop.closer is node}
    if len(loops) < 2:
        return
    ended = _topological_order(nodes, lambda node: loops.get(node, node).releases)
    if stuck := [closer.node for closer in loops if closer not in ended]:
        yield Problem(
            "these loops can never finish, as some wait for each other: "
            f"{', '.join(node.label for node in stuck[:8])}. "
            "A result leaves a loop only at its exit: remove a wire between them.",
            node=stuck[0].id,
        )


def _topological_order(
    nodes: Collection[PlannedNode], onward: Callable[[PlannedNode], Iterable[PlannedNode]]
) -> dict[PlannedNode, int]:
    waiting = {node: len(node.before) for node in nodes}
    ready = [node for node in nodes if not node.before]
    for node in ready:
        for target in onward(node):
            waiting[target] -= 1
            if not waiting[target]:
                ready.append(target)
    return {node: place for place, node in enumerate(ready)}


def _a_cycle(nodes: list[PlannedNode], order: Mapping[PlannedNode, int]) -> str:
    trail: dict[PlannedNode, None] = {}
    node = next(node for node in nodes if node not in order)
    while node not in trail:
        trail[node] = None
        node = next(wire.source for wire in node.before if wire.source not in order)
    walked = list(trail)
    ids = [f'"{member.id}"' for member in [node, *reversed(walked[walked.index(node) :])]]
    shown = ids if len(ids) <= 12 else [*ids[:10], "…", ids[-1]]
    return f"{' → '.join(shown)}. Remove one of these wires, or loop through a re-entry port."


def _nest_loops(nodes: list[PlannedNode], order: Mapping[PlannedNode, int]) -> Iterator[str]:
    loops = []
    depth = dict.fromkeys(nodes, 0)
    for closer in nodes:
        if not (closer.reentries and closer.executes and closer.in_scope):
            continue
        starts = [wire.target for wire in closer.reentries]
        body = _between(starts, closer, order)
        if stray := next((start for start in starts if start not in body), None):
            yield Problem(
                f"{closer.node.label} re-enters {stray.node.label}, which does not lead back to "
                "it. Wire the re-entry to a node before it.",
                node=closer.id,
            )
            continue
        loops.append(Loop(closer, body))
        for node in body:
            depth[node] += 1
            if depth[node] > MAX_LOOP_DEPTH:
                why = f"{node.node.label} is in over {MAX_LOOP_DEPTH} loops. Use fewer."
                yield Problem(why, node=node.id)
                return
    for loop in sorted(loops, key=lambda loop: -len(loop.body)):
        around = {node.loop for node in loop.body}
        if len(around) > 1:
            other = next(o for o in loops if o in around and not loop.body <= o.body)
            yield Problem(
                f"the loops of {other.closer.node.label} and {loop.closer.node.label} partly "
                "overlap. Keep them apart, or let one lie wholly inside the other, its "
                "exhausted port included.",
                node=other.closer.id,
            )
            return
        loop.parent = around.pop()
        for node in loop.body:
            node.loop = loop


def _between(
    starts: list[PlannedNode], end: PlannedNode, order: Mapping[PlannedNode, int]
) -> set[PlannedNode]:
    """The nodes on paths from `starts` to `end`."""
    # Looking no further back than the first start keeps a long row of loops linear.
    first = min(order[start] for start in starts)
    before = reach([end], lambda n: (w.source for w in n.before if order[w.source] >= first))
    inside = (start for start in starts if start in before)
    return reach(inside, lambda n: (w.target for w in n.after if w.target in before))
