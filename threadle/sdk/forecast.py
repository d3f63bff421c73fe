"""Say what a run would do, by running the real executor up to each costly step."""

from __future__ import annotations

import contextlib
import tempfile
from pathlib import Path
from typing import Literal, NamedTuple

import trio

from threadle.actions import trust
from threadle.actions.formats import located
from threadle.actions.history import History
from threadle.actions.running import begin_job, plan_for
from threadle.actions.target import Target
from threadle.actions.targets import TargetName, find_target
from threadle.agents.on_demand import make_agents
from threadle.app import App
from threadle.engine.executor import execute
from threadle.engine.options import RunOptions
from threadle.engine.run import Run
from threadle.errors import Refused
from threadle.store.events import Event, NodeState, Spend, StepAdded
from threadle.store.journal.database import journal_path
from threadle.store.journal.jobs import Journal
from threadle.store.journal.writer import JobWriter


class Forecast(NamedTuple):
    node: str
    title: str
    action: Literal["run", "reuse", "maybe", "skip"]
    why: str
    last_spend: Spend | None


async def forecast(app: App, name: TargetName | Target, options: RunOptions) -> list[Forecast]:
    """One entry for each node that costs something. Nothing is spent or stored."""
    target = find_target(app, name, options.directory)
    plan = plan_for(app, target, options._replace(approve_all=True), lambda node: True)
    if plan.problems:
        raise Refused(*located(plan.graph.source, plan.problems), *app.registry.problems)
    if plan.is_dynamic and (why := trust.why_unconfirmed(app, target, plan)):
        raise Refused(
            f"to plan this workflow is to run its code, which is not confirmed: {why}. Run it "
            "once, or name its file."
        )
    added: list[StepAdded] = []

    def listen(event: Event) -> None:
        if isinstance(event, StepAdded) and event.costly:
            added.append(event)

    with contextlib.ExitStack() as stack:
        scratch = stack.enter_context(tempfile.TemporaryDirectory())
        journal = stack.enter_context(Journal(Path(scratch)))
        job = begin_job(journal, journal.new_job_id(), "", {}, target, plan)
        writer = stack.enter_context(contextlib.closing(JobWriter(journal.path, job)))
        run = Run(app, plan, journal, writer, job, listen, make_agents)
        run.forecast, run.graph_files = True, target.files
        if journal_path(app.home).exists():
            run.results.history = stack.enter_context(Journal(app.home))
        result = await execute(run, trio.Event())
    if result.error:
        raise Refused(f"the run would fail at {result.error}")
    spends = History(app, target, plan.options.directory).last_spends()
    titles = {node.id: node.title for node in plan.nodes if node.costly}
    titles |= {step.node: step.title for step in added}
    explanations, states = run.results.explanations, run.nodes.states
    entries = [
        Forecast(node, titles[node], *_verdict(state, explanations), spends.get(node))
        for node, state in states.items()
        if node in titles
    ]
    return entries + [
        Forecast(node.id, node.title, "maybe", "only running tells what it asks for next", None)
        for node in plan.nodes
        if node.type.dynamic and node.id in states and states[node.id].code == "would run"
    ]


def _verdict(
    state: NodeState, explanations: dict[str, str]
) -> tuple[Literal["run", "reuse", "maybe", "skip"], str]:
    if state.reused:
        return "reuse", "an earlier result holds"
    if state.code == "would run":
        return "run", explanations.get(state.node, "every new run calls its agents")
    if state.code == "input unknown":
        cause = f'"{state.cause}"' if state.cause else "an earlier step"
        return "maybe", f"depends on what {cause} gives"
    return "skip", state.reason or "no items"
