"""Merges tasks into their base branch, each only if the tests pass on top of those before it."""

from __future__ import annotations

import json
from collections.abc import Callable, Sequence
from typing import Literal

import trio

from threadle import App, Refused, RunOptions, ThreadleError, config, shortened
from threadle.actions.frontend import Frontend
from threadle.actions.running import run_target
from threadle.sdk.branches import Branches
from threadle_tasks.project import read_config
from threadle_tasks.reviewing import summary_of
from threadle_tasks.starting import branches_of
from threadle_tasks.store import Task, TaskStore, key_of
from threadle_tasks.workflows import LAND, bundled, without_sandbox

_MOST_REASON_CHARS = 8000


@config
class Landing:
    job_id: str
    title: str
    base: str
    status: Literal["landed", "conflict", "failed", "refused"]
    """failed: the tests did. After that and after a conflict, the task can be sent back."""
    reason: str | None = None
    commit: str | None = None
    tested: bool = False


class Lander:
    def __init__(
        self,
        app: App,
        frontend: Callable[[], Frontend] = Frontend,
        test: str | None = None,
        into: str | None = None,
    ) -> None:
        """`frontend` makes one for each run of the tests. `test` and `into` replace the tasks'."""
        self._app = app
        self._store = TaskStore(app)
        self._frontend = frontend
        self._test = test
        self._into = into
        self._landed: list[Task] = []

    async def land_all(self, job_ids: Sequence[str]) -> list[Landing]:
        tasks = [self._store.named(job_id) for job_id in dict.fromkeys(job_ids)]
        return [await self.land(task) for task in tasks]

    async def land(self, task: Task) -> Landing:
        base = self._into or task.base
        try:
            async with self._store.turn(key_of("landing", task.directory)):
                return await self._land(task.job_id, base)
        except ThreadleError as error:
            return Landing(task.job_id, task.title, base, "refused", str(error))

    async def _land(self, job_id: str, base: str) -> Landing:
        summary, task = await summary_of(self._app, job_id), self._store.named(job_id)
        facts = (task.job_id, task.title, base)
        if summary.status == "landed":
            return Landing(*facts, "landed", "it was landed before", tested=bool(task.test))
        if summary.status != "done" or not summary.branch:
            raise Refused(
                f"only a task that is done can be landed, and this one is {summary.status}"
            )
        branches, tests = await branches_of(self._app, task.directory), self._tests_for(task)
        while True:
            if not (old := (await branches.tips()).get(base)):
                missing = f'there is no branch "{base}"' if base else "it began on no local branch"
                raise Refused(f"{missing}. Name one to land on (in a terminal: --into).")
            message = f"Merge {task.branch}\n\n{task.title}"
            commit, conflicts = await branches.merge(old, task.tip, message)
            if not commit:
                why = f"it conflicts with {base} in {', '.join(conflicts)}"
                return Landing(*facts, "conflict", self._leave_out(task, base, why))
            if tests and (failure := await self._failure(task, commit, tests)):
                why = f"the tests fail on top of {base}: {failure}"
                return Landing(*facts, "failed", self._leave_out(task, base, why))
            # If the base has moved meanwhile, this is not what would land.
            if await self._advance(branches, task, base, old, commit):
                return Landing(*facts, "landed", commit=commit, tested=bool(tests))

    def _tests_for(self, task: Task) -> list[str]:
        """Its own, the project's, and those of the tasks that it lands on top of."""
        before = (each.test for each in self._landed if each.directory == task.directory)
        usual = [task.test, read_config(task.directory).test, *before]
        return list(filter(None, dict.fromkeys(usual if self._test is None else [self._test])))

    async def _failure(self, task: Task, commit: str, tests: list[str]) -> str | None:
        target = bundled(self._app, LAND)
        # What an agent wrote in a sandbox never runs outside one before it has landed.
        target = target if task.sandboxed else without_sandbox(target)
        params = {"commit": commit, "tests": json.dumps(tests), "setup": task.setup}
        options = RunOptions(params, task.directory, label=f"Land: {task.title}")
        result = await run_target(self._app, target, options, self._frontend())
        if result.status == "cancelled":
            raise Refused("its tests were stopped")
        return None if result.status == "done" else result.error

    async def _advance(self, branches: Branches, task: Task, base: str, old: str, new: str) -> bool:
        with trio.CancelScope(shield=True):
            if not await branches.advance(base, old, new):
                return False
            self._landed.append(task)
            # A commit that the branch has gained since is still to be reviewed.
            if (await branches.tips()).get(task.branch) == task.tip:
                self._store.change(task, closed="landed", left_out="")
                await branches.delete(task.branch, task.tip)
        return True

    def _leave_out(self, task: Task, base: str, why: str) -> str:
        return self._store.change(
            task, base=base, left_out=shortened(why, _MOST_REASON_CHARS)
        ).left_out
