"""Run a target, or resume a job."""

from __future__ import annotations

import contextlib
import json
from collections.abc import AsyncIterator, Callable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar, TypeVarTuple

import trio

from threadle.actions import copies, trust
from threadle.actions.targets import Target, TargetName, find_target, linked
from threadle.app import App
from threadle.engine.bell import Bell
from threadle.engine.events import Event, Log
from threadle.engine.executor import execute
from threadle.engine.options import RunOptions
from threadle.engine.plan import Plan
from threadle.engine.preflight import Preflight
from threadle.engine.result import RunResult
from threadle.engine.run import POLL_S, Run
from threadle.errors import Conflict, Refused, ThreadleError, Unconfirmed
from threadle.graph.model import ERROR, parse_graph
from threadle.store.graphs import now_ms, read_graph
from threadle.store.journal.jobs import Job, Journal
from threadle.store.journal.writer import Committer, JobWriter

if TYPE_CHECKING:
    from threadle.engine.gates import Gatekeeper

T = TypeVar("T")
Args = TypeVarTuple("Args")


class Started(NamedTuple):
    job: Job
    target: Target
    plan: Plan
    resumed: bool


class Frontend:
    """Whoever starts a run. As it stands, it shows nothing and can answer nothing."""

    gatekeeper: Gatekeeper | None = None
    detached = False
    """The job is the server's: `stop` only suspends it, and the next server may adopt it."""
    committer: Committer | None = None
    """What the jobs of one process share to write with; with None, a job has its own."""

    def __init__(self) -> None:
        self.stop = trio.Event()
        self.bell = Bell(POLL_S)

    def journal(self, app: App) -> contextlib.AbstractContextManager[Journal]:
        """The connection with which the job reads, on the event loop."""
        return Journal(app.home)

    async def aside(self, work: Callable[[*Args], T], *args: *Args) -> T:
        """Do what is slow for a large graph, or may wait for a lock."""
        return work(*args)

    def check(self, plan: Plan) -> None:
        """A last chance to refuse, before anything is stored or spent."""

    async def confirm(self, why: str, manifest: list[str]) -> bool | None:
        """Whether the user agrees to run this; None if there is nobody to ask."""
        return None

    def started(self, started: Started) -> None:
        pass

    def listen(self, event: Event) -> None:
        pass

    def warn(self, message: str) -> None:
        """About something that went wrong after the job's log had ended."""
        self.listen(Log(f"⚠ {message}"))


async def run_target(
    app: App, name: TargetName | Target, options: RunOptions, frontend: Frontend
) -> RunResult:
    """Raises `Refused`, having changed nothing, if the graph may not run."""
    target = await frontend.aside(find_target, app, name, options.directory)
    plan = await frontend.aside(
        plan_for, app, target, options, lambda node: frontend.gatekeeper is not None
    )
    await _clear_to_run(app, target, plan, frontend)
    with frontend.journal(app) as journal:
        if options.ephemeral or plan.stand_in:
            graph_id = copies.copy_id(target, "ephemeral")
        else:
            graph_id = await frontend.aside(copies.keep_copy, app, target)
        with journal.owning(job_id := journal.new_job_id()):
            data = {"createdAt": now_ms(), "detached": frontend.detached}
            job = await frontend.aside(_begin, app, job_id, graph_id, data, target, plan)
            return await _execute(app, journal, Started(job, target, plan, False), frontend)


async def resume_job(
    app: App, job_id: str, changes: Mapping[str, Any], frontend: Frontend
) -> RunResult:
    """Go on with a job, on its graph as it is now. `changes` are fields of `RunOptions`."""

    def plan_again(job: Job) -> tuple[Target, Plan]:
        with Journal(app.home) as own:
            start = own.record(job_id, "start")
            passed = [*own.records(job, "answer").values(), *own.records(job, "step").values()]
        answered = {record["node"] for record in passed}
        target = linked(app, _as_it_is_now(app, job, start), job.data["directory"])
        return target, plan_for(
            app,
            target,
            _changed(RunOptions(**start["options"]), changes),
            lambda node: frontend.gatekeeper is not None or node in answered,
            start["options"]["params"],
        )

    async with _taken_over(app, job_id, frontend) as (journal, job):
        target, plan = await frontend.aside(plan_again, job)
        if target.file and not target.file.is_file():
            plan.warnings.append(f"{target.file} is gone, so the graph is as the job last saw it")
        if job.data["rehearsal"] != (plan.stand_in is not None):
            raise Refused("a rehearsal and a real run cannot be mixed in one job. Start a new run.")
        await _clear_to_run(app, target, plan, frontend)
        if target.file and not (plan.options.ephemeral or plan.stand_in):
            await frontend.aside(copies.keep_copy, app, target)
        await _end_leftovers(job)
        standing = _errors_that_stand(journal, job, plan)
        data = job.data | {"detached": frontend.detached}
        job = await frontend.aside(_begin, app, job_id, job.graph_id, data, target, plan)
        return await _execute(app, journal, Started(job, target, plan, True), frontend, standing)


