"""Watching and steering jobs, whichever process runs them."""

from __future__ import annotations

from typing import Annotated, Any, Literal

from threadle import Answer, App, Between, Conflict, NotFound, Route, config
from threadle.actions.jobs_client import JobFilter
from threadle.actions.local_jobs_client import LocalJobsClient
from threadle.graph.model import Graph
from threadle.sdk.routes import Ok
from threadle_web.messages import JobSpend
from threadle_web.routes import inspection, step_details
from threadle_web.routes.step_details import Evidence

Row = dict[str, Any]
_JobStatus = Literal["running", "waiting", "done", "failed", "cancelled", "interrupted"]
_LAST_ID = 2**62


@config
class Candidate:
    label: str
    text: str
    evidence: list[Evidence]


@config
class ChatTurn:
    role: str
    text: str


@config
class OpenGate:
    key: str
    """Names the gate together with this very text."""
    node: str
    title: str
    text: str
    parked: str | None
    attachments: dict[str, Any]
    chat: list[ChatTurn] | None = None
    """Makes it a chat: approving with `text` sends that, and without it hands over."""
    evidence: list[Evidence] | None = None
    spend_usd: float | None = None
    candidates: list[Candidate] | None = None
    """If there are any, an approval must `pick` one."""
    takes_comment: bool = False
    """The `text` of a refusal goes back to the agent."""
    question: str | None = None
    """What the user is asked about `text`."""
    asks: bool = False
    """`text` is a question. Approve it with the answer as `text`, or with none for `default`."""
    choices: list[str] | None = None
    """If there are any, the answer must be one of them."""
    default: str | None = None
    from_agent: bool = False
    """An agent at work waits for it. Its question takes any text, whatever the `choices`."""
    permission: str | None = None
    """If the agent wants a permission: what an approval with `forJob` allows."""


@config
class LeftProcess:
    node: str
    state: Literal["running", "paused", "ended"]


@config
class Job:
    id: str
    graph_id: str
    status: _JobStatus
    kind: str
    label: str
    created_at: int
    finished_at: int | None
    error: str | None
    directory: str
    rehearsal: bool
    detached: bool
    live: bool
    """Some process has it in hand."""
    elapsed_ms: int
    """Over its first run and all resumes, as last noted."""
    spend: JobSpend
    left_running: list[LeftProcess]
    """The agents and programs that have outlived its runner. `spend` includes theirs."""
    ceiling: float | None
    """In dollars."""
    waiting_for: list[str]
    gates: list[OpenGate]
    next: str | None
    """The command that takes it further."""


@config
class NodeResult:
    status: Literal["idle", "queued", "running", "waiting", "success", "error"]
    attempts: int
    reused: bool
    error: str | None = None
    reason: str | None = None


@config
class ItemResult:
    label: str
    status: str
    error: str | None = None
    reason: str | None = None


@config
class Denial:
    node: str
    tool: str
    detail: str


@config
class JobResult:
    job_id: str
    graph_id: str
    status: _JobStatus
    error: str | None
    outputs: dict[str, str]
    nodes: dict[str, NodeResult]
    items: dict[str, list[ItemResult]]
    """By for-each frame."""
    spend: JobSpend
    denials: list[Denial]
    rehearsal: bool


@config
class NodeValue:
    text: str | None = None
    items: list[Any] | None = None
    session: Any = None
    ports: dict[str, str] | None = None
    attachments: dict[str, Any] | None = None


@config
class LogLine:
    id: int
    ts: int
    lane: str
    line: str
    node: str | None


@config
class JobLogLine(LogLine):
    job_id: str
    kind: str
    label: str
    status: _JobStatus


@config
class LogPage:
    lines: list[LogLine]
    cursor: int
    """Pass it as `after`, here or to `/api/events`."""
    more: bool
    earlier: bool
    """There may be lines before these: pass the first one's id as `before`."""
    live: bool


@config
class JobsQuery:
    which: JobFilter = "recent"
    graph_id: str | None = None


