"""Turns a graph into a plan, finding every reason not to run it. Starts and writes nothing."""

from __future__ import annotations

import copy
import functools
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from threadle.app import App
from threadle.engine import wiring
from threadle.engine.local_launcher import LOCAL
from threadle.engine.nesting import running_frames
from threadle.engine.options import RunOptions
from threadle.engine.partial import EarlierStates, narrow
from threadle.engine.placeholders import unfilled
from threadle.engine.plan import Plan, PlannedNode
from threadle.engine.plugin_options import PluginOptions
from threadle.engine.ports import check_ports
from threadle.engine.setup import Declarations, Setup
from threadle.errors import Problem, Refused, StepError, ThreadleError, Unwired
from threadle.graph import params
from threadle.graph.frames import FOR_EACH, wires_of
from threadle.graph.misplaced import slips
from threadle.graph.model import REENTER, Edge, Graph, Stray, reading_order, stray_keys
from threadle.graph.node_type import NodeType
from threadle.structuring import json_keys, structure, unknown_name

NOT_WIRED = Unwired("its required input is not wired. Connect it, or mute the node.")
_NO_INPUT = Unwired('it has nothing to work on. Write its prompt, or give it an "input".')
_MOST_PLACES = 8


class Preflight(Declarations):
    def __init__(self, app: App, graph: Graph, options: RunOptions, resumed: bool = False) -> None:
        super().__init__(app, graph, options, resumed)
        self._edges: list[Edge] = []
        """The edges, with no frame at either end."""
        self._problems: list[str] = []
        self._malformed: list[str] = []
        self._frames_are_sound = True

    def plan(
        self,
        can_answer: Callable[[str], bool],
        earlier: EarlierStates | None,
        inherited: Mapping[str, str],
        choose_agents: Callable[[Preflight], None],
    ) -> Plan:
        """`can_answer` says whether someone will answer the gate with that node id.

        `earlier` is for a partial run. `inherited` params count where the graph still has them.
        """
        options = self.options
        if not Path(options.directory).is_dir():
            self._problems.append(f"the project directory {options.directory} does not exist")
        extra = PluginOptions(self.app, options)
        stand_in = extra.stand_in()
        self.is_rehearsal = stand_in is not None
        self.unused_options = extra.settle()
        self.options = options._replace(extra=extra.values)
        self.launcher = LOCAL if self.is_rehearsal else extra.launcher() or LOCAL
        by_id = self._wired_nodes()
        outline = None
        if any(node.flow for node in self.graph.nodes) and self._frames_are_sound:
            from threadle.engine.known_params import fill_settings
            from threadle.engine.outline import Outline

            outline = Outline(self.app.registry, self.graph, by_id)
            fill_settings(outline, self._resolve_params(list(by_id.values()), inherited)[0])
        if earlier:
            narrow(by_id, options, earlier)
        nodes = sorted(by_id.values(), key=lambda planned: reading_order(planned.node))
        for rank, node in enumerate(nodes):
            node.rank = rank
            self._prepare(node)
        for node in nodes:
            if node.own_inputs or node.own_outputs:
                check_ports(self, node)
        for name in sorted(self.unused_options):
            self.warnings.append(f"--{name} has no effect: no node of this graph takes it")
        strays = self._refuse_slips(by_id)
        for node, problem in wiring.bare_handles(by_id, self._edges):
            self.block(node, problem)
        if self.agents or options.provider:
            choose_agents(self)
        values = self._params(nodes, inherited)
        for each in unfilled(self.graph, nodes):
            # A job that has begun is left to finish.
            if each.is_sure and not self.resumed:
                self._problems.append(each.message)
            elif each.is_slip:
                self.warnings.append(each.message)
        self._problems += [Blocked(why, blocked) for why, blocked in self._blocked.items()]
        gates = [
            n
            for n in nodes
            if n.type.asks_user and n.executes and not (n.passed_before or can_answer(n.id))
        ]
        if gates and not options.approve_all:
            self._problems.append(
                f"this workflow has {len(gates)} interactive gate(s) and nobody to answer: "
                f"{_places(gates)}. Run it where you can answer, or have every gate approved "
                "(in a terminal: --approve-all)."
            )
        self._problems += wiring.arrange(nodes)
        if outline:
            from threadle.engine.shapes import FieldCheck

            FieldCheck(outline)
            self._problems += outline.problems
        return Plan(
            graph=self.graph,
            options=self.options,
            nodes=nodes,
            params=values,
            ceiling=self._ceiling(),
            stand_in=stand_in,
            inert=extra.inert,
            actions=self.actions,
            warnings=self.warnings,
            problems=self._problems,
            malformed=self._malformed,
            strays=strays,
            launcher=self.launcher,
            by_id=by_id,
            uses=[use for _, _, use in outline.uses] if outline else None,
            prepare_again=functools.partial(self._prepare_again, choose_agents),
        )

    def _prepare_again(
        self, choose_agents: Callable[[Preflight], None], node: PlannedNode, data: dict[str, Any]
    ) -> PlannedNode:
        late = Preflight(self.app, self.graph, self.options, resumed=True)
        late.is_rehearsal, late.launcher, late.shared = (
            self.is_rehearsal,
            self.launcher,
            self.shared,
        )
        filled = copy.copy(node)
        filled.node = node.node.with_data({**node.node.data, **data})
        filled.script = copy.copy(node.script)
        filled.script.late, filled.code = False, ()
        late._prepare(filled)
        choose_agents(late)
        problems = [*late._blocked]
        confirmed = {action.untrusted for action in self.actions}
        problems += [
            a.untrusted.why for a in late.actions if a.untrusted and a.untrusted not in confirmed
        ]
        if problems:
            raise StepError(" ".join(problems), retry=False)
        return filled

    def _wired_nodes(self) -> dict[str, PlannedNode]:
        types = self.app.registry.all(NodeType)
        nodes = {}
        for node in self.graph.nodes:
            node_type = types.get(node.type) or NodeType(node.type, "", object, None)
            if node_type.run or node.type not in types:
                nodes[node.id] = PlannedNode(node, node_type)
        self._edges, problems = wires_of(self.graph, types)
        drawn = (node for node in self.graph.nodes if node.id not in nodes)
        if not problems and any(node.flow or node.data.get(FOR_EACH) for node in drawn):
            try:
                nodes |= running_frames(self.graph, types, nodes)
            except Refused as refusal:
                problems += refusal.problems
        self._problems += problems
        self._frames_are_sound = not problems
        wiring.connect(nodes, self._edges)
        return nodes

    def _refuse_slips(self, nodes: Mapping[str, PlannedNode]) -> list[Stray]:
        """Returns the other keys that nothing reads."""
        registry, types = self.app.registry, self.app.registry.all(NodeType)
        strays = dict.fromkeys(
            stray_keys(self.graph, lambda t: types[t].data_keys(registry) if t in types else None)
        )
        if not strays:
            return []
        said = set(self._blocked)  # Reading a config finds some near misses too.
        for stray, why in list(slips(strays)):
            node = stray.node and nodes.get(stray.node.id)
            if node and not node.executes:
                continue
            del strays[stray]
            if stray.within == "data" and why in said:
                continue
            self._malformed.append(stray.node.problem(why) if stray.node else why)
            if node:
                self.block(node, why)
            else:
                self._problems.append(self._malformed[-1])
        return list(strays)

    def _prepare(self, node: PlannedNode) -> None:
        node_type = node.type
        if node_type.run is None and not node_type.is_frame:
            types = self.app.registry.all(NodeType)
            advice = "Install the plugin that has it, or mute the node."
            advice += self.app.registry.disabled_hint
            opening = f'unknown node type "{node_type.id}"'
            self.block(node, unknown_name(opening, node_type.id, types, advice))
            return
        node.outputs = node_type.outputs
        try:
            node.config = structure(node.node.data, node_type.config, "data")
            if node_type.prepare:
                node.config = node_type.prepare(node.config, Setup(self, node))
            for option in node_type.options(self.app.registry):
                if not node.node.data.keys().isdisjoint(json_keys(option.config).values()):
                    extra: object = structure(node.node.data, option.config, "data")
                    if option.prepare:
                        option.prepare(extra, Setup(self, node))
        except Exception as error:
            if node.config is None and node.executes:
                self._malformed += map(node.node.problem, _problems_in(error))
            node.config = None
            for problem in _problems_in(error):
                self.block(node, problem)
        if node.seed and not (node.costly or node.frame) and REENTER not in node.outputs:
            node.seed, node.passed_before = None, not node.pure
        has_input = node.has_input or node.has_own_input or (node.node.flow and node_type.picks)
        # With a config that was refused, there is no telling whether it has its own.
        may_have_own = node.config is None and node.node.flow
        if node_type.needs_wire and not (has_input or may_have_own):
            self.block(node, _NO_INPUT if node.node.flow else NOT_WIRED)
        if node.costly and not node.in_scope:
            self.block(node, "it has no earlier result to take. Run the whole graph first.")
        if node.reentries or any(wire.port for wire in node.targets):
            for problem in wiring.port_problems(node):
                self.block(node, problem)

    def _resolve_params(
        self, nodes: list[PlannedNode], inherited: Mapping[str, str]
    ) -> tuple[dict[str, str], list[str]]:
        mentioned: set[str] = set()
        needed: set[str] = set()
        for node in nodes:
            for key in () if node.node.flow or node.in_sub_workflow else node.type.templates:
                if names := params.names_in(node.node.data.get(key)):
                    mentioned.update(names)
                    needed.update(names if node.executes else ())
        known = mentioned.union(param.name for param in self.graph.params)
        given = {name: inherited[name] for name in known.intersection(inherited)}
        self.options = self.options._replace(params={**given, **self.options.params})
        return params.resolve(self.graph, self.options.params, mentioned, needed)

    def _params(self, nodes: list[PlannedNode], inherited: Mapping[str, str]) -> dict[str, str]:
        values, problems = self._resolve_params(nodes, inherited)
        self._problems += problems
        for node, check in () if problems else self.param_checks:
            try:
                if node.node.flow:
                    check(functools.partial(_fill_known, node))
                elif not node.in_sub_workflow:
                    check(lambda text: params.fill(text, values))
            except Exception as error:
                for problem in _problems_in(error):
                    self.block(node, problem)
        return values

    def _ceiling(self) -> float | None:
        own, given = self.graph.settings.spend_tripwire_usd, self.options.max_spend
        if given is None or own is None or self.options.lifts_ceiling:
            return own if given is None else given
        if own < given:
            self.warnings.append(
                f"the graph's own ceiling, ${own:g}, is below the one given, and holds"
            )
        return min(own, given)


class Blocked(Problem):
    """A problem that some nodes share."""

    why: str
    nodes: list[PlannedNode]

    def __new__(cls, why: str, nodes: list[PlannedNode]) -> Blocked:
        problem = super().__new__(cls, f"{_places(nodes)}: {why}", option=Problem(why).option)
        problem.why, problem.nodes = why, nodes
        return problem

    def __reduce__(self) -> tuple[type[str], tuple[str]]:
        return str, (str(self),)


def _fill_known(node: PlannedNode, text: str) -> str:
    from threadle.engine.known_params import fill_known

    return fill_known(node, text)[0]


def _problems_in(error: Exception) -> tuple[str, ...]:
    if isinstance(error, Refused):
        return error.problems
    if isinstance(error, ThreadleError):
        return (str(error),)
    return (f"its plugin failed: {type(error).__name__}: {error}",)


def _places(nodes: list[PlannedNode]) -> str:
    more = f" and {len(nodes) - _MOST_PLACES} more" if len(nodes) > _MOST_PLACES else ""
    return ", ".join(node.node.label for node in nodes[:_MOST_PLACES]) + more
