"""The library, and the jobs that carry context between sessions."""

from __future__ import annotations

from typing import Literal

import attrs
import trio

from threadle import (
    App,
    Route,
    RunOptions,
    Session,
    UsageError,
    config,
    detached_jobs,
    project_directory,
)
from threadle.sdk.routes import Ok
from threadle_context import graphs
from threadle_context.extraction import check_range, extract
from threadle_context.handing_off import fitting_kind, project_of
from threadle_context.library import Library, Payload, Row, SessionName
from threadle_context.lineage import Handover, RunSession, handovers, run_sessions
from threadle_context.node_types import Extraction, Kind


@config
class PayloadRow:
    hash: str
    kind: Kind
    created_at: int
    chars: int
    preview: str
    title: str | None
    """Of the session that it came from."""
    source: SessionName
    tags: list[str]


@config
class PayloadFilter:
    q: str | None = None
    """Words that must all be in the content, the title or the tags."""
    kind: Kind | None = None
    tag: str | None = None


@config
class PayloadTags:
    tags: list[str]


@config
class Lineage:
    payloads: list[PayloadRow]
    injects: list[Handover]
    run_sessions: list[RunSession]
    """The sessions in which the journal's jobs made calls."""


@config
class FromSession:
    source: SessionName
    config: Extraction = attrs.field(factory=Extraction)


@config
class InjectTarget:
    provider: str
    mode: Literal["new-session", "resume-fork", "continue", "synthetic"] = "new-session"
    project_dir: str | None = None
    """For a new session. One that exists goes on in its own project."""
    session_id: str | None = None
    agent: str | None = None
    model: str | None = None
    access: Literal["read", "edit"] = "read"


@config
class Inject:
    payload_hash: str
    target: InjectTarget
    kickoff_prompt: str | None = None


@config
class HandoffRequest:
    source: SessionName
    provider: str
    """The tool to go on in."""
    kind: Kind | None = None
    """Left out, it is the transcript if that is short, else a summary."""
    model: str | None = None
    access: Literal["read", "edit"] = "read"
    prompt: str | None = None
    project_dir: str | None = None
    """The session's own by default."""


@config
class SessionRun:
    provider: str
    session_id: str
    prompt: str
    mode: Literal["continue", "fork"] = "continue"
    agent: str | None = None
    model: str | None = None
    access: Literal["read", "edit"] | None = None
    project_dir: str | None = None
    """The job's project. The session still goes on in its own."""


@config
class ContextJob:
    job_id: str
    graph_id: str


@config
class ContextCeiling:
    usd: float


def get_ceiling(app: App) -> ContextCeiling:
    """The spend at which a summary, an injection or a handoff stops."""
    return ContextCeiling(graphs.DEFAULT_CEILING_USD)


def list_payloads(app: App, query: PayloadFilter) -> list[Row]:
    """Newest first, without their content."""
    tags = [query.tag] if query.tag else []
    return Library(app).listed(query=query.q, kind=query.kind, tags=tags).rows


def get_payload(app: App, payload_hash: str) -> Row:
    """One payload, whole."""
    return Library(app).get(payload_hash)


def set_payload_tags(app: App, payload_hash: str, body: PayloadTags) -> PayloadTags:
    """Replace its tags: at most 20, of at most 40 characters."""
    return PayloadTags(Library(app).retag(payload_hash, body.tags, anew=True))


def delete_payload(app: App, payload_hash: str) -> Ok:
    """A graph that still names it is refused until it has another."""
    Library(app).remove(payload_hash)
    return Ok(True)


def get_lineage(app: App) -> Row:
    """The session that each payload came from, and those that it went into."""
    payloads = Library(app).listed().rows
    return {"payloads": payloads, "injects": handovers(app), "runSessions": run_sessions(app)}


def extract_excerpt(app: App, body: FromSession) -> Row:
    """Store an excerpt of a session's transcript."""
    check_range(body.config, "config")
    return Library(app).add(extract(app, body.source.session, "transcript-excerpt", body.config))