async def adopt_job(app: App, job_id: str, frontend: Frontend) -> RunResult:
    """Wait again at a job's gates, on the graph that it began with, and spend nothing till then."""

    def plan_as_before(start: Mapping[str, Any]) -> tuple[Target, Plan]:
        target = _as_it_began(job_id, start)
        return target, plan_for(app, target, RunOptions(**start["options"]), lambda node: True)

    async with _taken_over(app, job_id, frontend) as (journal, job):
        if job.status != "waiting":
            raise Conflict(f"{job_id} waits no longer")
        if not journal.records(job, "gate"):
            journal.mark_interrupted(job)
            raise Conflict("it was paused, not at a gate")
        start = journal.record(job_id, "start")
        target, plan = await frontend.aside(plan_as_before, start)
        if plan.problems:
            raise Refused(*plan.problems)
        # With other code, finished steps would have to run again on the way to the gate.
        if start["code"] != _code_of(plan):
            raise Refused("the code of one of its nodes has changed")
        await _end_leftovers(job)
        started = Started(job, target, plan, True)
        return await _execute(app, journal, started, frontend, adopted=True)


@contextlib.asynccontextmanager
async def _taken_over(
    app: App, job_id: str, frontend: Frontend
) -> AsyncIterator[tuple[Journal, Job]]:
    with frontend.journal(app) as journal, contextlib.ExitStack() as lock:
        if not await frontend.aside(lock.enter_context, journal.owning(journal.job(job_id).id)):
            raise Refused(f"{job_id} is still running. Follow it with `threadle attach {job_id}`.")
        yield journal, journal.job(job_id)


async def _end_leftovers(job: Job) -> None:
    if job.status != "done":
        from threadle.process.tree import end_piped

        await end_piped(job.id)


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
    plan = Preflight(app, target.graph, options).plan(can_answer, earlier, inherited or {})
    plan.warnings.extend(target.link_warnings)
    if earlier:
        guards = {node.id for node in plan.nodes if node.passed_before}
        return plan._replace(kept=history.steps_of(guards))
    return plan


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
        "buildsOn": target.builds_on,
        "graph": json.dumps(target.graph.document, check_circular=False),
        "options": plan.options._replace(accept_imported=False).to_json(),
        "code": _code_of(plan),
    }
    return journal.begin(job_id, graph_id, data | facts, start)


def _begin(app: App, *facts: *tuple[str, str, dict[str, Any], Target, Plan]) -> Job:
    with Journal(app.home) as own:
        return begin_job(own, *facts)


def _code_of(plan: Plan) -> list[str]:
    return [code for node in plan.nodes for code in node.code]


async def _clear_to_run(app: App, target: Target, plan: Plan, frontend: Frontend) -> None:
    frontend.check(plan)
    problems = plan.problems
    why = None if plan.inert else await frontend.aside(trust.why_unconfirmed, app, target, plan)
    if why and not plan.options.accept_imported:
        manifest = [*trust.manifest(plan), *target.notices]
        agreed = None if problems else await frontend.confirm(why, manifest)
        if not agreed:
            listed = "".join(f"\n    {line}" for line in manifest) if agreed is None else ""
            raise Unconfirmed(
                f"imported workflow not yet confirmed: {why}. Agree to it on a terminal, or pass "
                f"--accept-imported.{listed and ' It would execute:'}{listed}",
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


async def _execute(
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
        run = Run(app, plan, journal, writer, job, frontend.listen)
        run.gatekeeper, run.bell = frontend.gatekeeper, frontend.bell
        run.graph_files, run.notices = target.files, target.notices
        run.let_stand(standing or {})
        if adopted:
            run.adopt()
        result = await execute(run, frontend.stop)
    if not result.rehearsal and result.status != "waiting":
        try:
            if app.graphs.has(result.graph_id):
                await frontend.aside(copies.write_back, app, result)
        except (ThreadleError, OSError) as error:
            frontend.warn(f"the results are in the journal, not in the graph: {error}")
    return result


def _errors_that_stand(journal: Journal, job: Job, plan: Plan) -> dict[str, Any]:
    """A failure that left by the error port was handled, and later work has been built on it.

    It gets another chance only if the job failed all the same, and no loop has moved on since.
    """
    may_retry = job.status in ("failed", "done")
    routed = {n.id for n in plan.nodes if n.costly and n.wired(ERROR) and (n.loop or not may_retry)}
    errors = journal.records(job, "error")
    return {key: error for key, error in errors.items() if error["node"] in routed}


def _as_it_began(job_id: str, start: Mapping[str, Any]) -> Target:
    graph = parse_graph(start["graph"], job_id)
    return Target(start["kind"], start["ref"], graph, builds_on=start.get("buildsOn"))


def _as_it_is_now(app: App, job: Job, start: Mapping[str, Any]) -> Target:
    target = _as_it_began(job.id, start)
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
