"""One budget for all tasks of a backlog. They are nested in it as runs are in a job."""

from __future__ import annotations

import contextlib
import json
from collections.abc import Callable, Iterator, Sequence
from typing import cast

from threadle import App
from threadle.engine.budget import Budget, Limits
from threadle.engine.budget_file import BudgetFile
from threadle.engine.shared_budget import (
    PARENT_JOB,
    PARENT_NODE,
    SharedBudget,
    call_line,
    inherited_parent,
)
from threadle.process.variables import passing_on
from threadle.store.events import Spend
from threadle.store.files import private_folder
from threadle.store.journal.jobs import Journal
from threadle_tasks.reviewing import job_of
from threadle_tasks.store import Task, TaskStore


@contextlib.contextmanager
def shared_budget(
    app: App, key: str, limits: Limits, begun: Sequence[Task]
) -> Iterator[Callable[[], str | None]]:
    """Jobs that start or resume inside count against it, as does what the `begun` tasks have used.

    A limit that is not given stays as it last was, unless all the tasks are new. It yields a
    function that says why no more may start, if so.
    """
    folder = private_folder(TaskStore(app).folder / "budgets" / f"backlog-{key[:8]}")
    file = BudgetFile(folder)
    file.read(spent := Budget(Limits()))
    if begun:
        limits = file.limits._replace(
            **{k: v for k, v in limits._asdict().items() if v is not None}
        )
    spent.limits = limits
    shared = SharedBudget(folder, Budget(limits))
    shared.load(inherited_parent(from_ancestors=True))
    shared.open((), Spend())

    def used_up() -> str | None:
        file.read(spent)
        if spent.forbids_a_call():
            so_far = spent.spend
            return (
                f"the backlog has reached its limit, with {so_far.dollars} in {so_far.calls} "
                "call(s). To go on, run it again with a higher one, such as --max-spend."
            )
        return None

    try:
        _count_only(app, file, spent, begun)
        with passing_on({PARENT_JOB: str(folder), PARENT_NODE: json.dumps("")}):
            yield used_up
    finally:
        shared.leave()


def _count_only(app: App, file: BudgetFile, earlier: Budget, begun: Sequence[Task]) -> None:
    """A list is used for weeks, and what has been ticked off no longer counts."""
    store = TaskStore(app)
    gone = {task.job_id for task in store.all()} - {task.job_id for task in begun}
    with Journal(app.home) as journal:
        gone -= {job.id for job in journal.active_jobs() if job.status != "interrupted"}
        jobs = [job for task in begun if (job := job_of(journal, task))]
        spends = {(j.id, n): c.spend for j in jobs for n, c in journal.calls(j).items()}
    known = cast("dict[tuple[str, int], Spend]", earlier.by_call)
    spends = {
        call: spend for call, spend in spends.items() if call not in known or not any(known[call])
    }
    spends |= {call: Spend() for call, spend in known.items() if call[0] in gone and any(spend)}
    file.append(*(call_line(job, number, "", spend) for (job, number), spend in spends.items()))