def extract_files(app: App, body: FromSession) -> Row:
    """Store the list of files that a session touched, with their content if asked."""
    return Library(app).add(extract(app, body.source.session, "files", body.config))


async def distill_session(app: App, body: FromSession) -> ContextJob:
    """Have an agent summarise a session, as a job. The summary is its output, and a payload."""
    wanted = body.config
    graph = graphs.summary_graph(body.source.session, wanted.provider, wanted.model)
    options = graphs.job_options(project_directory(app, None), wanted.extra_instructions or "")
    return await _start(app, graph, options)


async def inject_payload(app: App, body: Inject) -> ContextJob:
    """Give a payload to a new session or to one that exists, as a job."""
    target = body.target
    if target.mode == "synthetic":
        raise UsageError(
            "target.mode: synthetic would write into the tool's own store, which threadle only "
            "reads. Use new-session."
        )
    into = (
        None if target.mode == "new-session" else Session(target.provider, target.session_id or "")
    )
    if into and not into.id:
        raise UsageError(f"target.sessionId: is missing; the mode {target.mode} needs it")
    payload = await trio.to_thread.run_sync(Library(app).get, body.payload_hash)
    agent = {
        "ref": {"provider": target.provider, "name": target.agent or "default"},
        **{"model": target.model or "default", "access": target.access},
    }
    graph = graphs.inject_graph(payload, agent, into, fork=target.mode == "resume-fork")
    directory = project_directory(app, None if into else target.project_dir)
    prompt = body.kickoff_prompt or graphs.TAKE_OVER
    return await _start(app, graph, graphs.job_options(directory, prompt))


async def hand_off(app: App, body: HandoffRequest) -> ContextJob:
    """Go on with a session in a new one of another tool, as a job."""
    session = body.source.session
    directory = body.project_dir or await trio.to_thread.run_sync(
        project_of, app, session, "projectDir"
    )
    kind = body.kind or await trio.to_thread.run_sync(fitting_kind, app, session)
    context = {"kind": kind, "config": {"provider": body.provider, "model": body.model}}
    model = body.model or "default"
    agent = {"ref": {"provider": body.provider}, "model": model, "access": body.access}
    options = graphs.job_options(project_directory(app, directory), body.prompt or graphs.TAKE_OVER)
    return await _start(app, graphs.handoff_graph(session, context, agent), options)


async def run_session(app: App, body: SessionRun) -> ContextJob:
    """Send one message to a session, or to a fork of it, as a job in the session's project."""
    for key, text in (("prompt", body.prompt), ("sessionId", body.session_id)):
        if not text.strip():
            raise UsageError(f"{key}: is empty")
    graph = graphs.message_graph(
        Session(body.provider, body.session_id),
        fork=body.mode == "fork",
        **{"model": body.model, "access": body.access, "snapshot": {"agent": body.agent}},
    )
    directory = project_directory(app, body.project_dir)
    options = graphs.job_options(directory, body.prompt, max_spend=None)
    return await _start(app, graph, options)


async def _start(app: App, graph: Row, options: RunOptions) -> ContextJob:
    job = (await detached_jobs(app).start(graph, options)).job
    return ContextJob(job.id, job.graph_id)


ROUTES = [
    Route("GET /api/payloads", list_payloads, list[PayloadRow]),
    Route("GET /api/payloads/{payload_hash}", get_payload, Payload),
    Route("POST /api/payloads/{payload_hash}/tags", set_payload_tags),
    Route("DELETE /api/payloads/{payload_hash}", delete_payload),
    Route("GET /api/lineage", get_lineage, Lineage),
    Route("GET /api/context/ceiling", get_ceiling),
    Route("POST /api/context/extract", extract_excerpt, Payload),
    Route("POST /api/context/files", extract_files, Payload),
    Route("POST /api/context/distill", distill_session, status=202),
    Route("POST /api/inject", inject_payload, status=202),
    Route("POST /api/handoff", hand_off, status=202),
    Route("POST /api/run/session", run_session, status=202),
]
