"""What a run would let by, though its author can hardly have meant it."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from itertools import islice
from typing import NamedTuple

from threadle.engine.branches import is_decision, own_sources
from threadle.engine.for_each import all_members
from threadle.engine.placeholders import unfilled
from threadle.engine.plan import Plan, PlannedNode
from threadle.engine.ports import unproven_types
from threadle.engine.wiring import reach
from threadle.errors import Problem
from threadle.graph.frames import wires_of
from threadle.graph.model import ERROR, REENTER, Edge
from threadle.graph.node_type import NodeType
from threadle.graph.params import names_in
from threadle.sdk.wire_rules import breaches, wire_rules
from threadle.shortening import first_few
from threadle_authoring.step_lint import params_used, step_doubts

_MOST_NODES_BACK = 200
_EMPTY = "it is empty, so what it alone feeds does nothing"


class Remark(NamedTuple):
    message: str
    node: str | None = None
    edge: Edge | None = None
    place: str | None = None
    is_harmless: bool = False
    is_loose: bool = False
    """A wire is missing."""


def lint(plan: Plan, node_types: Mapping[str, NodeType]) -> Iterator[Remark]:
    edges, _ = wires_of(plan.graph, node_types)
    for breach in breaches(plan.graph, edges, wire_rules(node_types)):
        yield Remark(breach.message, breach.node, breach.edge, is_harmless=breach.is_harmless)
    live = [node for node in plan.nodes if node.executes and node.type.run]
    for node in live:
        key = node.type.from_file
        if key and node.config and not node.type.needs_wire and not node.node.data.get(key):
            yield _about(node, Problem.at(f"data.{key}", _EMPTY))
        for doubt in unproven_types(node):
            yield _about(node, doubt)._replace(is_harmless=True)
    # A sub-workflow's exits and ceiling are the business of the graph that uses it.
    if plan.graph.kind == "workflow":
        yield from (remark._replace(is_loose=True) for remark in _loose_ends(plan, live))
        yield from _no_ceiling(plan, live)
    yield from _optional_branches(live)
    yield from _params(plan)
    yield from (Remark(doubt, is_harmless=is_meant) for doubt, is_meant in step_doubts(plan))
    for found in unfilled(plan.graph, plan.nodes):
        if not found.is_slip:
            yield Remark(found.message, is_harmless=True)
    yield from _unread(plan, node_types)


def _about(node: PlannedNode, what: str) -> Remark:
    return Remark(node.node.problem(what))


def _loose_ends(plan: Plan, live: list[PlannedNode]) -> Iterator[Remark]:
    if not (plan.has_steps or any(node.type.is_output for node in plan.nodes)):
        yield Remark("there is no output node, so a run gives no result. Add one.", place="nodes")
    named = {use.target for use in plan.uses or ()}
    for node in live:
        wired = {wire.port for wire in (*node.targets, *node.reentries)}
        if node.type.is_output or node.members or node.node.flow or node.id in named:
            continue
        if node.own_outputs and node.targets:
            for port in node.own_outputs[None in wired :]:
                if port.name and port.name not in wired:
                    yield _about(node, f'its port "{port.name}" is not wired')._replace(
                        is_harmless=True
                    )
        elif not wired - {ERROR}:
            yield _about(node, "its result reaches no output. Wire it on, or remove the node.")
        else:
            optional = (ERROR, *node.type.failure_ports)
            for arm in (arm for arm in node.outputs if arm not in wired and arm not in optional):
                if arm == REENTER:
                    yield _about(node, f'it never loops, as no wire leaves by "out:{REENTER}"')
                elif None not in wired:
                    yield _about(
                        node,
                        f'its arm "{arm}" goes nowhere, so a run that takes it ends as done with '
                        f'nothing to show. Wire "out:{arm}" to an output, a gate or a tripwire.',
                    )


def _optional_branches(live: list[PlannedNode]) -> Iterator[Remark]:
    """Where one wire may be dead while another is live, and a step is then skipped."""
    arms = [wire for node in live for wire in node.targets if is_decision(node, {wire.port})]
    optional = reach((wire.target for wire in arms), lambda node: (w.target for w in node.targets))
    acting = (node for node in optional if node.acts)
    for node in sorted(
        optional & reach(acting, lambda node: (wire.source for wire in node.sources)),
        key=lambda node: node.rank,
    ):
        picks = node.type.picks and node.config and node.type.picks(node.config)
        if len(node.sources) < 2 or picks or node.reentries or not node.executes:
            continue
        found = islice(own_sources([[wire] for wire in node.sources]), _MOST_NODES_BACK)
        deciders = {wire: source for wire, source, ports in found if is_decision(source, ports)}
        if not deciders or (node.type.merges and len(deciders) == len(node.sources)):
            continue
        names = first_few([source.node.label for source in deciders.values()], 3)
        skipped = "it is" if node.acts else "the steps after it are"
        if node.type.merges:
            advice = (
                f"{skipped} skipped if no branch behind {names} is taken, as its other inputs "
                "passed no decision. To go on even then, wire the other arm into this knot too."
            )
        else:
            advice = (
                f"{skipped} skipped whenever a branch behind {names} is not taken, whatever "
                "else arrives. To merge optional branches, wire them into a knot, and only the "
                "knot on. To go on when none is taken, wire the other arm into that knot too."
            )
        yield _about(node, advice)._replace(is_harmless=True)


def _no_ceiling(plan: Plan, live: list[PlannedNode]) -> Iterator[Remark]:
    agents = [node for node in live if node.agent]
    if agents and plan.ceiling is None:
        first = next((node for node in agents if node.loop), agents[0])
        what = "calls an agent in a loop" if first.loop else "calls an agent"
        fix = "Set one under Params on the canvas, or as `settings.spendTripwireUsd` in the file."
        fix = "Set `budget` at the top of the file." if plan.graph.source else fix
        yield _about(first, f"it {what}, and the graph has no spend ceiling. {fix}")


def _params(plan: Plan) -> Iterator[Remark]:
    declared = {param.name: index for index, param in enumerate(plan.graph.params)}
    used = params_used(plan)
    for node in (each for each in plan.nodes if not (each.node.flow or each.in_sub_workflow)):
        for key in node.type.templates if node.type.run else node.node.data:
            names = names_in(node.node.data.get(key))
            for name in dict.fromkeys(name for name in names if name not in declared):
                why = f'the param "{name}" is not declared in "params"'
                yield _about(node, Problem.at(f"data.{key}", why))
            used.update(names)
    for name, index in declared.items():
        if name not in used:
            marker = f" params.{name} " if plan.has_steps else f"param:{name}"
            unused = f'the param "{name}" is never used. Write {{{{{marker}}}}}, or remove it.'
            yield Remark(unused, place=f"params[{index}]")


def _unread(plan: Plan, node_types: Mapping[str, NodeType]) -> Iterator[Remark]:
    blocks = {node.id for node in plan.nodes if node.members and node.node.flow}
    for stray in plan.strays:
        # The steps of a block take on such keys as its `isolation`.
        is_handed_down = (
            stray.node
            and stray.node.id in blocks
            and any(stray.key in each.node.data for each in all_members(plan.by_id[stray.node.id]))
        )
        if not (stray.is_a_remark or is_handed_down):
            unread = Problem.at(stray.json_path, f'nothing reads the field "{stray.key}"')
            yield Remark(stray.node.problem(unread) if stray.node else unread)
    frame_types = {name for name, kind in node_types.items() if kind.is_frame}
    frames = {node.id for node in plan.graph.nodes if node.type in frame_types}
    for node in plan.graph.nodes:
        if node.sub_of and node.sub_of not in frames:
            yield Remark(f'{node.label}: its subOf, "{node.sub_of}", is not a frame', node.id)
