"""Turns what the user asks for into the job that does it, or into more work for that job."""

from __future__ import annotations

import json
import re
import shutil
from collections.abc import Mapping
from typing import Any, NamedTuple

import trio

from threadle import App, Refused, RunOption, RunOptions, RunResult, UsageError
from threadle.actions.frontend import Frontend
from threadle.actions.running import run_target
from threadle.errors import Conflict
from threadle.sdk.branches import Branches, Repositories
from threadle.sdk.forges import Forges
from threadle.store.graphs import now_ms
from threadle.store.journal.jobs import Journal
from threadle_tasks.naming import free_branch, message_of, title_of
from threadle_tasks.project import read_config
from threadle_tasks.store import Task, TaskStore, key_of
from threadle_tasks.workflows import Workflow, workflow_for_tasks

MOST_TASK_CHARS = 100_000
_BASH_WORDS = {
    *("cd", "pushd", "source", ".", "export", "unset", "set", "exec", "eval", "exit", "time"),
    *("if", "for", "while", "until", "case", "command", "ulimit", "umask", "trap", "shopt"),
}


class Wanted(NamedTuple):
    """One task that is asked for."""

    key: str
    """The same key means the same task, which is done only once."""
    text: str
    title: str
    issue: int | None = None

    @classmethod
    def of(cls, text: str, key: str | None = None, title: str | None = None) -> Wanted:
        return cls(key or key_of(), checked_text(text), title_of(title or text))


class Choices(NamedTuple):
    """What holds for all tasks of one command. None is the project's own choice."""

    test: str | None = None
    base: str | None = None
    branch: str | None = None
    pr: bool = False


class Starter:
    """Starts tasks in one project, all from the same commit."""

    workflow: Workflow
    branches: Branches
    base: str
    start: str

    def __init__(self, app: App, choices: Choices, options: RunOptions) -> None:
        self.app = app
        self.options = options
        self.store = TaskStore(app)
        config = read_config(options.directory)
        self.test = (config.test if choices.test is None else choices.test).strip()
        self._setup = config.setup
        self._choices = choices

    @classmethod
    async def open(cls, app: App, choices: Choices, options: RunOptions) -> Starter:
        """Refuses whatever can be told before any money is spent."""
        self = cls(app, choices, options)
        self.branches = await branches_of(app, options.directory)
        await self._find_base()
        if not self._setup:
            _check_program(self.test)
        if choices.pr:
            await forges_of(app).check(options.directory)
        self.workflow = await trio.to_thread.run_sync(workflow_for_tasks, app, options)
        return self

    async def _find_base(self) -> None:
        tips = await self.branches.tips()
        ref = self._choices.base or await self.branches.current() or "HEAD"
        if ref != "HEAD" and not (self._choices.base or ref in tips):
            raise Refused("a task starts from a commit, and there is none yet. Commit your files.")
        self.start = tips.get(ref) or await self.branches.commit(ref)
        names = (ref, ref.removeprefix("origin/"), ref == "HEAD" and await self.branches.current())
        self.base = next((name for name in names if name and name in tips), "")

    async def notices(self) -> list[str]:
        """What the user should know before the work begins."""
        found = []
        if why := self.workflow.unconfined:
            found.append(f"the agent works in a worktree at edit access, in no sandbox: {why}")
        if not self.test:
            found.append(
                "there is no test command, so the work will be untested. Give one with --test, or "
                "run `threadle init`."
            )
        if not self._choices.base and await self.branches.has_uncommitted_work():
            found.append("the work starts from your last commit, without your uncommitted changes")
        return found

    async def run(self, wanted: Wanted, frontend: Frontend) -> RunResult:
        task = await self.reserve(wanted)

        def note(job_id: str) -> None:
            if not is_rehearsal(self.app, self.options):
                self.store.change(task, job_id=job_id)

        try:
            return await run_target(
                self.app, self.workflow.target, self.options_for(task), frontend, note
            )
        finally:
            self.store.forget_unless_started(task)

    async def reserve(self, wanted: Wanted) -> Task:
        """Record the task, with a branch that no other has."""
        if wanted.issue is not None:
            self.require_sandbox()
        directory = self.options.directory
        async with self.store.turn("branches"):
            others = (t for t in self.store.all() if t.key != wanted.key and not t.closed)
            taken = {
                *await self.branches.tips(),
                *(t.branch for t in others if t.directory == directory),
            }
            task = Task(
                key=wanted.key,
                directory=directory,
                title=wanted.title,
                text=wanted.text,
                branch=self._choices.branch or free_branch(wanted.title, taken),
                base=self.base,
                start=self.start,
                test=self.test if self.workflow.taking({"test": "", "requests": ""}) else "",
                setup=self._setup,
                created_at=now_ms(),
                issue=wanted.issue,
                sandboxed=self.workflow.is_sandboxed,
            )
            return self.store.save(task)

    def require_sandbox(self) -> None:
        if not self.workflow.is_sandboxed:
            why = (
                self.workflow.unconfined or "the project's do workflow has no `isolation: sandbox`."
            )
            raise Refused(f"an issue may be a stranger's text, so it runs only in a sandbox: {why}")

    def options_for(self, task: Task) -> RunOptions:
        params = {
            "requests": json.dumps([_request(1, task, task.title, task.text)]),
            "task": task.text,
            "pr": json.dumps(self._choices.pr),
            "issue": str(task.issue or ""),
            **{k: getattr(task, k) for k in ("start", "branch", "title", "base", "test", "setup")},
        }
        options = self.options._replace(
            params={**self.workflow.taking(params), **self.options.params}
        )
        if task.issue is not None:
            # A project's workflow may have other worktrees too.
            options = options._replace(extra={**options.extra, "sandbox": True})
        return options._replace(label=task.title)


