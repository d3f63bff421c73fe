"""Run a target."""

from __future__ import annotations

import contextlib
import functools
import json
from collections.abc import Awaitable, Callable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

import trio

from threadle.actions import copies, trust
from threadle.actions.formats import located
from threadle.actions.frontend import Frontend, Started
from threadle.actions.history import History
from threadle.actions.listeners import ListenerDispatcher
from threadle.actions.moving import folder_id
from threadle.actions.target import Target
from threadle.actions.targets import TargetName, find_target
from threadle.agents.on_demand import choose_agents, make_agents
from threadle.app import App
from threadle.engine.options import RunOptions
from threadle.engine.plan import Plan
from threadle.engine.preflight import Preflight
from threadle.engine.result import RunResult
from threadle.engine.run import Run
from threadle.engine.run_option import RunOption
from threadle.errors import Refused, ThreadleError, Unconfirmed
from threadle.store.graphs import now_ms
from threadle.store.journal.jobs import Job, Journal
from threadle.store.journal.writer import JobWriter

if TYPE_CHECKING:
    pass


async def run_target(
    app: App,
    name: TargetName | Target,
    options: RunOptions,
    frontend: Frontend,
    note_id: Callable[[str], None] | None = None,
) -> RunResult:
    """Raises `Refused`, having changed nothing, if the graph may not run.

    `note_id` gets the job's id before the job exists, so that no crash leaves one unrecorded.
    """
    target = await frontend.run_blocking(find_target, app, name, options.directory)
    run_blocking = runner_for_planning(app, options.extra, frontend)
    planning = (plan_for, app, target, options, lambda node: frontend.gatekeeper is not None)
    plan = await run_blocking(*planning)
    if frontend.ask_to_trust and _calls_agents(plan):
        from threadle.actions.agent_clis import offer_trust

        if await offer_trust(app, plan, frontend.ask_to_trust):
            plan = await run_blocking(*planning)
    await clear_to_run(app, target, plan, frontend)
    with frontend.journal(app) as journal:
        if options.ephemeral or plan.stand_in:
            graph_id = copies.copy_id(target, "ephemeral")
        else:
            graph_id = await frontend.run_blocking(copies.keep_copy, app, target)
        with journal.owning(job_id := journal.new_job_id()):
            if note_id:
                note_id(job_id)
            data = {"createdAt": now_ms(), "detached": frontend.detached}
            job = await frontend.run_blocking(
                begin_apart, app, job_id, graph_id, data, target, plan
            )
            return await execute_job(app, journal, Started(job, target, plan, False), frontend)


def runner_for_planning(
    app: App, extra: Mapping[str, Any], frontend: Frontend
) -> Callable[..., Awaitable[Any]]:
    """Asking other machines takes too long for the event loop, whatever the front end."""
    known = app.registry.all(RunOption) if extra else {}
    if any(name in known and known[name].site for name in extra):
        return functools.partial(trio.to_thread.run_sync, abandon_on_cancel=True)
    return frontend.run_blocking


def plan_for(
    app: App,
    target: Target,
    options: RunOptions,
    can_answer: Callable[[str], bool],
    inherited: Mapping[str, str] | None = None,
    resumed: bool = False,
) -> Plan:
    options = options._replace(directory=str(Path(options.directory).expanduser().resolve()))
    earlier = None
    if options.from_nodes or options.only_nodes:
        history = History(app, target, options.directory)
        # Earlier results and today's default params would not belong together.
        earlier, inherited = history.last_states, inherited or history.last_params()
    plan = Preflight(app, target.graph, options, resumed).plan(
        can_answer, earlier, inherited or {}, choose_agents
    )
    plan.warnings.extend(target.link_warnings)
    if earlier:
        guards = {node.id for node in plan.nodes if node.passed_before}
        return plan._replace(kept=history.steps_of(guards))
    return plan


def begin_job(
    journal: Journal, job_id: str, graph_id: str, data: dict[str, Any], target: Target, plan: Plan
) -> Job:
    facts = {
        "label": plan.options.label or target.graph.name,
        "directory": plan.options.directory,
        "folderId": folder_id(plan.options.directory),
        "rehearsal": plan.stand_in is not None,
        "ceiling": plan.ceiling,
        "error": None,
    }
    start = {
        "kind": target.kind,
        "ref": target.ref,
        "entry": target.entry,
        "format": target.format,
        "buildsOn": target.builds_on,
        "graph": json.dumps(target.graph.document, check_circular=False),
        "options": plan.options._replace(accept_imported=False).to_json(),
        "code": code_of(plan),
    }
    return journal.begin(job_id, graph_id, data | facts, start)


def begin_apart(app: App, *facts: *tuple[str, str, dict[str, Any], Target, Plan]) -> Job:
    """`begin_job` on a connection of its own, so that any thread may do it."""
    with Journal(app.home) as own:
        return begin_job(own, *facts)


def code_of(plan: Plan) -> list[str]:
    return [code for node in plan.nodes for code in node.code]


def _calls_agents(plan: Plan) -> bool:
    return any(node.agent for node in plan.nodes)


async def clear_to_run(app: App, target: Target, plan: Plan, frontend: Frontend) -> None:
    frontend.check(plan)
    problems = located(target.graph.source, plan.problems)
    if _calls_agents(plan):
        from threadle.actions.agent_clis import outdated_clis

        problems = [*problems, *await outdated_clis(app, plan)]
    why = (
        None
        # A dry run starts no program, but it does run the code that asks for the steps.
        if plan.inert and not plan.is_dynamic
        else await frontend.run_blocking(trust.why_unconfirmed, app, target, plan)
    )
    if why and not plan.options.accept_imported:
        manifest = [*trust.manifest(plan), *target.notices]
        agreed = None if problems else await frontend.confirm(why, manifest)
        if not agreed:
            listed = "".join(f"\n    {line}" for line in manifest) if agreed is None else ""
            raise Unconfirmed(
                f"imported workflow not yet confirmed: {why}. Agree to it on the canvas or at "
                "the prompt (in a terminal: --accept-imported)."
                f"{listed and ' It would execute:'}{listed}",
                *problems,
                *app.registry.problems,
                why=why,
                manifest=trust.manifest_rows(plan),
                lines=manifest,
            )
    if problems:
        raise Refused(*problems, *app.registry.problems)
    if why:
        trust.confirm(app, target.graph)
        trust.confirm_code(app, plan)


async def execute_job(
    app: App,
    journal: Journal,
    started: Started,
    frontend: Frontend,
    standing: dict[str, Any] | None = None,
    *,
    adopted: bool = False,
) -> RunResult:
    job, target, plan, _ = started
    frontend.started(started)
    with contextlib.closing(JobWriter(journal.path, job, frontend.committer)) as writer:
        dispatcher = ListenerDispatcher(frontend)
        agents = functools.partial(make_agents, is_watched=frontend.is_watched)
        run = Run(app, plan, journal, writer, job, dispatcher.listen, agents)
        run.gatekeeper, run.wakeup = frontend.gatekeeper, frontend.wakeup
        run.graph_files, run.notices = target.files, target.notices
        run.results.keep_handled_errors(standing or {})
        run.waits.on_hold = adopted
        result = await dispatcher.execute(run)
    if not result.rehearsal and result.status != "waiting" and not target.in_place:
        try:
            if app.graphs.has(result.graph_id):
                await frontend.run_blocking(copies.write_back, app, result)
        except (ThreadleError, OSError) as error:
            frontend.warn(f"the results are in the journal, not in the graph: {error}")
    return result
