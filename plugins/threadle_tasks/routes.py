"""Tasks in the server's API."""

from __future__ import annotations

from typing import Annotated, Any

from threadle import App, Between, Route, RunOptions, config
from threadle.sdk.routes import InProject, detached_jobs, project_directory
from threadle_tasks import reviewing
from threadle_tasks.landing import Lander, Landing
from threadle_tasks.reviewing import TaskDiff, TaskSummary
from threadle_tasks.starting import Choices, Starter, Wanted, follow_up
from threadle_tasks.store import TaskStore, key_of

_RUN_FIELDS = (
    *("provider", "model", "max_spend", "max_tokens", "max_calls", "timeout_s"),
    *("ask", "accept_imported"),
)


@config
class TaskOptions:
    test: str | None = None
    """A bash command. By default the project's; empty for none."""
    pr: bool = False
    provider: str | None = None
    model: str | None = None
    max_spend: Annotated[float, Between(0)] | None = None
    max_tokens: Annotated[int, Between(0)] | None = None
    max_calls: Annotated[int, Between(0)] | None = None
    timeout_s: Annotated[float, Between(0)] | None = None
    ask: bool | None = None
    accept_imported: bool | None = None
    """Confirms a project's own do workflow."""


@config
class NewTask(TaskOptions, InProject):
    task: str = ""
    label: str | None = None
    base: str | None = None
    branch: str | None = None
    key: str | None = None
    """A request that repeats a key gets the task that the first one started."""


@config
class StartedTask:
    task: TaskSummary
    notices: list[str]
    """What the user should know, such as that the work will be untested."""


@config
class Comment(TaskOptions):
    comment: str = ""
    """It may be empty for a task that was left out of a landing."""


@config
class WhichTasks:
    project_dir: str | None = None
    """All projects by default."""


@config
class Since:
    since: str | None = None
    """An earlier `tip`, to get only what came after it."""


@config
class TasksToLand:
    job_ids: list[str]
    test: str | None = None
    into: str | None = None


async def start_task(app: App, body: NewTask) -> StartedTask:
    """Start a task, as `threadle do` does."""
    jobs, directory = detached_jobs(app), project_directory(app, body.project_dir)
    wanted = Wanted.of(body.task, body.key and key_of("request", body.key), body.label)
    store = TaskStore(app)
    async with store.turn(wanted.key):
        if (earlier := store.get(wanted.key)) and earlier.job_id:
            return StartedTask(await reviewing.summary_of(app, earlier.job_id), [])
        options = RunOptions(
            directory=directory, lifts_ceiling=body.max_spend is not None, **_fields(body)
        )
        choices = Choices(body.test, body.base, body.branch, body.pr)
        starter = await Starter.open(app.fresh(), choices, options)
        notices, task = await starter.notices(), await starter.reserve(wanted)
        try:
            started = await jobs.start(starter.workflow.target, starter.options_for(task))
            store.change(task, job_id=started.job.id)
        finally:
            store.forget_unless_started(task)
    return StartedTask(await reviewing.summary_of(app, started.job.id), notices)


async def list_tasks(app: App, query: WhichTasks) -> list[TaskSummary]:
    """The tasks that are neither landed nor dropped, oldest first."""
    directory = query.project_dir and project_directory(app, query.project_dir)
    return await reviewing.open_tasks(app, directory or None)


async def get_task(app: App, job_id: str) -> TaskSummary:
    """One task, also after it has been landed or dropped."""
    return await reviewing.summary_of(app, job_id)


async def task_diff(app: App, job_id: str, query: Since) -> TaskDiff:
    """What a task's branch changes."""
    return await reviewing.diff_of(app, job_id, query.since)


async def comment_on_task(app: App, job_id: str, body: Comment) -> TaskSummary:
    """Send a task back to its agent, as `threadle do --continue` does."""
    await reviewing.summary_of(app, job_id)
    task, choices = TaskStore(app).named(job_id), Choices(body.test, pr=body.pr)
    changes = await follow_up(app, task, body.comment, choices, _fields(body))
    await detached_jobs(app).resume(job_id, changes)
    return await reviewing.summary_of(app, job_id)


async def drop_task(app: App, job_id: str) -> TaskSummary:
    """Give a task up, and delete its branch."""
    return await reviewing.drop(app, job_id)


async def land_tasks(app: App, body: TasksToLand) -> list[Landing]:
    """Land tasks in this order. The reply comes once all their tests have run."""
    return await Lander(app.fresh(), test=body.test, into=body.into).land_all(body.job_ids)


def _fields(body: TaskOptions) -> dict[str, Any]:
    return {name: value for name in _RUN_FIELDS if (value := getattr(body, name)) is not None}


ROUTES = [
    Route("POST /api/tasks", start_task, status=202),
    Route("GET /api/tasks", list_tasks),
    Route("POST /api/tasks/land", land_tasks),
    Route("GET /api/tasks/{job_id}", get_task),
    Route("GET /api/tasks/{job_id}/diff", task_diff),
    Route("POST /api/tasks/{job_id}/comment", comment_on_task, status=202),
    Route("POST /api/tasks/{job_id}/drop", drop_task),
]
