"""What to ask a user before a run starts."""

from __future__ import annotations

from threadle import NodeType, RunOption, config
from threadle.actions import trust
from threadle.actions.history import History
from threadle.actions.running import code_of, plan_for
from threadle.actions.target import Target
from threadle.actions.targets import find_target
from threadle.app import App
from threadle.engine.options import RunOptions
from threadle.engine.plan import Plan
from threadle.errors import Problem
from threadle.graph.model import Param
from threadle.graph.params import ParamProblem, names_in
from threadle.graph.portable import authored, digest
from threadle.structuring import structure
from threadle_web.shapes import ManifestEntry


@config
class GateAhead:
    node: str
    place: str


@config
class ParamAsked:
    name: str
    type: str
    description: str | None
    default: str | None
    last: str | None
    """Its value in the graph's last real run."""
    problem: str | None


@config
class AgentAhead:
    node_id: str
    provider: str
    model: str | None
    access: str


@config
class OptionWanted:
    id: str
    description: str


@config
class Consent:
    why: str
    manifest: list[ManifestEntry]
    notices: list[str]
    """What the graph takes in from other files."""
    digest: str
    """Changes with anything that the consent covers."""


@config
class Preview:
    params: list[ParamAsked]
    agents: list[AgentAhead]
    gates: list[GateAhead]
    options: list[OptionWanted]
    """Keys of `extra` that a problem asks for."""
    problems: list[str]
    """Other than those of params."""
    warnings: list[str]
    consent: Consent | None
    ceiling: float | None
    directory: str


def preview_run(app: App, target: Target, options: RunOptions) -> Preview:
    """Starts and stores nothing."""
    target = find_target(app, target, options.directory)
    plan = plan_for(app, target, options, lambda node: True)
    of_params = {each.name: each.why for each in plan.problems if isinstance(each, ParamProblem)}
    problems = [each for each in dict.fromkeys(plan.problems) if not isinstance(each, ParamProblem)]
    last = History(app, target, plan.options.directory).last_params()
    wanted = {problem.option for problem in problems if isinstance(problem, Problem)}
    return Preview(
        params=[
            ParamAsked(
                p.name, p.type, p.description, p.default, last.get(p.name), of_params.get(p.name)
            )
            for p in _params(plan)
        ],
        agents=[
            AgentAhead(node.id, agent.provider, agent.model, agent.effective_access)
            for node in plan.nodes
            if node.executes and (agent := node.agent)
        ],
        gates=gates_ahead(plan),
        options=[
            OptionWanted(option.id, option.description)
            for option in app.registry.all(RunOption).values()
            if option.id in wanted
        ],
        problems=[*problems, *app.registry.problems] if problems else [],
        warnings=list(plan.warnings),
        consent=None if plan.inert else _consent(app, target, plan),
        ceiling=plan.ceiling,
        directory=plan.options.directory,
    )


def gates_ahead(plan: Plan) -> list[GateAhead]:
    asking = (node for node in plan.nodes if node.type.asks_user and node.executes)
    return [GateAhead(node.id, node.node.label) for node in asking]


def _params(plan: Plan) -> list[Param]:
    """The params that it declares, then those that it only uses."""
    used = {
        name
        for node in plan.nodes
        if node.executes
        for key in node.type.templates
        for name in names_in(node.node.data.get(key))
    }
    declared = plan.graph.params
    return [*declared, *(Param(name) for name in sorted(used - {p.name for p in declared}))]


def _consent(app: App, target: Target, plan: Plan) -> Consent | None:
    if not (why := trust.why_unconfirmed(app, target, plan)):
        return None
    covered = {"graph": authored(target.graph, app.registry.all(NodeType)), "code": code_of(plan)}
    manifest = structure(trust.manifest_rows(plan), list[ManifestEntry])
    return Consent(why, manifest, list(target.notices), digest(covered))
