"""A resumed job starts its unfinished steps' nested runs anew. These keep what was paid for."""

from __future__ import annotations

from typing import NamedTuple

from threadle import Step
from threadle.engine.budget import Budget, Limits
from threadle.engine.budget_file import BudgetFile
from threadle.errors import NotFound
from threadle.store.journal.jobs import Job, Journal


class Siblings(NamedTuple):
    """The ids of the jobs that are nested in the same parent."""

    cut_off: set[str]
    """The jobs from before the parent's last resume, and of a step that has to run again."""
    current: set[str]
    """Since that resume."""


def siblings_of(step: Step) -> Siblings | None:
    """None unless the job's parent has been resumed, and has such a step."""
    journal, parent_id = step.run.journal, step.run.job.data.get("parentJobId")
    try:
        parent = journal.job(parent_id) if parent_id else None
    except NotFound:  # It is in another config dir.
        return None
    events = journal.events(parent, kind="job") if parent else []
    starts = [event.time for event in events if event.data["starts"]]
    if not (parent and starts[1:]):
        return None
    finished, found = journal.nodes_with(parent, "step"), Siblings(set(), set())
    for job in journal.recent_jobs(graph_id=step.run.job.graph_id):
        if job.data.get("parentJobId") != parent.id:
            continue
        if job.data["createdAt"] / 1000 >= starts[-1]:
            found.current.add(job.id)
        elif job.status != "done" or _parent_node(journal, job) not in finished:
            found.cut_off.add(job.id)
    return found if found.cut_off else None


def _parent_node(journal: Journal, job: Job) -> str | None:
    (file := BudgetFile(journal.folder(job.id))).read(Budget(Limits()))
    return file.parents[0].node if file.parents else None
