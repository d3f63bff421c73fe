"""Partial runs: which nodes execute, and what stands in for the others."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Collection, Mapping

from threadle.engine.options import RunOptions
from threadle.engine.plan import PlannedNode
from threadle.engine.wiring import reach
from threadle.errors import UsageError
from threadle.store.events import NodeState
from threadle.structuring import suggest

EarlierStates = Callable[[Collection[str]], Mapping[str, NodeState]]
"""Gives, for node ids, how each last ended in an earlier job."""


def narrow(nodes: Mapping[str, PlannedNode], options: RunOptions, earlier: EarlierStates) -> None:
    framed: dict[PlannedNode, list[PlannedNode]] = defaultdict(list)
    waited_by: dict[PlannedNode, list[PlannedNode]] = defaultdict(list)
    for node in nodes.values():
        if node.frame:
            framed[node.frame].append(node)
        for source in node.waits:
            waited_by[source].append(node)

    def backward(node: PlannedNode) -> list[PlannedNode]:
        members = framed[node] if node.node.flow else []
        return [*(wire.source for wire in node.sources), *node.waits, *members]

    def onward(node: PlannedNode) -> list[PlannedNode]:
        wired = [wire.target for wire in (*node.targets, *node.reentries)]
        wired += waited_by.get(node, ())
        return [*wired, *framed.get(node, ()), *([node.frame] if node.frame else ())]

    scope = reach([_named(nodes, name) for name in options.from_nodes], onward)
    only = [_named(nodes, name) for name in options.only_nodes]
    scope |= reach(only, lambda node: framed.get(node, ()))
    needed = reach(scope, backward)
    seeds = earlier([node.id for node in needed - scope])
    for node in nodes.values():
        node.in_scope = node in scope
        node.needed = node in needed
        if node.needed and not node.in_scope and _is_retraced(node):
            node.in_scope = node.passed_before = True
        elif node.needed and not node.in_scope:
            node.seed = seeds.get(node.id)
        if not all(wire.target in scope for wire in node.reentries):
            node.reentries = ()


def _is_retraced(node: PlannedNode) -> bool:
    """A block makes its passes again, and in a loop each pass takes its own earlier result."""
    if node.node.flow and node.type.is_frame:
        return True
    while block := node.frame:
        if (flow := block.node.flow) and (flow.repeat or flow.for_):
            return True
        node = block
    return False


def _named(nodes: Mapping[str, PlannedNode], name: str) -> PlannedNode:
    node = _by_id_or_label(nodes, name)
    if node.frame:
        what = "block" if node.frame.node.flow else "frame"
        raise UsageError(
            f"{node.node.label} is in the {what.replace('frame', 'for-each frame')} "
            f'"{node.frame.id}", which runs only as a whole. Name the {what} instead'
        )
    return node


def _by_id_or_label(nodes: Mapping[str, PlannedNode], name: str) -> PlannedNode:
    if name in nodes:
        return nodes[name]
    labelled = [node for node in nodes.values() if node.node.data.get("label") == name]
    if len(labelled) == 1:
        return labelled[0]
    if labelled:
        ids = ", ".join(node.id for node in labelled)
        raise UsageError(f'several nodes have the label "{name}". Give an id: {ids}')
    raise UsageError(f'there is no node "{name}" to run{suggest(name, nodes)}')
