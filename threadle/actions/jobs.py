"""Watch and steer any job, from any process, through the journal."""

from __future__ import annotations

import contextlib
import json
import shutil
import time
from collections.abc import Callable
from typing import Any, NamedTuple

import trio

from threadle.app import App
from threadle.engine.events import JobChanged, NodeState, Spend, event_from
from threadle.engine.executor import CANCELLED
from threadle.engine.gates import Answer, Gate, stored_form
from threadle.engine.result import UNFINISHED, RunResult, all_nodes, denials_of
from threadle.errors import ThreadleError, UsageError
from threadle.store.graphs import now_ms
from threadle.store.journal.jobs import ACTIVE, Job, Journal, StoredEvent
from threadle.store.journal.writer import JobWriter

_POLL_S = 0.05
_STOP_WITHIN_S = 30
_PAGE = 5000


class Pruned(NamedTuple):
    removed: list[Job]
    kept_for_resume: list[Job]


def describe(journal: Journal, job: Job) -> dict[str, Any]:
    """A job as `threadle jobs --json` gives it."""
    data = job.data
    gates = open_gates(journal, job) if job.status not in ("done", "running") else {}
    return {
        **{"id": job.id, "graphId": job.graph_id, "status": job.status, "kind": "workflow"},
        **{key: data.get(key) for key in ("label", "createdAt", "finishedAt", "error")},
        **{key: data[key] for key in ("directory", "rehearsal")},
        "spend": Spend(**data.get("spend", {})).public(),
        "waitingFor": data.get("waitingFor", []) if job.status == "waiting" else [],
        "gates": [{"node": gate.node, "text": gate.text} for gate in gates.values()],
        "next": _next_command(journal, job, [gate.node for gate in gates.values()]),
    }


def _next_command(journal: Journal, job: Job, gates: list[str]) -> str | None:
    if gates:
        import shlex

        return shlex.join(["threadle", "approve", job.id, *(gates[:1] if gates[1:] else ())])
    if job.status == "done":
        return None
    live = job.status in ACTIVE and journal.has_owner(job.id)
    return f"threadle {'attach' if live else 'resume'} {job.id}"


def result_of(journal: Journal, job: Job) -> RunResult:
    states: dict[str, NodeState] = {}
    starts = [event.id for event in journal.events(job, kind="job") if event.data["starts"]]
    for stored in journal.events(job, kind="node", after=max(starts, default=0)):
        state = event_from(stored.kind, stored.data)
        assert isinstance(state, NodeState)
        if state.status in UNFINISHED and job.status not in ACTIVE:
            state = NodeState(state.node, "idle", "stopped")
        states[state.node] = state
    graph = json.loads(journal.record(job.id, "start")["graph"])
    return RunResult(
        *(job.id, job.graph_id, job.status, job.data.get("error")),
        all_nodes((node["id"] for node in graph["nodes"]), states),
        Spend(**job.data.get("spend", {})),
        denials_of(journal.records(job, "call").values()),
        job.data["rehearsal"],
    )


async def follow(
    journal: Journal, job_id: str, show: Callable[[StoredEvent], None], *, wait: bool
) -> Job:
    """Show a job's log from its start; with `wait`, for as long as some process runs it."""
    cursor = 0
    while True:
        # In this order, no line that came before the end is missed.
        live = wait and journal.has_owner(journal.job(job_id).id)
        job = journal.job(job_id)
        while events := journal.events(job, after=cursor, kind="log", limit=_PAGE):
            cursor = events[-1].id
            for event in events:
                show(event)
        if not live:
            return job
        await trio.sleep(_POLL_S)


def open_gates(journal: Journal, job: Job) -> dict[str, Gate]:
    answers = journal.records(job, "answer")
    gates = journal.records(job, "gate")
    return {key: Gate(**gate) for key, gate in gates.items() if key not in answers}


def answer_gate(journal: Journal, job_id: str, node: str | None, answer: Answer) -> Gate:
    """The job's owner takes the answer up; with no owner, it is kept for a resume."""
    job = journal.job(job_id)
    gates = open_gates(journal, job)
    chosen = [key for key, gate in gates.items() if node in (None, gate.node, gate.title)]
    names = ", ".join(gate.node for gate in gates.values())
    if len({gates[key].node for key in chosen}) > 1:
        raise UsageError(f"{job_id} waits at several gates. Name one: {names}")
    if not chosen:
        state = f"waits at {names}, not at {node}" if gates else "has no gate that needs an answer"
        raise ThreadleError(f"{job_id} ({job.status}) {state}")
    gate = gates[chosen[0]]
    if not journal.leave_answer(job, chosen[0], stored_form(gate.node, answer)):
        raise ThreadleError(f'the gate "{gate.node}" has just been answered elsewhere')
    return gate


async def stop_job(app: App, journal: Journal, job_id: str) -> Job:
    """Returns once nothing of the job runs any more."""
    job = journal.job(job_id)
    if job.status not in (*ACTIVE, "interrupted"):
        raise ThreadleError(f"{job_id} is not running: it is {job.status}")
    journal.request_stop(job)
    with trio.move_on_after(_STOP_WITHIN_S):
        while True:
            with journal.owning(job_id) as owned:
                if owned:
                    if (job := journal.job(job_id)).status in ACTIVE:
                        await _clean_up(app, journal, job)
                    return journal.job(job_id)
            await trio.sleep(_POLL_S)
    raise ThreadleError(
        f"the process that runs {job_id} has not stopped after {_STOP_WITHIN_S} s. If it is "
        "suspended, bring it back with `fg`; else kill it, and run this again."
    )


async def _clean_up(app: App, journal: Journal, job: Job) -> None:
    """Do for a job whose owner has died what the owner would have done on a stop."""
    from threadle.agents.call import Call
    from threadle.agents.settings import AgentSettings
    from threadle.process import end_owned

    with trio.CancelScope(shield=True), contextlib.closing(JobWriter(journal.path, job)) as writer:
        await end_owned(job.id)
        spend = Spend()
        for key, record in journal.records(job, "call").items():
            call = Call(record, app.settings.section(AgentSettings))
            if record["state"] == "running":
                provider = app.registry.providers.get(record["provider"])
                await call.collect(provider, app.settings.values)
                writer.record("call", key, record)
            spend = spend.plus(call.spend)
        for state in result_of(journal, job).nodes.values():
            if state.status in UNFINISHED:
                writer.event(NodeState(state.node, "idle", "stopped"))
        writer.event(JobChanged(job.id, *CANCELLED))
        ended = {"error": CANCELLED.error, "finishedAt": now_ms(), "spend": spend._asdict()}
        writer.job(CANCELLED.status, job.data | ended)
        await writer.flush()


def prune(journal: Journal, older_than_s: float, *, resumable: bool, pretend: bool) -> Pruned:
    """Remove old jobs that are done; with `resumable`, failed and cancelled ones too.

    An interrupted or waiting job always stays: it may have a call under way.
    """
    cutoff = (time.time() - older_than_s) * 1000
    pruned = Pruned([], [])
    for job in journal.recent_jobs():
        if (job.data.get("finishedAt") or job.data["createdAt"]) > cutoff:
            continue
        if job.status == "done" or (resumable and job.status in ("failed", "cancelled")):
            with journal.owning(job.id) as owned:
                if owned and journal.job(job.id).status == job.status:
                    pruned.removed.append(job)
                    if not pretend:
                        journal.delete(job)
                        shutil.rmtree(journal.folder(job.id))
        elif job.status != "running":
            pruned.kept_for_resume.append(job)
    if pruned.removed and not pretend:
        journal.compact()
    return pruned
