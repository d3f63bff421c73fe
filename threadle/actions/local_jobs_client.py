"""Answers what commands ask, straight from the config dir."""

from __future__ import annotations

from typing import TYPE_CHECKING

import trio

from threadle.actions import jobs
from threadle.actions.jobs_client import RECENT_JOBS, JobFilter, Row
from threadle.actions.left_running import left_running
from threadle.actions.steering import steer
from threadle.app import App
from threadle.errors import JournalError
from threadle.store.journal.jobs import Journal, StoredEvent

if TYPE_CHECKING:
    from threadle.engine.gates import Answer

LOG_PAGE = 2000


class LocalJobsClient:
    """Every method blocks, and may be called from any thread."""

    def __init__(self, app: App) -> None:
        self._app = app

    def jobs(self, which: JobFilter, graph_id: str | None = None) -> list[Row]:
        with Journal(self._app.home) as journal:
            if which == "unfinished":
                found = [job for job in journal.active_jobs() if graph_id in (None, job.graph_id)]
            else:
                found = journal.recent_jobs(RECENT_JOBS if which == "recent" else -1, graph_id)
            return [
                jobs.describe(journal, job, left_running(self._app, journal, job)) for job in found
            ]

    def job(self, job_id: str) -> Row:
        with Journal(self._app.home) as journal:
            job = journal.job(job_id)
            return jobs.describe(journal, job, left_running(self._app, journal, job))

    def result(self, job_id: str) -> Row:
        with Journal(self._app.home) as journal:
            job = journal.job(job_id)
            return jobs.result_of(journal, job, left_running(self._app, journal, job)).to_json()

    def outputs(self, job_id: str) -> dict[str, Row]:
        """The value of every node that has one."""
        with Journal(self._app.home) as journal:
            states = jobs.result_of(journal, journal.job(job_id)).nodes
        return {node: state.value.to_json() for node, state in states.items() if state.value}

    def snapshot(self, job_id: str) -> Row:
        with Journal(self._app.home) as journal:
            return jobs.snapshot_of(journal, journal.job(job_id))

    def log(self, job_id: str, after: int | None, before: int | None = None) -> Row:
        with Journal(self._app.home) as journal:
            # In this order, no line that came before the end is missed.
            live = journal.has_owner((job := journal.job(job_id)).id)
            if after is None:
                events = journal.latest_events("log", LOG_PAGE, job, before)
            else:
                events = journal.events(job, after=after, kind="log", limit=LOG_PAGE)
        return {
            "lines": [_line(event) for event in events],
            "cursor": events[-1].id if events else after or 0,
            "more": after is not None and len(events) == LOG_PAGE,
            "earlier": after is None and len(events) == LOG_PAGE,
            "live": live,
        }

    def recent_log(self, limit: int) -> list[Row]:
        with Journal(self._app.home) as journal:
            events = journal.latest_events("log", limit)
            found = {job_id: journal.job(job_id) for job_id in {event.job_id for event in events}}
        about = {
            job.id: {"kind": "workflow", "label": job.data["label"], "status": job.status}
            for job in found.values()
        }
        return [_line(event) | {"jobId": event.job_id} | about[event.job_id] for event in events]

    def answer(self, job_id: str, key: str, answer: Answer) -> Row:
        with Journal(self._app.home) as journal:
            live = journal.has_owner((job := journal.job(job_id)).id)
            jobs.answer_gate(journal, job, key, answer)
        return {"ok": True, "kept": not live}

    def steer(self, job_id: str, step: str | None, text: str) -> Row:
        with Journal(self._app.home) as journal:
            call, is_seen = steer(journal, journal.job(job_id), step, text)
        return {"ok": True, "step": call.request.step, "kept": not is_seen}

    def stop(self, job_id: str) -> Row:
        try:
            with Journal(self._app.home) as journal:
                job = trio.run(jobs.stop_job, self._app, journal, job_id)
        except JournalError as error:
            raise trio.run(jobs.stop_blindly, job_id, str(error)) from None
        return {"ok": True, "status": job.status}


def _line(event: StoredEvent) -> Row:
    return {"id": event.id, "ts": round(event.time * 1000), **event.data}
