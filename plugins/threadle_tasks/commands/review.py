import sys
from collections.abc import Callable

import trio

from threadle import JSON, Command, ThreadleError, argument, flag
from threadle.actions.resuming import resume_job
from threadle.cli.command import DIRECTORY
from threadle.sdk.diff_view import show_patch
from threadle_tasks import reviewing
from threadle_tasks.commands import showing
from threadle_tasks.landing import Lander
from threadle_tasks.reviewing import TaskSummary
from threadle_tasks.starting import Choices, follow_up
from threadle_tasks.store import TaskStore

_MENU = "[d]iff, [l]and, [c]omment, drop [x], [s]kip, [q]uit: "


class Review(Command):
    words = (
        argument("job", "Only this task, by its job's id or its branch.", optional=True),
        flag("list", "List the open tasks, and ask nothing."),
        DIRECTORY,
        JSON,
    )
    details = "Comments go to their agents together, once you have been through all tasks."

    def handle(self) -> int:
        if name := self.argument("job"):
            tasks = trio.run(reviewing.summaries, self.app, [showing.task_named(self, name)])
        else:
            tasks = trio.run(reviewing.open_tasks, self.app, self.directory)
        finished = [task for task in tasks if task.status not in ("running", "waiting")]
        if self.option("json"):
            self.out.json({"tasks": [showing.as_json(task) for task in tasks]})
        elif self.option("list") or not finished:
            showing.show_table(self.out, tasks)
        else:
            return self._go_through(finished)
        return 0

    def _go_through(self, tasks: list[TaskSummary]) -> int:
        self._views = showing.BriefViews(self.out)
        self._lander = Lander(self.app, self._views.new)
        self._comments: dict[str, str] = {}
        for number, task in enumerate(tasks, 1):
            self.out.line(f"\n{number} of {len(tasks)}: {task.title}", "bold")
            self.out.line(f"{task.job_id} {task.status}: {showing.facts_of(task)}")
            if problem := task.error or task.left_out:
                self.out.line(problem, "yellow")
            if task.branch:
                self.out.line(trio.run(reviewing.diff_of, self.app, task.job_id).stat)
            if not self._decide(task):
                break
        sent = self._views.run(self._send_comments) if self._comments else True
        return 128 + self._views.signal if self._views.signal else int(not sent)

    def _decide(self, task: TaskSummary) -> bool:
        """False to quit. Each action says whether the task is dealt with."""
        actions: dict[str, Callable[[TaskSummary], bool]] = {
            **dict.fromkeys(("d", "diff"), self._diff),
            **dict.fromkeys(("l", "land"), self._land),
            **dict.fromkeys(("c", "comment"), self._comment),
            **dict.fromkeys(("x", "drop"), self._drop),
            **dict.fromkeys(("s", "skip"), lambda task: True),
        }
        while not self._views.signal and (typed := self._ask(_MENU)) is not None:
            if typed.lower() in ("q", "quit"):
                break
            try:
                if (action := actions.get(typed.lower())) and action(task):
                    return True
            except ThreadleError as error:
                self.err.line(f"✗ {error}", "red")
        return False

    def _ask(self, question: str) -> str | None:
        """None at the end of input."""
        self.out.write(question)
        line = sys.stdin.buffer.readline() if sys.stdin else b""
        if not (line and sys.stdin.isatty()):
            self.out.line()
        return line.decode(errors="replace").strip() if line else None

    def _diff(self, task: TaskSummary) -> bool:
        show_patch(self.out, trio.run(reviewing.diff_of, self.app, task.job_id).patch)
        return False

    def _land(self, task: TaskSummary) -> bool:
        (landing,) = self._views.run(lambda: self._lander.land_all([task.job_id]))
        showing.show_landing(self.out, landing)
        return landing.status == "landed"

    def _comment(self, task: TaskSummary) -> bool:
        left_out = TaskStore(self.app).named(task.job_id).left_out
        comment = self._ask(
            "Comment (empty: only why it was left out): " if left_out else "Comment: "
        )
        if comment or (left_out and comment is not None):
            self._comments[task.job_id] = comment
        return task.job_id in self._comments

    def _drop(self, task: TaskSummary) -> bool:
        trio.run(reviewing.drop, self.app, task.job_id)
        undo = f" To get it back: git branch {task.branch} {task.tip}" if task.branch else ""
        self.out.line(f"Dropped.{undo}")
        return True

    async def _send_comments(self) -> bool:
        store, done = TaskStore(self.app), []

        async def send(job_id: str, comment: str) -> None:
            task = store.named(job_id)
            try:
                changes = await follow_up(self.app, task, comment, Choices(), {})
                result = await resume_job(self.app, job_id, changes, self._views.new())
                done.append(result.status == "done")
            except ThreadleError as error:
                self.err.line(f'✗ {task.title}: "{comment}" was not sent: {error}', "red")

        async with trio.open_nursery() as nursery:
            for job_id, comment in self._comments.items():
                nursery.start_soon(send, job_id, comment)
        tasks = await reviewing.summaries(self.app, map(store.named, self._comments))
        showing.show_table(self.out, tasks)
        return sum(done) == len(self._comments)
