"""Starting and resuming jobs."""

from __future__ import annotations

from typing import Literal

import trio

from threadle import App, Route, RunOptions, UsageError, config, detached_jobs, project_directory
from threadle.actions.frontend import Started
from threadle.actions.target import Target
from threadle.graph.model import graph_from
from threadle.sdk.catalog import bundled_target
from threadle.sdk.editing import saved_target
from threadle.sdk.forecast import forecast
from threadle.sdk.project_files import project_file_target
from threadle_web.messages import JobSpend
from threadle_web.operations.preview import GateAhead, Preview, gates_ahead, preview_run
from threadle_web.run_request import RunChanges, RunRequest, fields_of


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


@config
class ForecastRow:
    node_id: str
    action: Literal["run", "reuse", "maybe", "skip"]
    why: str
    last_spend: JobSpend | None


async def run_workflow(app: App, body: RunRequest) -> JobStarted:
    """Start a job, which outlives the caller.

    A graph that needs confirmation gets 428, and one that cannot run gets 400. No job is made then.
    """
    jobs = detached_jobs(app)
    asked = await trio.to_thread.run_sync(_asked_for, app, body, limiter=jobs.threads)
    return _told(await jobs.start(*asked))


def preview_workflow(app: App, body: RunRequest) -> Preview:
    """What this run would ask for, and what would stop it. Nothing is started or stored."""
    return preview_run(app, *_asked_for(app, body))


def forecast_workflow(app: App, body: RunRequest) -> list[ForecastRow]:
    """What this run would do with each node that costs something. Nothing is spent or stored."""
    entries = trio.run(forecast, app, *_asked_for(app, body))
    return [
        ForecastRow(node, action, why, JobSpend.of(last) if last else None)
        for node, _, action, why, last in entries
    ]


async def run_agent(app: App, body: AgentRun) -> JobStarted:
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


async def resume_job(app: App, job_id: str, body: RunChanges) -> JobStarted:
    """Go on with a job, on its graph as it is now, keeping all that it has finished."""
    fields = fields_of(app, body)
    if body.project_dir is not None:
        fields["directory"] = project_directory(app, body.project_dir)
    return _told(await detached_jobs(app).resume(job_id, fields))


def _asked_for(app: App, body: RunRequest) -> tuple[Target, RunOptions]:
    fields = fields_of(app, body)
    fields["directory"] = project_directory(app, body.project_dir)
    return _target(app, body)._replace(builds_on=body.replay_from_job_id), RunOptions(**fields)


def _target(app: App, body: RunRequest) -> Target:
    match body.graph_id, body.template, body.file, body.workflow_file:
        case str(graph_id), None, None, None:
            return saved_target(app, graph_id)
        case None, str(template), None, None:
            return bundled_target(app, template)
        case None, None, file, None if file:
            return Target(file.kind, file.path, graph_from(file.graph))
        case None, None, None, named if named:
            return project_file_target(app, named)
    raise UsageError("give one of graphId, template, file and workflowFile")


def _told(started: Started) -> JobStarted:
    job, target, plan, _ = started
    gates = [] if plan.options.approve_all else gates_ahead(plan)
    return JobStarted(job.id, job.graph_id, target.graph.name, gates)


ROUTES = [
    Route("POST /api/run/workflow", run_workflow, status=202),
    Route("POST /api/run/preview", preview_workflow),
    Route("POST /api/run/forecast", forecast_workflow),
    Route("POST /api/run/agent", run_agent, status=202),
    Route("POST /api/jobs/{job_id}/resume", resume_job, status=202),
]
