"""Takes a job from its plan to its result."""

from __future__ import annotations

import trio

from threadle.engine.events import JobChanged, NodeState
from threadle.engine.result import UNFINISHED, RunResult, all_nodes, denials_of
from threadle.engine.run import Ending, Run
from threadle.engine.scheduler import Scheduler
from threadle.errors import ThreadleError
from threadle.store.graphs import now_ms

CANCELLED = Ending("cancelled", "run cancelled")
_POLL_S = 0.1
_HEARTBEAT_S = 2.0


async def execute(run: Run, stop: trio.Event) -> RunResult:
    """However this ends, no process is left and no node stays running."""
    try:
        _announce(run)
        with run.scope:
            async with trio.open_nursery() as watchers:
                watchers.start_soon(_steer, run, stop)
                async with trio.open_nursery() as workers:
                    Scheduler(run, workers).start()
                watchers.cancel_scope.cancel()
    except BaseException as error:
        crashed = Ending("failed", f"{type(error).__name__}: {error}")
        run.ending = run.ending or (crashed if isinstance(error, Exception) else CANCELLED)
        raise
    finally:
        with trio.CancelScope(shield=True):
            result = await _finish(run)
    return result


def _announce(run: Run) -> None:
    plan = run.plan
    run.store_job(finishedAt=None)
    run.emit(JobChanged(run.job.id, "running", starts=True))
    for warning in (*run.app.registry.problems, *plan.warnings):
        run.log(f"⚠ {warning}")
    if plan.graph.settings.ply > 1:
        run.log(f"ǁ parallelism {plan.graph.settings.ply}")
    if plan.ceiling is not None:
        run.log(f"$ spend ceiling ${plan.ceiling:g}")


async def _steer(run: Run, stop: trio.Event) -> None:
    """End the run on a stop from any process, on its time limit, or if the journal fails."""
    limit = run.plan.options.timeout_s
    stored = run.elapsed_s
    while not run.stopping:
        try:
            if run.writer.error:
                raise run.writer.error
            if stop.is_set() or run.journal.stop_requested(run.job):
                run.halt(str(CANCELLED.error), at_once=True, status=CANCELLED.status)
        except ThreadleError as error:
            run.halt(str(error), at_once=True)
        if limit is not None and run.elapsed_s >= limit:
            why = f"time limit: {limit:g} s used — run stopped. To go on, resume with a longer"
            run.halt(f"{why} --timeout.", at_once=True)
        # Time must count even if a crash comes first; a wait with no limit need write nothing.
        if run.elapsed_s - stored > _HEARTBEAT_S and (limit or not run.job.data["waitingFor"]):
            stored = run.elapsed_s
            run.store_job()
        with trio.move_on_after(_POLL_S):
            await stop.wait()


async def _finish(run: Run) -> RunResult:
    if run.has_children:
        from threadle.process import end_owned

        if any(call["state"] == "running" for call in run.calls.values()):
            await run.agents.end_leftovers()
        await end_owned(run.job.id)
    for resource in run.shared.values():
        resource.close()
    for state in list(run.states.values()):
        if state.status in UNFINISHED:
            run.set_state(NodeState(state.node, "idle", "stopped"))
    ending = run.ending or Ending("done", None)
    run.emit(JobChanged(run.job.id, *ending))
    run.store_job(ending, finishedAt=now_ms())
    try:
        await run.writer.flush()
    except ThreadleError as error:
        ending = Ending("failed", str(error))
    return RunResult(
        *(run.job.id, run.job.graph_id, *ending),
        all_nodes((node.id for node in run.plan.graph.nodes), run.states),
        run.budget.spend,
        denials_of(run.calls.values()),
        rehearsal=run.plan.stand_in is not None,
    )
