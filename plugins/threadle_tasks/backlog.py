"""Runs many tasks side by side, and of those only what is not done."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import trio

from threadle import ThreadleError
from threadle.actions.frontend import Frontend
from threadle.actions.resuming import resume_job
from threadle.engine.budget import Limits
from threadle.store.journal.jobs import Journal
from threadle_tasks.budget import shared_budget
from threadle_tasks.reviewing import TaskSummary, job_of, summaries
from threadle_tasks.starting import Starter, Wanted


class Outcome(NamedTuple):
    wanted: Wanted
    summary: TaskSummary | None
    """None if it has no job."""
    problem: str | None = None
    """Why it was not started, or not resumed."""
    rehearsed: str | None = None
    """How it ended in a dry run, of which no record is kept."""

    @property
    def status(self) -> str:
        return self.summary.status if self.summary else self.rehearsed or "not started"


class Backlog:
    def __init__(
        self, starter: Starter, changes: Mapping[str, Any], frontend: Callable[[Wanted], Frontend]
    ) -> None:
        """`changes` are the fields of `RunOptions` that the user gave, for the jobs to resume."""
        self._starter = starter
        self._changes = changes
        self._frontend = frontend
        self._problems: dict[str, str] = {}
        self._ended: dict[str, str] = {}
        self._is_stopped = False

    def stop(self) -> None:
        """Start no further task."""
        self._is_stopped = True

    async def run(
        self, key: str, tasks: Sequence[Wanted], limits: Limits, parallel: int
    ) -> list[Outcome]:
        """`key` names the list, whose budget lasts from one run to the next."""
        app, store = self._starter.app, self._starter.store
        begun = [task for each in tasks if (task := store.get(each.key)) and task.job_id]
        waiting = iter(tasks)

        async def work() -> None:
            for wanted in waiting:
                try:
                    await self._do(wanted, used_up)
                except ThreadleError as error:
                    self._problems[wanted.key] = str(error)

        with shared_budget(app, key, limits, begun) as used_up:
            async with trio.open_nursery() as nursery:
                for _ in range(parallel):
                    nursery.start_soon(work)
        records = [task for each in tasks if (task := store.get(each.key)) and task.job_id]
        found = dict(zip((t.key for t in records), await summaries(app, records), strict=True))
        return [
            Outcome(w, found.get(w.key), self._problems.get(w.key), self._ended.get(w.key))
            for w in tasks
        ]

    async def _do(self, wanted: Wanted, used_up: Callable[[], str | None]) -> None:
        app, store = self._starter.app, self._starter.store
        with store.claim(wanted.key) as is_ours:
            if not is_ours:
                raise ThreadleError("another `threadle do` is at work on it")
            task = store.get(wanted.key)
            with Journal(app.home) as journal:
                job = task and job_of(journal, task)
            if task and (task.closed or (job.status == "done" if job else task.tip)):
                return
            if why := "the backlog was stopped" if self._is_stopped else used_up():
                raise ThreadleError(why)
            if job:
                await resume_job(app, job.id, self._changes, self._frontend(wanted))
            else:
                result = await self._starter.run(wanted, self._frontend(wanted))
                self._ended[wanted.key] = result.status