@config
class PageQuery:
    after: Annotated[int, Between(0, _LAST_ID)] | None = None
    """0 for the first page. Without it, the last 2000 lines."""
    before: Annotated[int, Between(0, _LAST_ID)] | None = None
    """Without `after`: the last 2000 lines before this id."""


@config
class LimitQuery:
    limit: Annotated[int, Between(1, 5000)] = 120


@config
class GateAnswer:
    approved: bool
    text: str | None = None
    """Goes on in place of the text that was shown."""
    pick: Annotated[int, Between(0)] | None = None
    """The index of one of the gate's `candidates`."""
    for_job: bool = False
    """Allows a `permission` for the rest of the job, and not only once."""


@config
class SteeringMessage:
    text: str
    step: str | None = None
    """A node's id or a step's path. It is needed only if several agents are at work."""


@config
class Steered(Ok):
    step: str
    kept: bool
    """No runner has taken the message yet. The agent gets it when the step goes on."""


@config
class Answered(Ok):
    kept: bool
    """No process has the job in hand, so the answer waits for a resume."""


@config
class Stopped(Ok):
    status: _JobStatus


def list_jobs(app: App, query: JobsQuery) -> list[Row]:
    """Jobs, newest first: the last 200, all, or those that have not ended."""
    return LocalJobsClient(app).jobs(query.which, query.graph_id)


def get_job(app: App, job_id: str) -> Row:
    """One job, with the gates that it waits at."""
    return LocalJobsClient(app).job(job_id)


def stop_job(app: App, job_id: str) -> Row:
    """Stop a job. The reply comes when its last process has ended; 404 if it was over already."""
    try:
        return LocalJobsClient(app).stop(job_id)
    except Conflict as over:
        raise NotFound(str(over)) from None


def get_result(app: App, job_id: str) -> Row:
    """What `threadle run --json` prints, so far."""
    return LocalJobsClient(app).result(job_id)


def get_outputs(app: App, job_id: str) -> Row:
    """The value of every node that has one."""
    return LocalJobsClient(app).outputs(job_id)


def get_snapshot(app: App, job_id: str) -> Row:
    """The graph as the job ran it."""
    return LocalJobsClient(app).snapshot(job_id)


def get_log(app: App, job_id: str, query: PageQuery) -> Row:
    """A page of a job's log."""
    return LocalJobsClient(app).log(job_id, query.after, query.before)


def get_recent_log(app: App, query: LimitQuery) -> list[Row]:
    """The last lines of all jobs, oldest first."""
    return LocalJobsClient(app).recent_log(query.limit)


def answer_gate(app: App, job_id: str, key: str, body: GateAnswer) -> Row:
    """Approve or reject a gate. The first answer wins; any later one gets 409."""
    answer = Answer(body.approved, body.text, body.pick, body.for_job)
    return LocalJobsClient(app).answer(job_id, key, answer)


def steer(app: App, job_id: str, body: SteeringMessage) -> Row:
    """Send a message to an agent at work. 409 if there is none."""
    return LocalJobsClient(app).steer(job_id, body.step, body.text)


ROUTES = [
    Route("GET /api/jobs", list_jobs, list[Job]),
    Route("GET /api/jobs/logs/all", get_recent_log, list[JobLogLine]),
    Route("GET /api/jobs/{job_id}", get_job, Job),
    Route("DELETE /api/jobs/{job_id}", stop_job, Stopped),
    Route("GET /api/jobs/{job_id}/result", get_result, JobResult),
    Route("GET /api/jobs/{job_id}/outputs", get_outputs, dict[str, NodeValue]),
    Route("GET /api/jobs/{job_id}/graph", get_snapshot, Graph),
    Route("GET /api/jobs/{job_id}/logs", get_log, LogPage),
    Route("POST /api/jobs/{job_id}/gates/{key}", answer_gate, Answered),
    Route("POST /api/jobs/{job_id}/steer", steer, Steered),
    *inspection.ROUTES,
    *step_details.ROUTES,
]
