"""Run a target, or resume a job."""

from __future__ import annotations

import contextlib
import json
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import trio

from threadle.actions import copies, trust
from threadle.actions.targets import Target, TargetName, find_target
from threadle.app import App
from threadle.engine.events import Event, Log
from threadle.engine.executor import execute
from threadle.engine.options import RunOptions
from threadle.engine.plan import Plan
from threadle.engine.preflight import Preflight
from threadle.engine.result import RunResult
from threadle.engine.run import Run
from threadle.errors import Refused, ThreadleError
from threadle.graph.model import parse_graph
from threadle.store.graphs import now_ms, read_graph
from threadle.store.journal.jobs import Job, Journal
from threadle.store.journal.writer import JobWriter

if TYPE_CHECKING:
    from threadle.engine.gates import Gatekeeper


class Started(NamedTuple):
    job: Job
    target: Target
    plan: Plan
    resumed: bool


class Frontend:
    """Whoever starts a run. As it stands, it shows nothing and can answer nothing."""

    gatekeeper: Gatekeeper | None = None

    def __init__(self) -> None:
        self.stop = trio.Event()

    def check(self, plan: Plan) -> None:
        """A last chance to refuse, before anything is stored or spent."""

    async def confirm(self, why: str, manifest: list[str]) -> bool | None:
        """Whether the user agrees to run this; None if there is nobody to ask."""
        return None

    def started(self, started: Started) -> None:
        pass

    def listen(self, event: Event) -> None:
        pass


async def run_target(
    app: App, name: TargetName, options: RunOptions, frontend: Frontend
) -> RunResult:
    """Raises `Refused`, having changed nothing, if the graph may not run."""
    target = find_target(app, name)
    plan = plan_for(app, target, options, lambda node: frontend.gatekeeper is not None)
    await _clear_to_run(app, target, plan, frontend)
    with Journal(app.home) as journal:
        if options.ephemeral or plan.stand_in:
            graph_id = copies.copy_id(target, "ephemeral")
        else:
            graph_id = copies.keep_copy(app, target)
        with journal.owning(job_id := journal.new_job_id()):
            job = begin_job(journal, job_id, graph_id, {"createdAt": now_ms()}, target, plan)
            return await _execute(app, journal, Started(job, target, plan, False), frontend)


async def resume_job(
    app: App, job_id: str, changes: Mapping[str, Any], frontend: Frontend
) -> RunResult:
    """Go on with a job, on its graph as it is now. `changes` are fields of `RunOptions`."""
    with Journal(app.home) as journal, journal.owning(journal.job(job_id).id) as owned:
        if not owned:
            raise Refused(f"{job_id} is still running. Follow it with `threadle attach {job_id}`.")
        job, start = journal.job(job_id), journal.record(job_id, "start")
        target = _as_it_is_now(app, job, start)
        passed = [*journal.records(job, "answer").values(), *journal.records(job, "step").values()]
        answered = {record["node"] for record in passed}
        plan = plan_for(
            app,
            target,
            _changed(RunOptions(**start["options"]), changes),
            lambda node: frontend.gatekeeper is not None or node in answered,
            start["options"]["params"],
        )
        if job.data["rehearsal"] != (plan.stand_in is not None):
            raise Refused("a rehearsal and a real run cannot be mixed in one job. Start a new run.")
        await _clear_to_run(app, target, plan, frontend)
        if target.file and not (plan.options.ephemeral or plan.stand_in):
            copies.keep_copy(app, target)
        if job.status != "done":
            from threadle.process import end_piped

            await end_piped(job.id)
        job = begin_job(journal, job_id, job.graph_id, job.data, target, plan)
        return await _execute(app, journal, Started(job, target, plan, True), frontend)


def plan_for(
    app: App,
    target: Target,
    options: RunOptions,
    can_answer: Callable[[str], bool],
    inherited: Mapping[str, str] | None = None,
) -> Plan:
    options = options._replace(directory=str(Path(options.directory).expanduser().resolve()))
    earlier = None
    if options.from_nodes or options.only_nodes:
        from threadle.actions.history import History

        history = History(app, target, options.directory)
        # Earlier results and today's default params would not belong together.
        earlier, inherited = history.last_states, inherited or history.last_params()
    return Preflight(app, target.graph, options).plan(can_answer, earlier, inherited or {})


def begin_job(
    journal: Journal, job_id: str, graph_id: str, data: dict[str, Any], target: Target, plan: Plan
) -> Job:
    facts = {
        "label": target.graph.name,
        "directory": plan.options.directory,
        "rehearsal": plan.stand_in is not None,
        "error": None,
    }
    start = {
        "kind": target.kind,
        "ref": target.ref,
        "graph": json.dumps(target.graph.document, check_circular=False),
        "options": plan.options._replace(accept_imported=False).to_json(),
    }
    return journal.begin(job_id, graph_id, data | facts, start)


async def _clear_to_run(app: App, target: Target, plan: Plan, frontend: Frontend) -> None:
    frontend.check(plan)
    problems = plan.problems
    why = None if plan.inert else trust.why_unconfirmed(app, target, plan)
    if why and not plan.options.accept_imported:
        manifest = trust.manifest(plan)
        agreed = None if problems else await frontend.confirm(why, manifest)
        if not agreed:
            listed = "".join(f"\n    {line}" for line in manifest) if agreed is None else ""
            problems = [
                f"imported workflow not yet confirmed: {why}. Agree to it on a terminal, or pass "
                f"--accept-imported.{listed and ' It would execute:'}{listed}",
                *problems,
            ]
    if problems:
        raise Refused(*problems, *app.registry.problems)
    if why:
        trust.confirm(app, target.graph)
        trust.confirm_code(app, plan)


async def _execute(app: App, journal: Journal, started: Started, frontend: Frontend) -> RunResult:
    job, target, plan, _ = started
    frontend.started(started)
    with contextlib.closing(JobWriter(journal.path, job)) as writer:
        run = Run(app, plan, journal, writer, job, frontend.listen)
        run.gatekeeper, run.graph_file = frontend.gatekeeper, target.file
        result = await execute(run, frontend.stop)
    if not result.rehearsal:
        try:
            if app.graphs.has(result.graph_id):
                copies.write_back(app, result)
        except (ThreadleError, OSError) as error:
            frontend.listen(Log(f"⚠ the results are in the journal, not in the graph: {error}"))
    return result


def _as_it_is_now(app: App, job: Job, start: Mapping[str, Any]) -> Target:
    target = Target(start["kind"], start["ref"], parse_graph(start["graph"], job.id))
    if target.file:
        return target._replace(graph=read_graph(target.file)) if target.file.is_file() else target
    if target.kind != "inline" and app.graphs.has(job.graph_id):
        return target._replace(graph=app.graphs.load(job.graph_id))
    return target


def _changed(options: RunOptions, changes: Mapping[str, Any]) -> RunOptions:
    new = options._replace(**changes)
    return new._replace(
        params=changes.get("params", {}),
        extra={**options.extra, **new.extra},
        allowed_tools=[*dict.fromkeys([*options.allowed_tools, *new.allowed_tools])],
        lifts_ceiling=options.lifts_ceiling or "max_spend" in changes,
        # The old flag named a model of the old provider.
        model=changes.get("model", "default")
        if options.model and new.provider != options.provider
        else new.model,
    )
