"""Starting and resuming jobs."""

from __future__ import annotations

from typing import Any, Literal

import trio

from threadle import App, Route, RunOptions, UsageError, config, detached_jobs, project_directory
from threadle.actions.frontend import Started
from threadle.actions.target import Target
from threadle.graph.model import graph_from
from threadle.sdk.catalog import bundled_target
from threadle.sdk.editing import saved_target
from threadle.sdk.forecast import forecast
from threadle_web.messages import JobSpend
from threadle_web.operations.preview import gates_ahead, preview_run
from threadle_web.run_request import RunChanges, RunRequest, fields_of
from threadle_web.shapes import ManifestEntry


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


@config
class ParamAsked:
    name: str
    type: str
    description: str | None
    default: str | None
    last: str | None
    """Its value in the graph's last real run."""
    problem: str | None


@config
class AgentAhead:
    node_id: str
    provider: str
    model: str | None
    access: str


@config
class OptionWanted:
    id: str
    description: str


@config
class Consent:
    why: str
    manifest: list[ManifestEntry]
    notices: list[str]
    """What the graph takes in from other files."""
    digest: str
    """Changes with anything that the consent covers."""


@config
class Preview:
    params: list[ParamAsked]
    agents: list[AgentAhead]
    gates: list[GateAhead]
    options: list[OptionWanted]
    """Keys of `extra` that a problem asks for."""
    problems: list[str]
    """Other than those of params."""
    warnings: list[str]
    consent: Consent | None
    ceiling: float | None
    directory: str


@config
class ForecastRow:
    node_id: str
    action: Literal["run", "reuse", "maybe", "skip"]
    why: str
    last_spend: JobSpend | None


async def run_workflow(app: App, body: RunRequest) -> dict[str, Any]:
    """Start a job, which outlives the caller.

    A graph that needs confirmation gets 428, and one that cannot run gets 400. No job is made then.
    """
    jobs = detached_jobs(app)
    asked = await trio.to_thread.run_sync(_asked_for, app, body, limiter=jobs.threads)
    return _told(await jobs.start(*asked))


def preview_workflow(app: App, body: RunRequest) -> dict[str, Any]:
    """What this run would ask for, and what would stop it. Nothing is started or stored."""
    return preview_run(app, *_asked_for(app, body))


def forecast_workflow(app: App, body: RunRequest) -> list[dict[str, Any]]:
    """What this run would do with each node that costs something. Nothing is spent or stored."""
    entries = trio.run(forecast, app, *_asked_for(app, body))
    return [
        {"nodeId": node, "action": action, "why": why, "lastSpend": last and last.public()}
        for node, _, action, why, last in entries
    ]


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
    fields = fields_of(app, body)
    if body.project_dir is not None:
        fields["directory"] = project_directory(app, body.project_dir)
    return _told(await detached_jobs(app).resume(job_id, fields))


def _asked_for(app: App, body: RunRequest) -> tuple[Target, RunOptions]:
    fields = fields_of(app, body)
    fields["directory"] = project_directory(app, body.project_dir)
    return _target(app, body)._replace(builds_on=body.replay_from_job_id), RunOptions(**fields)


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
    gates = [] if plan.options.approve_all else gates_ahead(plan)
    return {"jobId": job.id, "graphId": job.graph_id, "name": target.graph.name, "gates": gates}


ROUTES = [
    Route("POST /api/run/workflow", run_workflow, JobStarted, 202),
    Route("POST /api/run/preview", preview_workflow, Preview),
    Route("POST /api/run/forecast", forecast_workflow, list[ForecastRow]),
    Route("POST /api/run/agent", run_agent, JobStarted, 202),
    Route("POST /api/jobs/{job_id}/resume", resume_job, JobStarted, 202),
]
