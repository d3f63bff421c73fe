"""Takes a job from its plan to its result."""

from __future__ import annotations

import math
from collections.abc import Iterable
from pathlib import Path
from typing import Protocol

import trio

from threadle.engine.cleaning import clean
from threadle.engine.result import RunResult, all_nodes, denials_of, unfinished_sessions
from threadle.engine.run import POLL_S, Ending, Run
from threadle.engine.scheduler import Scheduler
from threadle.errors import ThreadleError
from threadle.process.spawning import may_have_descendants
from threadle.store.events import JobChanged
from threadle.store.graphs import now_ms

CANCELLED = Ending("cancelled", "run cancelled")
_HEARTBEAT_S = 2.0


class StopJobs(Protocol):
    async def __call__(self, folders: Iterable[Path], *, only_crashed: bool) -> list[str]:
        """Returns what went wrong."""


async def execute(run: Run, stop: trio.Event, stop_jobs: StopJobs | None = None) -> RunResult:
    """However this ends, no process is left and no node stays running.

    `stop` cancels a job, but only suspends a detached one. `stop_jobs` is for its nested runs.
    """
    try:
        run.meter.join_parents()
        _announce(run)
        with run.scope:
            async with trio.open_nursery() as watchers:
                run.companions = watchers
                watchers.start_soon(_steer, run)
                watchers.start_soon(_end_on, stop, run)
                await _stop_nested(run, stop_jobs, only_crashed=True)
                await _collect_disconnected_calls(run)
                crashed_in_a_call = any(call.state == "running" for call in run.calls.values())
                if crashed_in_a_call:
                    await run.agents.take_up(watchers)
                await _run_nodes(run)
                if crashed_in_a_call and run.ending:
                    await run.agents.let_finish()
                await _collect_disconnected_calls(run)
                watchers.cancel_scope.cancel()
    except BaseException as error:
        crashed = Ending("failed", f"{type(error).__name__}: {error}")
        run.ending = run.ending or (crashed if isinstance(error, Exception) else CANCELLED)
        raise
    finally:
        with trio.CancelScope(shield=True):
            result = await _finish(run, stop_jobs)
    return result


async def _run_nodes(run: Run) -> None:
    if run.plan.has_steps:
        from threadle.engine.blocks import run_workflow

        await run_workflow(run)
        return
    async with trio.open_nursery() as workers:
        Scheduler(run, workers, [node for node in run.plan.nodes if not node.frame], {}).start()


async def _stop_nested(run: Run, stop_jobs: StopJobs | None, *, only_crashed: bool) -> None:
    """Nobody meters the calls of one that has crashed, so they are ended and counted."""
    run.meter.read()
    if stop_jobs and (folders := [*run.meter.shared.file.unfinished.values()]):
        for problem in await stop_jobs(folders, only_crashed=only_crashed):
            run.log(f"⚠ {problem}")
        run.meter.read()


async def _collect_disconnected_calls(run: Run) -> None:
    if any(call.worker_id for call in run.calls.values()):
        await run.agents.collect_disconnected()


def _announce(run: Run) -> None:
    plan = run.plan
    run.store_job(finishedAt=None)
    run.emit(JobChanged(run.job.id, run.waits.status, starts=True))
    for warning in (*run.app.registry.problems, *plan.warnings):
        run.log(f"⚠ {warning}")
    for notice in run.notices:
        run.log(f"▦ {notice}")
    if plan.ply > 1 and not plan.is_dynamic:
        run.log(f"ǁ parallelism {plan.ply}")
    if plan.ceiling is not None:
        run.log(f"$ spend ceiling ${plan.ceiling:g}")
    if parent := run.meter.shared.parent_id:
        run.log(f"$ nested in {parent}, whose limits it counts against")


async def _end_on(stop: trio.Event, run: Run) -> None:
    await stop.wait()
    if run.job.data.get("detached"):
        run.waits.suspend()
    else:
        _cancel(run)


def _cancel(run: Run) -> None:
    run.halt(str(CANCELLED.error), at_once=True, status=CANCELLED.status)


async def _steer(run: Run) -> None:
    """End the run on a stop from any process, on a limit, or if the journal fails."""
    limit = run.plan.options.timeout_s
    stored = run.elapsed_s
    while not run.stopping:
        try:
            if run.writer.error:
                raise run.writer.error
            if run.journal.stop_requested(run.job):
                _cancel(run)
        except ThreadleError as error:
            run.halt(str(error), at_once=True)
        run.meter.read()
        if limit is not None and run.elapsed_s >= limit:
            why = f"time limit: {limit:g} s used — run stopped. To go on, resume with a longer"
            run.halt(f"{why} time limit (in a terminal: --timeout).", at_once=True)
        # Time must count even if a crash comes first; a wait with no limit need write nothing.
        beat = _HEARTBEAT_S if limit or run.waits.status == "running" else math.inf
        if run.elapsed_s - stored >= beat:
            stored = run.elapsed_s
            run.store_job()
        pause = POLL_S if run.meter.shared.is_shared else beat
        await run.wakeup.wait(pause if limit is None else min(pause, limit - run.elapsed_s))


async def _finish(run: Run, stop_jobs: StopJobs | None) -> RunResult:
    await _end_processes(run)
    goes_on_later = run.ending and run.ending.status in ("waiting", "interrupted")
    if not goes_on_later:
        await _stop_nested(run, stop_jobs, only_crashed=True)
        if run.stopping or run.ending == CANCELLED:
            await _stop_nested(run, stop_jobs, only_crashed=False)
        with run.meter.using_budget_files():
            run.meter.shared.leave()
    for resource in run.shared.values():
        resource.close()
    run.nodes.mark_stopped(run.nodes.states)
    shortfall = next((Ending("failed", why) for why in run.nodes.shortfalls.values()), None)
    ending = run.ending or shortfall or Ending("done", None)
    run.emit(JobChanged(run.job.id, *ending))
    run.store_job(ending, finishedAt=None if ending.status == "waiting" else now_ms())
    try:
        await run.writer.flush()
    except ThreadleError as error:
        ending = Ending("failed", str(error))
    return RunResult(
        *(run.job.id, run.job.graph_id, *ending),
        all_nodes((node.id for node in run.plan.graph.nodes), run.nodes.states),
        run.meter.budget.spend,
        denials_of(run.calls.values(), run.journal.records(run.job, "denial")),
        rehearsal=run.plan.stand_in is not None,
        items={frame: list(items.values()) for frame, items in run.nodes.items.items()},
        workflow_output=run.outputs,
        sessions=unfinished_sessions(run.calls.values()),
    )


async def _end_processes(run: Run) -> None:
    if run.has_children and (run.inherits_calls or may_have_descendants()):
        from threadle.process.tree import end_owned

        await end_owned(run.job.id)
    # Also if nothing ran now: an earlier attempt may have been killed while it tidied up.
    if run.has_children or run.results.kept:
        is_done = not (run.ending or run.nodes.shortfalls)
        for problem in await clean(run.app, run.job.id, "release" if is_done else "suspend"):
            run.log(f"⚠ {problem}")
