"""What earlier jobs left in the journal."""

from __future__ import annotations

import contextlib
from collections.abc import Collection, Iterator
from typing import Any

from threadle.actions.copies import copy_id, find_copy
from threadle.actions.targets import Target
from threadle.app import App
from threadle.engine.events import NodeState, Spend, event_from
from threadle.store.journal.database import journal_path
from threadle.store.journal.jobs import Job, Journal

_JOBS_SEARCHED = 100


class History:
    """The real jobs of one target in one directory, newest first."""

    def __init__(self, app: App, target: Target, directory: str) -> None:
        self._app = app
        self._target = target
        self._directory = directory

    def last_params(self) -> dict[str, str]:
        with self._jobs() as jobs:
            for journal, job in jobs:
                return dict(journal.record(job.id, "start")["options"]["params"])
        return {}

    def last_states(self, nodes: Collection[str]) -> dict[str, NodeState]:
        """Each node's latest result; for one that never had any, that it starved."""
        results: dict[str, NodeState] = {}
        starved: dict[str, NodeState] = {}
        wanted = set(nodes)
        with self._jobs() as jobs:
            for journal, job in jobs:
                for stored in reversed(journal.events(job, kind="node")):
                    if stored.data["node"] not in wanted:
                        continue
                    state = event_from("node", stored.data)
                    assert isinstance(state, NodeState)
                    if state.value is not None and state.reason != "bypassed":
                        results[state.node] = state
                        wanted.remove(state.node)
                    elif state.reason == "starved":
                        starved.setdefault(state.node, state)
                if not wanted:
                    break
        return starved | results

    def last_spends(self) -> dict[str, Spend]:
        """What each node cost in the latest job in which it called an agent."""
        spends: dict[str, Spend] = {}
        with self._jobs() as jobs:
            for journal, job in jobs:
                spends = _by_node(journal.records(job, "call").values()) | spends
        return spends

    @contextlib.contextmanager
    def _jobs(self) -> Iterator[list[tuple[Journal, Job]]]:
        if not journal_path(self._app.home).exists():
            yield []
            return
        ids = {find_copy(self._app, self._target)[0], copy_id(self._target, "ephemeral")}
        with Journal(self._app.home) as journal:
            jobs = [job for each in ids for job in journal.recent_jobs(_JOBS_SEARCHED, each)]
            yield [
                (journal, job)
                for job in sorted(jobs, key=lambda job: -job.number)
                if not job.data["rehearsal"] and job.data["directory"] == self._directory
            ]


def _by_node(calls: Collection[dict[str, Any]]) -> dict[str, Spend]:
    spends: dict[str, Spend] = {}
    for call in calls:
        spends[call["node"]] = spends.get(call["node"], Spend()).plus(Spend(**call["spend"]))
    return spends