async def follow_up(
    app: App, task: Task, comment: str, choices: Choices, changes: Mapping[str, Any]
) -> dict[str, Any]:
    """The changes with which to resume the task's job, so that its agent takes up the comment.

    Why it was left out of a landing goes with the comment, which may then be empty.
    """
    refuse_if_closed(task)
    with Journal(app.home) as journal:
        job = journal.job(task.job_id)
        if journal.has_owner(job.id):
            raise Conflict(f"{job.id} is still at work. Tell its agent with `threadle steer`.")
        params = journal.record(job.id, "start")["options"]["params"]
    if "requests" not in params:
        raise Refused(
            "the project's do workflow has no param `requests`, so it takes no more work."
        )
    if choices.pr:
        await forges_of(app).check(task.directory)
    branches = await branches_of(app, task.directory)
    tips = await branches.tips()
    # The user may have committed to the branch, and the agent and the tests must see that.
    merge = [tips.get(task.branch)]
    text = comment.strip()
    if task.left_out:
        merge.append(tips.get(task.base))
        moved = (
            f"{task.base} has moved on, and is now merged into your files. Make both work together."
        )
        text = f"{text or f'Merge {task.base}'}\n\n{moved} Landing failed: {task.left_out}"
    requests = json.loads(params["requests"])
    test = requests[-1]["test"] if choices.test is None else choices.test.strip()
    task = task._replace(test=test)
    title = title_of(text := checked_text(text))
    request = _request(len(requests) + 1, task, title, text)
    request |= {"merge": " ".join(filter(None, merge))}
    if task.left_out:
        request["message"] = message_of(title, comment.strip() or title)
    new = {"requests": json.dumps([*requests, request])} | ({"pr": "true"} if choices.pr else {})
    TaskStore(app).change(task, test=test)
    return {**changes, "params": {**new, **changes.get("params", {})}}


def _request(number: int, task: Task, title: str, text: str) -> dict[str, Any]:
    """It never changes, so a resume finds the steps of earlier requests done."""
    message = title if task.issue is not None and number == 1 else message_of(title, text)
    facts = {"number": number, "text": text, "message": message, "merge": ""}
    return facts | {"test": task.test, "setup": task.setup}


def is_rehearsal(app: App, options: RunOptions) -> bool:
    known = app.registry.all(RunOption)
    return any(known[name].stand_in for name, chosen in options.extra.items() if chosen)


def checked_text(text: str) -> str:
    if not text.strip():
        raise UsageError("the text is empty. Say what the agent is to do.")
    if len(text) > MOST_TASK_CHARS:
        raise UsageError(
            f"a task has at most {MOST_TASK_CHARS:,} characters. Commit the rest as a file, and "
            "name that."
        )
    return text.strip()


def refuse_if_closed(task: Task) -> None:
    if task.closed:
        raise Conflict(f'"{task.title}" has been {task.closed}. Start a new task for more.')


async def branches_of(app: App, directory: str) -> Branches:
    if not (repositories := app.registry.service(Repositories)):
        raise Refused(f"tasks need the git plugin.{app.registry.disabled_hint}")
    return await repositories.branches(directory)


def forges_of(app: App) -> Forges:
    if not (forges := app.registry.service(Forges)):
        raise Refused(
            f"issues and pull requests need the forge plugin.{app.registry.disabled_hint}"
        )
    return forges


def _check_program(command: str) -> None:
    """An agent would spend all its attempts on a test command that is misspelt."""
    program = next(iter(command.split()), "")
    is_name = re.fullmatch(r"[\w.+-]+", program) and program not in _BASH_WORDS
    if is_name and not shutil.which(program):
        raise Refused(
            f'the test command starts with "{program}", which is not on PATH. Install it, or give '
            "another command with --test."
        )
