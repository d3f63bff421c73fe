"""Go on with a job: at a user's wish, or as a server that finds it waiting."""

from __future__ import annotations

import contextlib
from collections.abc import AsyncIterator, Mapping
from typing import Any

from threadle.actions import copies
from threadle.actions.formats import read_workflow
from threadle.actions.frontend import Frontend, Started
from threadle.actions.moving import moved_with, project_now
from threadle.actions.running import (
    begin_apart,
    clear_to_run,
    code_of,
    execute_job,
    plan_for,
    runner_for_planning,
)
from threadle.actions.target import Target
from threadle.actions.targets import linked
from threadle.app import App
from threadle.engine.options import RunOptions
from threadle.engine.plan import Plan
from threadle.engine.programs import end_unwanted
from threadle.engine.result import RunResult
from threadle.errors import Conflict, Refused
from threadle.graph.model import ERROR, parse_graph
from threadle.store.journal.jobs import Job, Journal


async def resume_job(
    app: App, job_id: str, changes: Mapping[str, Any], frontend: Frontend
) -> RunResult:
    """Go on with a job, on its graph as it is now. `changes` are fields of `RunOptions`."""

    def plan_again(job: Job) -> tuple[Target, Plan]:
        with Journal(app.home) as own:
            start = own.record(job_id, "start")
            answered = own.nodes_with(job, "answer") | own.nodes_with(job, "step")
        directory = project_now(job, changes.get("directory"))
        target = linked(app, _as_it_is_now(app, job, start, directory), directory)
        return target, plan_for(
            app,
            target,
            _changed(RunOptions(**start["options"]), {**changes, "directory": directory}),
            lambda node: frontend.gatekeeper is not None or node in answered,
            start["options"]["params"],
            resumed=True,
        )

    async with _taken_over(app, job_id, frontend) as (journal, job):
        extra = {**journal.record(job_id, "start")["options"]["extra"], **changes.get("extra", {})}
        target, plan = await runner_for_planning(app, extra, frontend)(plan_again, job)
        if target.file and not target.file.is_file():
            plan.warnings.append(f"{target.file} is gone, so the graph is as the job last saw it")
        if job.data["rehearsal"] != (plan.stand_in is not None):
            raise Refused("a rehearsal and a real run cannot be mixed in one job. Start a new run.")
        await clear_to_run(app, target, plan, frontend)
        if target.file and not (plan.options.ephemeral or plan.stand_in):
            await frontend.run_blocking(copies.keep_copy, app, target)
        await _end_leftovers(journal, job, plan)
        if job.status == "failed":
            journal.mark_failed_steps_retried(job)
        standing = _errors_that_stand(journal, job, plan)
        data = job.data | {"detached": frontend.detached}
        if plan.options.directory != job.data["directory"]:
            data["movedFrom"] = job.data["directory"]
            plan.warnings.append(f"the project has moved from {data['movedFrom']}")
        job = await frontend.run_blocking(
            begin_apart, app, job_id, job.graph_id, data, target, plan
        )
        return await execute_job(app, journal, Started(job, target, plan, True), frontend, standing)


async def adopt_job(app: App, job_id: str, frontend: Frontend) -> RunResult:
    """Wait again at a job's gates, on the graph that it began with, and spend nothing till then."""

    def plan_as_before(start: Mapping[str, Any]) -> tuple[Target, Plan]:
        target = _as_it_began(job_id, start)
        options = RunOptions(**start["options"])
        return target, plan_for(app, target, options, lambda node: True, resumed=True)

    async with _taken_over(app, job_id, frontend) as (journal, job):
        if job.status != "waiting":
            raise Conflict(f"{job_id} waits no longer")
        # An agent that waits for an answer is a call under way, which only a resume takes up.
        if all(gate.get("from_agent") for gate in journal.records(job, "gate").values()):
            journal.mark_interrupted(job)
            raise Conflict("it was paused, or an agent was at work")
        start = journal.record(job_id, "start")
        target, plan = await frontend.run_blocking(plan_as_before, start)
        if plan.problems:
            raise Refused(*plan.problems)
        # With other code, finished steps would have to run again on the way to the gate.
        if start["code"] != code_of(plan):
            raise Refused("the code of one of its nodes has changed")
        await _end_leftovers(journal, job, plan)
        started, standing = Started(job, target, plan, True), journal.records(job, "error")
        return await execute_job(app, journal, started, frontend, standing, adopted=True)


@contextlib.asynccontextmanager
async def _taken_over(
    app: App, job_id: str, frontend: Frontend
) -> AsyncIterator[tuple[Journal, Job]]:
    with frontend.journal(app) as journal, contextlib.ExitStack() as lock:
        if not await frontend.run_blocking(
            lock.enter_context, journal.owning(journal.job(job_id).id)
        ):
            raise Refused(f"{job_id} is still running. Follow it with `threadle attach {job_id}`.")
        yield journal, journal.job(job_id)


async def _end_leftovers(journal: Journal, job: Job, plan: Plan) -> None:
    if job.status != "done":
        await end_unwanted(journal.folder(job.id), plan, journal.records(job, "step"))


def _errors_that_stand(journal: Journal, job: Job, plan: Plan) -> dict[str, Any]:
    """A failure that left by the error port was handled, and later work has been built on it.

    It gets another chance only if the job failed all the same, and no loop has moved on since.
    In a for-each frame it never does: a resume leaves the items that came through alone.
    Nor does that of an optional step, whose report the steps below it were given.
    """
    may_retry = job.status in ("failed", "done")
    handled = (node for node in plan.nodes if node.costly and node.wired(ERROR))
    routed = {node.id for node in handled if node.loop or node.frame or not may_retry}
    routed |= {node.id for node in plan.nodes if node.script.tolerated}
    errors = journal.records(job, "error")
    return {key: error for key, error in errors.items() if error["node"] in routed}


def _as_it_began(job_id: str, start: Mapping[str, Any]) -> Target:
    graph = parse_graph(start["graph"], job_id)
    target = Target(start["kind"], start["ref"], graph, builds_on=start.get("buildsOn"))
    return target._replace(entry=start.get("entry"), format=start.get("format"))


def _as_it_is_now(app: App, job: Job, start: Mapping[str, Any], directory: str) -> Target:
    target = _as_it_began(job.id, start)._replace(restored=job.data.get("restored", False))
    if target.file:
        target = target._replace(ref=str(moved_with(target.file, job.data["directory"], directory)))
    if target.file and target.file.is_file():
        return target._replace(graph=read_workflow(app, target.file, target.entry))
    if target.file:
        return target
    if target.kind != "inline" and app.graphs.has(job.graph_id):
        return target._replace(graph=app.graphs.load(job.graph_id))
    return target


def _changed(options: RunOptions, changes: Mapping[str, Any]) -> RunOptions:
    new = options._replace(**changes)
    return new._replace(
        params=changes.get("params", {}),
        first_directory=options.first_directory or options.directory,
        extra={**options.extra, **new.extra},
        allowed_tools=[*dict.fromkeys([*options.allowed_tools, *new.allowed_tools])],
        lifts_ceiling=options.lifts_ceiling or "max_spend" in changes,
        # The old flag named a model of the old provider.
        model=changes.get("model", "default")
        if options.model and new.provider != options.provider
        else new.model,
    )
