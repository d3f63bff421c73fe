"""Which decisions a wire depends on, from the shape of the graph alone."""

from __future__ import annotations

import heapq
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence

from threadle.engine.plan import PlannedNode, Wire
from threadle.engine.wiring import reach
from threadle.graph.model import ERROR, REENTER
from threadle.graph.values import UntakenArm

Ports = set[str | None]
_SHARED = -1


def arm_of(wire: Wire) -> str:
    """The main port of a test is the same arm as its `pass`."""
    source, failures = wire.source, wire.source.type.failure_ports
    if port := _named_port(wire):
        return port
    passes = (port for port in source.outputs if failures and port not in (*failures, ERROR))
    return next(passes, "")


def leaves_by_an_arm(wire: Wire) -> bool:
    source = wire.source
    if source.node.muted or source.node.bypassed or source.own_outputs:
        return False
    return source.type.asks_user or _named_port(wire) is not None


def is_decision(node: PlannedNode, ports: Ports) -> bool:
    """Whether what leaves the node by these ports, taken together, depends on how it decides."""
    if node.own_outputs or REENTER in node.outputs:
        return False
    if None not in ports:
        return len(ports) == 1 or not ports.issuperset(set(node.outputs) - {ERROR})
    failures = (*node.type.failure_ports, ERROR)
    decides = node.guards or node.type.asks_user or any(map(node.wired, failures))
    return decides and ports.isdisjoint(failures)


def rejoined(
    arms: Collection[UntakenArm], wires: list[Wire], nodes: Mapping[str, PlannedNode]
) -> set[UntakenArm]:
    """The `arms` in whose place one of `wires` comes, from another arm of the decision."""
    decided = [(arm, nodes[arm.node]) for arm in arms if arm.taken and arm.node in nodes]
    first = min((node.order for _, node in decided), default=len(nodes))
    ends = set(wires)
    upstream = reach(
        (wire.source for wire in wires),
        lambda node: (wire.source for wire in node.sources if wire.source.order >= first),
    )

    def fed_by(decision: PlannedNode, ports: Collection[str]) -> set[Wire]:
        starts = [wire for wire in decision.targets if arm_of(wire) in ports]
        between = reach(
            (wire.target for wire in starts if wire.target in upstream),
            lambda node: (wire.target for wire in node.targets if wire.target in upstream),
        )
        return ends.intersection([*starts, *(wire for node in between for wire in node.targets)])

    # A wire that both arms lead to, such as a report of either, stands for neither.
    return {
        arm
        for arm, decision in decided
        if decision in upstream and fed_by(decision, arm.taken) - fed_by(decision, [arm.port])
    }


def passed_own_decision(live: list[Wire], dead: list[Wire]) -> bool:
    """Whether one of `live` is behind a decision that none of `dead` is behind too."""
    # A title has few nodes before it, so this spares the walk along all of a long dead branch.
    if not any(is_decision(node, ports) for _, node, ports in own_sources([live])):
        return False
    found = own_sources([live, dead])
    return any(group == 0 and is_decision(node, ports) for group, node, ports in found)


def have_own_agents(live: list[Wire], dead: list[Wire]) -> bool:
    return len({group for group, node, _ in own_sources([live, dead]) if node.agent}) == 2


def is_dead_end(closer: PlannedNode) -> bool:
    """Whether a loop that runs out of rounds here has nowhere to go.

    A loop that no decision can end early always runs out, so a wire from its body is a way out.
    """
    if closer.targets or not (closer.loop and closer.loop.closer is closer):
        return False
    body = reach(closer.loop.body, lambda node: node.members)
    for node in body:
        ports = {_named_port(wire) for wire in node.targets if wire.target in body}
        if ports and (node.guards or None not in ports) and is_decision(node, ports):
            return True
    return all(wire.target in body for node in body for wire in node.targets)


def own_sources(groups: Sequence[Iterable[Wire]]) -> Iterator[tuple[int, PlannedNode, Ports]]:
    """The nodes that lead to only one group of wires, nearest first.

    Each comes with the index of that group, and the ports by which it leads there.
    """
    group_of: dict[PlannedNode, int] = {}
    ports: dict[PlannedNode, Ports] = {}
    queue: list[tuple[int, int, PlannedNode]] = []
    unshared: set[PlannedNode] = set()

    def follow(wires: Iterable[Wire], group: int) -> None:
        for wire in wires:
            node = wire.source
            if node not in group_of:
                group_of[node], ports[node] = group, set()
                heapq.heappush(queue, (-node.order, node.rank, node))
                unshared.add(node)
            ports[node].add(_named_port(wire))
            if group == _SHARED or group != group_of[node]:
                group_of[node] = _SHARED
                unshared.discard(node)

    for group, wires in enumerate(groups):
        follow(wires, group)
    while unshared:
        node = heapq.heappop(queue)[-1]
        if node in unshared:
            unshared.remove(node)
            yield group_of[node], node, ports[node]
        follow(node.sources, group_of[node])


def _named_port(wire: Wire) -> str | None:
    # On a type with no named ports, any handle stands for the main one.
    return wire.port if wire.source.outputs else None
