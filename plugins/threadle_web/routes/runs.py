"""Starting and resuming jobs."""

from __future__ import annotations

from typing import Any

import trio

from threadle import (
    App,
    Route,
    RunOptions,
    Started,
    Target,
    UsageError,
    bundled_target,
    config,
    detached_jobs,
    graph_from,
    project_directory,
    saved_target,
)
from threadle_web.run_request import RunChanges, RunRequest, fields_of


@config
class GateAhead:
    node: str
    place: str


@config
class JobStarted:
    job_id: str
    graph_id: str
    name: str
    gates: list[GateAhead]
    """Where it will wait for an answer."""


@config
class AgentRun:
    provider: str
    prompt: str
    agent: str = "default"
    model: str = "default"
    project_dir: str | None = None


async def run_workflow(app: App, body: RunRequest) -> dict[str, Any]:
    """Start a job, which outlives the caller.

    A graph that needs confirmation gets 428, and one that cannot run gets 400. No job is made then.
    """
    fields = fields_of(app, body)
    fields["directory"] = project_directory(app, body.project_dir)
    jobs = detached_jobs(app)
    target = await trio.to_thread.run_sync(_target, app, body, limiter=jobs.threads)
    target = target._replace(builds_on=body.replay_from_job_id)
    return _told(await jobs.start(target, RunOptions(**fields)))


async def run_agent(app: App, body: AgentRun) -> dict[str, Any]:
    """Send one prompt to an agent, as a job."""
    agent = {"ref": {"provider": body.provider, "name": body.agent}, "model": body.model}
    graph = {
        "name": f"{body.provider}: {body.agent}",
        "nodes": [
            {"id": "prompt", "type": "prompt", "data": {"text": "{{param:prompt}}"}},
            {"id": "agent", "type": "agent-def", "data": agent},
            {"id": "answer", "type": "output"},
        ],
        "edges": [{"source": "prompt", "target": "agent"}, {"source": "agent", "target": "answer"}],
    }
    directory = project_directory(app, body.project_dir)
    options = RunOptions({"prompt": body.prompt}, directory, ephemeral=True)
    return _told(await detached_jobs(app).start(graph, options))


async def resume_job(app: App, job_id: str, body: RunChanges) -> dict[str, Any]:
    """Go on with a job, on its graph as it is now, keeping all that it has finished."""
    return _told(await detached_jobs(app).resume(job_id, fields_of(app, body)))


def _target(app: App, body: RunRequest) -> Target:
    match body.graph_id, body.template, body.file:
        case str(graph_id), None, None:
            return saved_target(app, graph_id)
        case None, str(template), None:
            return bundled_target(app, template)
        case None, None, file if file:
            return Target(file.kind, file.path, graph_from(file.graph))
    raise UsageError("give one of graphId, template and file")


def _told(started: Started) -> dict[str, Any]:
    job, target, plan, _ = started
    asking = [] if plan.options.approve_all else [n for n in plan.nodes if n.type.asks_user]
    gates = [{"node": node.id, "place": node.node.place} for node in asking if node.executes]
    return {"jobId": job.id, "graphId": job.graph_id, "name": target.graph.name, "gates": gates}


ROUTES = [
    Route("POST /api/run/workflow", run_workflow, JobStarted, 202),
    Route("POST /api/run/agent", run_agent, JobStarted, 202),
    Route("POST /api/jobs/{job_id}/resume", resume_job, JobStarted, 202),
]
