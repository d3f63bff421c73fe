"""What there is to know about tasks, for a person who reviews them."""

from __future__ import annotations

import contextlib
from collections.abc import Iterable
from typing import Literal

from threadle import App, NotFound, ThreadleError, config
from threadle.engine.shared_budget import spend_of
from threadle.errors import Conflict
from threadle.sdk.branches import Branches
from threadle.store.job_state import JobState
from threadle.store.journal.jobs import Job, Journal
from threadle_tasks.starting import branches_of, refuse_if_closed
from threadle_tasks.store import Task, TaskStore

Status = Literal[
    "running", "waiting", "interrupted", "cancelled", "failed", "done", "landed", "dropped"
]


@config
class TaskSummary:
    job_id: str
    title: str
    task: str
    status: Status
    """That of its job, until it is landed or dropped."""
    branch: str | None
    """Null while there is no such branch."""
    pr: str | None
    """The address of its pull request."""
    base: str
    project_dir: str
    created_at: int
    usd: float
    tests: Literal["passed", "failed", "untested"]
    sandboxed: bool
    files: int
    added: int
    removed: int
    tip: str | None
    """The commit that its diff leads to."""
    error: str | None
    left_out: str | None
    """Why it could not be landed."""


@config
class TaskDiff:
    since: str
    tip: str
    stat: str
    patch: str
    """A byte that is not UTF-8 is given as the lone surrogate U+DC00 plus its value."""


async def open_tasks(app: App, directory: str | None) -> list[TaskSummary]:
    """Those of one project, or of all, that are neither landed nor dropped. Oldest first."""
    tasks = (t for t in TaskStore(app).all() if not t.closed and directory in (None, t.directory))
    return [
        each for each in await summaries(app, tasks) if each.status not in ("landed", "dropped")
    ]


async def summaries(app: App, tasks: Iterable[Task]) -> list[TaskSummary]:
    repositories, found = _Repositories(app), []
    with Journal(app.home) as journal:
        for task in (task for task in tasks if task.job_id):
            job = job_of(journal, task)
            has_branch = False
            # Its project may be gone.
            with contextlib.suppress(ThreadleError, OSError):
                task, has_branch = await repositories.refreshed(task, job)
            found.append(_summary(journal, task, job, has_branch))
    return found


async def summary_of(app: App, job_id: str) -> TaskSummary:
    return (await summaries(app, [TaskStore(app).named(job_id)]))[0]


async def diff_of(app: App, job_id: str, since: str | None = None) -> TaskDiff:
    """What the task's branch changes; with `since`, only what it gained after that commit."""
    await summary_of(app, job_id)
    if not (task := TaskStore(app).named(job_id)).tip:
        raise NotFound(f"{job_id} has made no branch yet. `threadle diff {job_id}` shows its work.")
    branches = await branches_of(app, task.directory)
    old = await branches.commit(since) if since else task.since
    stat = await branches.diff(old, task.tip, stat=True)
    return TaskDiff(old, task.tip, stat, await branches.diff(old, task.tip))


async def drop(app: App, job_id: str) -> TaskSummary:
    """Give the task up, and delete its branch. `tip` in the result can bring that back."""
    summary, store = await summary_of(app, job_id), TaskStore(app)
    refuse_if_closed(task := store.named(job_id))
    with Journal(app.home) as journal:
        if journal.has_owner(job_id):
            raise Conflict(f"{job_id} is still at work. Stop it first: threadle stop {job_id}")
    if summary.branch and not await (await branches_of(app, task.directory)).delete(
        task.branch, task.tip
    ):
        raise Conflict(f'the branch "{task.branch}" is checked out. Switch to another first.')
    return (await summaries(app, [store.change(task, closed="dropped")]))[0]


def job_of(journal: Journal, task: Task) -> Job | None:
    """None if it has been pruned."""
    with contextlib.suppress(NotFound):
        return journal.job(task.job_id)
    return None


class _Repositories:
    """Asks git once for each project and base, however many tasks there are."""

    def __init__(self, app: App) -> None:
        self._app = app
        self._seen: dict[str, tuple[Branches, dict[str, str]]] = {}
        self._merged: dict[tuple[str, str], dict[str, str]] = {}

    async def refreshed(self, task: Task, job: Job | None) -> tuple[Task, bool]:
        """The task as its branch now stands, and whether that exists."""
        if task.closed:
            return task, False
        if task.directory not in self._seen:
            opened = await branches_of(self._app, task.directory)
            self._seen[task.directory] = opened, await opened.tips()
        (branches, tips), store = self._seen[task.directory], TaskStore(self._app)
        base, is_done = tips.get(task.base), job is None or job.status == "done"
        if (tip := tips.get(task.branch)) is None:
            # The user has deleted the branch, perhaps after merging it.
            if is_done and task.tip:
                is_in = base and await branches.contains(base, task.tip)
                task = store.change(task, closed="landed" if is_in else "dropped")
            return task, False
        if base and (task.directory, base) not in self._merged:
            self._merged[task.directory, base] = await branches.tips(merged_into=base)
        is_merged = bool(base and task.branch in self._merged[task.directory, base])
        if tip != task.tip:
            is_new_line = not base or is_merged or not await branches.contains(base, task.start)
            since = task.start if is_new_line else await branches.fork_point(str(base), tip)
            size = await branches.size(since, tip)
            task = store.change(task, since=since, tip=tip, size=size, left_out="")
        return store.change(task, closed="landed") if is_merged and is_done else task, True


def _summary(journal: Journal, task: Task, job: Job | None, has_branch: bool) -> TaskSummary:
    status: Status = job.status if job else "done" if task.tip else "dropped"
    tests: Literal["passed", "failed", "untested"] = "untested"
    if status == "done" and task.test:
        tests = "passed"
    elif job and status == "failed":
        nodes = JobState().replay(journal.outline(job)).nodes
        test = nodes["test"].event.status if "test" in nodes else None
        tests = "failed" if test == "error" else "untested"
    outputs = journal.record(task.job_id, "output") or {}
    files, added, removed = task.size
    return TaskSummary(
        job_id=task.job_id,
        title=task.title,
        task=task.text,
        status=task.closed or status,
        branch=task.branch if has_branch else None,
        pr=outputs.get("pr") or None,
        base=task.base,
        project_dir=task.directory,
        created_at=task.created_at,
        usd=spend_of(journal.folder(job.id), job).usd if job else 0,
        tests=tests,
        sandboxed=task.sandboxed,
        files=files,
        added=added,
        removed=removed,
        tip=task.tip or None,
        error=job.data.get("error") if job else None,
        left_out=task.left_out or None,
    )
