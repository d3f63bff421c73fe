"""What earlier jobs left in the journal."""

from __future__ import annotations

import contextlib
from collections.abc import Collection, Iterator
from typing import Any

from threadle.actions.copies import copy_id, find_copy
from threadle.actions.target import Target
from threadle.app import App
from threadle.errors import Refused
from threadle.store.calls import CallRecord
from threadle.store.events import NodeState, Spend
from threadle.store.journal.database import journal_path
from threadle.store.journal.jobs import Job, Journal

_JOBS_SEARCHED = 100


class History:
    """The real jobs of one target in one directory, newest first."""

    def __init__(self, app: App, target: Target, directory: str) -> None:
        self._app = app
        self._target = target
        self._directory = directory
        self._listed: list[Job] | None = None

    def last_params(self) -> dict[str, str]:
        with self._jobs() as jobs:
            for journal, job in jobs:
                return _params(journal, job)
        return {}

    def last_states(self, nodes: Collection[str]) -> dict[str, NodeState]:
        """How each node last ended. One that last failed its run is left out: it has no result."""
        found: dict[str, NodeState | None] = {}
        starved: dict[str, NodeState] = {}
        wanted = set(nodes)
        with self._jobs(like_the_last=True) as jobs:
            for journal, job in jobs:
                for node, (state, _, _) in journal.state(job).results.items():
                    if node in wanted and state.code == "starved":
                        starved.setdefault(node, state)
                    elif node in wanted:
                        found[node] = state if state.value or job.status == "done" else None
                        wanted.remove(node)
                if not wanted:
                    break
        return {node: state for node, state in {**starved, **found}.items() if state}

    def steps_of(self, nodes: Collection[str]) -> dict[str, Any]:
        """These nodes' step records, by fingerprint."""
        steps: dict[str, Any] = {}
        with self._jobs(like_the_last=True) as jobs:
            for journal, job in jobs if nodes else ():
                records = journal.records(job, "step").items()
                steps = {key: record for key, record in records if record["node"] in nodes} | steps
        return steps

    def last_spends(self) -> dict[str, Spend]:
        """What each node cost in the latest job in which it called an agent."""
        spends: dict[str, Spend] = {}
        with self._jobs() as jobs:
            for journal, job in jobs:
                spends = _by_node(journal.calls(job).values()) | spends
        return spends

    @contextlib.contextmanager
    def _jobs(self, *, like_the_last: bool = False) -> Iterator[list[tuple[Journal, Job]]]:
        """`like_the_last` leaves out those with other params: they worked on something else."""
        if not journal_path(self._app.home).exists():
            yield []
            return
        with Journal(self._app.home) as journal:
            jobs = self._listed = self._list(journal) if self._listed is None else self._listed
            if like_the_last and jobs:
                last = _params(journal, jobs[0])
                jobs = [job for job in jobs if _params(journal, job) == last]
            yield [(journal, job) for job in jobs]

    def _list(self, journal: Journal) -> list[Job]:
        ids = {find_copy(self._app, self._target)[0], copy_id(self._target, "ephemeral")}
        found = [job for each in ids for job in journal.recent_jobs(_JOBS_SEARCHED, each)]
        jobs = [
            job
            for job in sorted(found, key=lambda job: -job.number)
            if not job.data["rehearsal"] and job.data["directory"] == self._directory
        ]
        if named := self._target.builds_on:
            if (newest := journal.job(named)).id not in {job.id for job in jobs}:
                raise Refused(
                    f"{named} is not among the last {_JOBS_SEARCHED} real runs of this graph "
                    f"in {self._directory}, so its results cannot be used"
                )
            jobs = [job for job in jobs if job.number <= newest.number]
        return jobs


def _params(journal: Journal, job: Job) -> dict[str, str]:
    return dict(journal.record(job.id, "start")["options"]["params"])


def _by_node(calls: Collection[CallRecord]) -> dict[str, Spend]:
    spends: dict[str, Spend] = {}
    for call in calls:
        spends[call.node] = spends.get(call.node, Spend()).plus(call.spend)
    return spends
