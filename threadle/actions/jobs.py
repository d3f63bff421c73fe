"""Watch and steer any job, from any process, through the journal."""

from __future__ import annotations

import contextlib
import json
import shlex
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import trio

from threadle.actions.left_running import NOTHING_LEFT, LeftRunning
from threadle.actions.remote_calls import collect_remote_calls
from threadle.agents.contract import Provider
from threadle.app import App
from threadle.engine.budget import Budget, Limits
from threadle.engine.budget_file import BudgetFile
from threadle.engine.cleaning import clean
from threadle.engine.executor import CANCELLED
from threadle.engine.gates import Answer, Gate, check_answer, stored_form
from threadle.engine.result import RunResult, all_nodes, denials_of, unfinished_sessions
from threadle.engine.shared_budget import SharedBudget, spend_of
from threadle.errors import Conflict, NotFound, ThreadleError, UsageError
from threadle.store.events import JobChanged, Log, NodeState
from threadle.store.graphs import now_ms
from threadle.store.job_state import JOB_TRANSITIONS
from threadle.store.journal.jobs import Job, Journal
from threadle.store.journal.writer import JobWriter

_POLL_S = 0.05
_STOP_WITHIN_S = 12
_STOPPABLE = [status for status, onward in JOB_TRANSITIONS.items() if "cancelled" in onward]


def describe(journal: Journal, job: Job, left: LeftRunning = NOTHING_LEFT) -> dict[str, Any]:
    """A job as `threadle jobs --json` gives it."""
    data = job.data
    gates = open_gates(journal, job) if job.status not in ("done", "running") else {}
    live = job.status == "running" or (job.status == "waiting" and journal.has_owner(job.id))
    return {
        **{"id": job.id, "graphId": job.graph_id, "status": job.status, "kind": "workflow"},
        **{key: data.get(key) for key in ("label", "createdAt", "finishedAt", "error", "ceiling")},
        **{key: data[key] for key in ("directory", "rehearsal")},
        **{"detached": data.get("detached", False), "live": live},
        "elapsedMs": round(data.get("elapsedS", 0) * 1000),
        "spend": spend_of(journal.folder(job.id), job).plus(left.unrecorded()).public(),
        "leftRunning": [{"node": each.node, "state": each.state} for each in left.processes],
        "waitingFor": data.get("waitingFor", []) if job.status == "waiting" else [],
        "gates": [{"key": key, **gate.public()} for key, gate in gates.items()],
        "next": _next_command(job, live, list(gates.values())),
    }


def _next_command(job: Job, live: bool, gates: list[Gate]) -> str | None:
    if gates:
        first = gates[0]
        name = first.title if any(gate.node == first.node for gate in gates[1:]) else first.node
        words = ["threadle", "approve", job.id, *([name] if gates[1:] else ())]
        return shlex.join(words + ["--pick", "N"] * bool(first.candidates))
    if job.status == "done":
        return None
    return f"threadle {'attach' if live else 'resume'} {job.id}"


def result_of(journal: Journal, job: Job, left: LeftRunning = NOTHING_LEFT) -> RunResult:
    state = left.update(journal.state(job), job)
    states = {node: entry.event for node, entry in state.nodes.items()}
    return RunResult(
        *(job.id, job.graph_id, job.status, job.data.get("error")),
        all_nodes((node["id"] for node in snapshot_of(journal, job)["nodes"]), states),
        spend_of(journal.folder(job.id), job).plus(left.unrecorded()),
        denials_of(calls := journal.calls(job).values(), journal.records(job, "denial")),
        job.data["rehearsal"],
        {frame: [entry.event for entry in each.values()] for frame, each in state.items.items()},
        journal.record(job.id, "output", "") or {},
        unfinished_sessions(calls),
    )


def snapshot_of(journal: Journal, job: Job) -> dict[str, Any]:
    """The graph as the job last ran it."""
    graph: dict[str, Any] = json.loads(journal.record(job.id, "start")["graph"])
    return graph


def open_gates(journal: Journal, job: Job) -> dict[str, Gate]:
    answers = journal.records(job, "answer")
    gates = journal.records(job, "gate")
    return {key: Gate(**gate) for key, gate in gates.items() if key not in answers}


def choose_gate(job: dict[str, Any], node: str | None) -> dict[str, Any]:
    """Of a job as `describe` gives it, the gate that a user means by a node's id or label."""
    gates: list[dict[str, Any]] = job["gates"]
    chosen = [gate for gate in gates if node in (None, gate["node"], gate["title"])]
    names = ", ".join(gate["node"] for gate in gates)
    if len({gate["node"] for gate in chosen}) == 1 and len({g["title"] for g in chosen}) > 1:
        titles = ", ".join(f'"{gate["title"]}"' for gate in chosen)
        raise UsageError(f"{job['id']} waits there for several items. Name one: {titles}")
    if len({gate["node"] for gate in chosen}) > 1:
        raise UsageError(f"{job['id']} waits at several gates. Name one: {names}")
    if not chosen:
        state = f"waits at {names}, not at {node}" if gates else "has no gate that needs an answer"
        raise Conflict(f"{job['id']} ({job['status']}) {state}")
    return chosen[0]


