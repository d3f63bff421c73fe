"""What to ask a user before a run starts."""

from __future__ import annotations

from typing import Any

from threadle import NodeType, RunOption
from threadle.actions import trust
from threadle.actions.history import History
from threadle.actions.running import code_of, plan_for
from threadle.actions.target import Target
from threadle.actions.targets import find_target
from threadle.app import App
from threadle.engine.options import RunOptions
from threadle.engine.plan import Plan
from threadle.graph.model import Param
from threadle.graph.params import ParamProblem, names_in
from threadle.graph.portable import authored, digest

Row = dict[str, Any]


def preview_run(app: App, target: Target, options: RunOptions) -> Row:
    """Starts and stores nothing."""
    target = find_target(app, target, options.directory)
    plan = plan_for(app, target, options, lambda node: True)
    of_params = {each.name: each.why for each in plan.problems if isinstance(each, ParamProblem)}
    problems = [each for each in dict.fromkeys(plan.problems) if not isinstance(each, ParamProblem)]
    last = History(app, target, plan.options.directory).last_params()
    return {
        "params": [
            {"name": p.name, "type": p.type, "description": p.description, "default": p.default}
            | {"last": last.get(p.name), "problem": of_params.get(p.name)}
            for p in _params(plan)
        ],
        "agents": [
            {"nodeId": node.id, "provider": agent.provider, "model": agent.model}
            | {"access": agent.effective_access}
            for node in plan.nodes
            if node.executes and (agent := node.agent)
        ],
        "gates": gates_ahead(plan),
        "options": [
            {"id": option.id, "description": option.description}
            for option in app.registry.all(RunOption).values()
            if option.takes_value and any(f"--{option.id}" in problem for problem in problems)
        ],
        "problems": [*problems, *app.registry.problems] if problems else [],
        "warnings": plan.warnings,
        "consent": None if plan.inert else _consent(app, target, plan),
        "ceiling": plan.ceiling,
        "directory": plan.options.directory,
    }


def gates_ahead(plan: Plan) -> list[Row]:
    asking = (node for node in plan.nodes if node.type.asks_user and node.executes)
    return [{"node": node.id, "place": node.node.place} for node in asking]


def _params(plan: Plan) -> list[Param]:
    """Those that it declares, then those that it only uses."""
    used = {
        name
        for node in plan.nodes
        if node.executes
        for key in node.type.templates
        for name in names_in(node.node.data.get(key))
    }
    declared = plan.graph.params
    return [*declared, *(Param(name) for name in sorted(used - {p.name for p in declared}))]


def _consent(app: App, target: Target, plan: Plan) -> Row | None:
    if not (why := trust.why_unconfirmed(app, target, plan)):
        return None
    covered = {"graph": authored(target.graph, app.registry.all(NodeType)), "code": code_of(plan)}
    return {
        "why": why,
        "manifest": trust.manifest_rows(plan),
        "notices": target.notices,
        "digest": digest(covered),
    }