def answer_gate(journal: Journal, job: Job, key: str, answer: Answer) -> None:
    """The job's owner takes the answer up; with no owner, it is kept for a resume."""
    if gate := open_gates(journal, job).get(key):
        check_answer(gate, answer)
    if not gate or not journal.answer_if_open(job, key, stored_form(gate.node, answer)):
        raise Conflict(
            f"{job.id} does not wait at that gate: it has been answered elsewhere, or its text "
            "has changed. Look at the job again."
        )


async def stop_job(app: App, journal: Journal, job_id: str) -> Job:
    """Returns once nothing of the job runs any more."""
    job = journal.job(job_id)
    (file := BudgetFile(journal.folder(job.id))).read(Budget(Limits()))
    if job.status not in _STOPPABLE and not file.unfinished:
        raise Conflict(f"{job_id} is not running: it is {job.status}")
    if job.status not in _STOPPABLE:
        if problems := await stop_nested(app, file.unfinished.values()):
            raise ThreadleError(problems[0])
        return job
    journal.request_stop(job)
    file.stop_nested()
    with trio.move_on_after(_STOP_WITHIN_S):
        while True:
            # Trying for the lock would block the event loop, on which the job itself may run.
            while journal.has_owner(job_id):
                await trio.sleep(_POLL_S)
            with journal.owning(job_id) as owned:
                if owned:
                    if (job := journal.job(job_id)).status in _STOPPABLE:
                        await _clean_up(app, journal, job)
                    return journal.job(job_id)
            await trio.sleep(_POLL_S)
    raise await stop_blindly(
        job_id,
        f"the process that runs {job_id} has not answered for {_STOP_WITHIN_S} s. If it is "
        "suspended, bring it back with `fg`; else kill it, and run this again.",
    )


async def stop_nested(
    app: App, folders: Iterable[Path], *, only_crashed: bool = False
) -> list[str]:
    """Stop the jobs that have these folders, under any config dir. Returns what went wrong."""
    problems = []

    async def stop(folder: Path) -> None:
        home = folder.parent.parent
        try:
            with contextlib.suppress(Conflict, NotFound), Journal(home) as journal:
                if not only_crashed or journal.job(folder.name).status == "interrupted":
                    await stop_job(app if home == app.home else App(home), journal, folder.name)
        except (ThreadleError, OSError) as error:
            problems.append(f"stopping the nested run {folder.name}: {error}")

    async with trio.open_nursery() as nursery:
        for folder in filter(Path.is_dir, folders):
            nursery.start_soon(stop, folder)
    return problems


async def stop_blindly(job_id: str, why: str) -> ThreadleError:
    """When neither the owner nor the journal can help, the spending must still end."""
    from threadle.process.tree import end_owned

    await end_owned(job_id)
    return ThreadleError(f"{why} The job's agents and programs have been ended.")


async def _clean_up(app: App, journal: Journal, job: Job) -> None:
    """Do for a job whose owner has died what the owner would have done on a stop."""
    from threadle.agents.call import Call
    from threadle.agents.pricing import Pricer
    from threadle.process.tree import end_owned

    with trio.CancelScope(shield=True), contextlib.closing(JobWriter(journal.path, job)) as writer:
        await end_owned(job.id)
        shared = SharedBudget(journal.folder(job.id), budget := Budget(Limits()))
        shared.load(None)
        problems = await stop_nested(app, shared.file.unfinished.values())
        calls = journal.calls(job)
        cut_off = {key for key, c in calls.items() if c.state == "running" or c.disconnected}
        for record in calls.values():
            if record.state == "running":
                provider = app.registry.all(Provider).get(record.provider)
                await Call(record, Pricer(app)).collect(provider, app.settings.values)
                writer.call(record)
        if any(record.disconnected for record in calls.values()):
            try:
                calls = await collect_remote_calls(app, journal, writer, job)
            except ThreadleError as error:
                problems.append(f"what its calls on other machines spent is not known: {error}")
        for key, record in calls.items():
            budget.charge(key, record.node, record.spend)
            if key in cut_off and not job.data["rehearsal"]:
                shared.report(record)
        shared.read()
        shared.leave()
        for problem in problems + await clean(app, job.id, "suspend"):
            writer.event(Log(f"⚠ {problem}"))
        for entry in journal.state(job).under_way():
            writer.event(NodeState(entry.event.node, "idle", "stopped"))
        writer.event(JobChanged(job.id, *CANCELLED))
        ended = {"error": CANCELLED.error, "finishedAt": now_ms(), "spend": budget.spend._asdict()}
        if shared.file.has_nested:
            ended["nestedSpend"] = shared.file.nested._asdict()
        writer.job(CANCELLED.status, job.data | ended)
        await writer.flush()
