"""Reads the journal, and makes the small writes by which any process can steer a job."""

from __future__ import annotations

import contextlib
import json
import os
import sqlite3
import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, Literal, NamedTuple, Self

from threadle.errors import JournalError, NotFound
from threadle.store.calls import CallRecord
from threadle.store.events import Event, JobStatus, event_from
from threadle.store.files import locked, private_folder
from threadle.store.job_state import Entry, JobState
from threadle.store.journal.database import (
    Packer,
    blob_text,
    connect,
    connect_frozen,
    explained,
    journal_path,
    transaction,
    unpack,
)

RecordKind = Literal[
    "start",
    "step",
    "failure",
    "error",
    "fatal",
    "resumed",
    "part",
    "call",
    "gate",
    "answer",
    "output",
    "grant",
    "message",
    "denial",
]
ACTIVE = ("running", "waiting")
_WITHOUT_VALUE = "json_remove(events.data, '$.value')"


class Job(NamedTuple):
    number: int
    id: str
    graph_id: str
    status: JobStatus
    data: dict[str, Any]
    """Small facts: label, createdAt, finishedAt, error, waitingFor, spend, detached and more."""


class StoredEvent(NamedTuple):
    id: int
    job_id: str
    time: float
    kind: str
    data: dict[str, Any]
    graph_id: str

    def entry(self) -> Entry[Event]:
        return Entry(event_from(self.kind, self.data), self.id, self.time)


class Journal:
    """One connection, for one thread at a time."""

    def __init__(self, home: Path) -> None:
        self.path = journal_path(home)
        self._runs = home / "runs"
        self._frozen = False
        try:
            self._db = connect(self.path)
        except JournalError:
            # On a full or a read-only disk, the user can still look.
            if not (frozen := connect_frozen(self.path)):
                raise
            self._db, self._frozen = frozen, True

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._db.close()

    def folder(self, job_id: str) -> Path:
        """Holds the job's agent calls. Whoever has its lock owns the job."""
        return self._runs / job_id

    def new_job_id(self) -> str:
        self._thaw()
        digits, rest = "", time.time_ns() // 1_000_000
        while rest:
            rest, digit = divmod(rest, 36)
            digits = "0123456789abcdefghijklmnopqrstuvwxyz"[digit] + digits
        private_folder(self._runs)
        # The id marks the job's processes, so a job under another config dir must not share it.
        counter = os.getpid()
        while True:
            with contextlib.suppress(FileExistsError):
                self.folder(job_id := f"job_{digits}_{counter}").mkdir(mode=0o700)
                return job_id
            counter += 1

    @contextlib.contextmanager
    def owning(self, job_id: str) -> Iterator[bool]:
        """Yields whether this process now owns the job."""
        # Another process that only probes the lock holds it for an instant, so try a few times.
        for _ in range(10):
            with locked(self.folder(job_id), wait=False) as held:
                if held:
                    yield True
                    return
            time.sleep(0.01)
        yield False

    def has_owner(self, job_id: str) -> bool:
        with locked(self.folder(job_id), wait=False, shared=True) as free:
            return not free

    def begin(self, job_id: str, graph_id: str, data: dict[str, Any], start: dict[str, Any]) -> Job:
        """Make a job, or take one up again, together with the `start` that a resume needs."""
        with self._transaction():
            ((number,),) = self._query(
                "INSERT INTO jobs (id, graph_id, status, data) VALUES (?, ?, 'running', ?) "
                "ON CONFLICT (id) DO UPDATE SET status = 'running', stop_requested = 0, "
                "data = excluded.data RETURNING number",
                [job_id, graph_id, json.dumps(data)],
            )
            packer = Packer(number)
            record = [number, packer.pack(start)]
            packer.store_blobs(self._db)
            self._db.execute("INSERT OR REPLACE INTO records VALUES (?, 'start', '', ?)", record)
            stale = "DELETE FROM records WHERE job = ? AND kind IN ('gate', 'error')"
            self._db.execute(stale, [number])
        return Job(number, job_id, graph_id, "running", data)

    def job(self, job_id: str) -> Job:
        for job in self._jobs("WHERE id = ?", [job_id]) if job_id.isascii() else ():
            return job
        if job_id.isidentifier() and os.path.isfile(log := self._runs / f"logs/{job_id}.jsonl"):  # noqa: PTH113 (takes any name)
            raise NotFound(f"{job_id} is from before the journal. Its log is in {log}.")
        raise NotFound(f'there is no job "{job_id}". `threadle jobs` lists them.')

    def recent_jobs(self, limit: int = -1, graph_id: str | None = None) -> list[Job]:
        """Newest first."""
        if graph_id is None:
            return self._jobs("ORDER BY number DESC LIMIT ?", [limit])
        return self._jobs("WHERE graph_id = ? ORDER BY number DESC LIMIT ?", [graph_id, limit])

    def active_jobs(self) -> list[Job]:
        """The jobs that have not ended, newest first. A crash leaves a job among them."""
        return self._jobs("WHERE status IN (?, ?, 'interrupted') ORDER BY number DESC", ACTIVE)

    def events(
        self, job: Job, *, after: int = 0, kind: str | None = None, limit: int = -1
    ) -> list[StoredEvent]:
        condition = "job = ? AND events.id > ? AND kind = coalesce(?, kind) ORDER BY events.id"
        return self._events(f"{condition} LIMIT ?", [job.number, after, kind, limit])

    def latest_events(
        self, kind: str, limit: int, job: Job | None = None, before: int | None = None
    ) -> list[StoredEvent]:
        """The latest events of one job or of all, oldest first."""
        early = "1" if before is None else f"events.id < {before:d}"
        condition = f"{_of(job)} AND {early} AND kind = ? ORDER BY events.id DESC LIMIT ?"
        return self._events(condition, [kind, limit])[::-1]

    def outline(self, job: Job, *, values: bool = False) -> list[Entry[Event]]:
        """All of a job's events but its log. Nodes' values may be large, so they are optional."""
        condition = f"{_of(job)} AND kind != 'log' ORDER BY events.id"
        stored = self._events(condition, [], "events.data" if values else _WITHOUT_VALUE)
        return [event.entry() for event in stored]

    def state(self, job: Job) -> JobState:
        """The job's state, as the job's runner last told it."""
        return JobState().replay(self.outline(job, values=True))

    def event(self, job: Job, event_id: int) -> StoredEvent:
        for event in self._events(f"{_of(job)} AND events.id = ?", [event_id]):
            return event
        raise NotFound(f"{job.id} has no event {event_id}")

    def long_text(self, job: Job, sha256: str) -> str:
        """A text of that job which is long enough to be stored by its hash."""
        select = "SELECT content FROM blob_uses JOIN blobs USING (hash) WHERE job = ? AND hash = ?"
        for (content,) in self._query(select, [job.number, sha256]) if sha256.isascii() else ():
            with explained(self.path):
                return blob_text(sha256, content)
        raise NotFound(f"{job.id} has no text with that hash")

    def last_event_id(self) -> int:
        """Ids grow in the order of commits, and are never used twice."""
        rows = self._query("SELECT seq FROM sqlite_sequence WHERE name = 'events'", [])
        return int(rows[0][0]) if rows else 0

    def news(self, after: int, limit: int, job: Job | None = None) -> list[StoredEvent]:
        """The next events of one job or of all, without nodes' values, which may be large."""
        condition = f"{_of(job)} AND events.id > ? ORDER BY events.id LIMIT ?"
        return self._events(condition, [after, limit], _WITHOUT_VALUE)

    def version(self) -> int:
        """Changes whenever another connection has written."""
        return int(self._query("PRAGMA data_version", [])[0][0])

    def jobs_with_requests(self) -> list[str]:
        """The ids of those whose owner has a stop or an answer to take up."""
        rows = self._query(
            "SELECT id FROM jobs WHERE status IN (?, ?) AND (stop_requested OR EXISTS ("
            "SELECT 1 FROM records AS gate CROSS JOIN records AS answer USING (job, key) "
            "WHERE job = number AND gate.kind = 'gate' AND answer.kind = 'answer'))",
            ACTIVE,
        )
        return [job_id for (job_id,) in rows]

    def records(self, job: Job, kind: RecordKind) -> dict[str, Any]:
        rows = self._query(
            "SELECT key, data FROM records WHERE job = ? AND kind = ?", [job.number, kind]
        )
        with explained(self.path):
            blobs: dict[str, str] = {}
            return {key: unpack(self._db, data, blobs) for key, data in rows}

    def calls(self, job: Job) -> dict[int, CallRecord]:
        """The job's agent calls by number, in the order in which they began."""
        calls = [CallRecord.from_json(data) for data in self.records(job, "call").values()]
        for call in calls:
            call.put_in(self.folder(job.id))
        return {call.number: call for call in sorted(calls, key=lambda call: call.number)}

    def nodes_with(self, job: Job, kind: RecordKind) -> set[str]:
        # With two paths the id stays JSON, in which a lone surrogate is safe.
        select = "SELECT DISTINCT json_extract(data, '$.node', '$.node') FROM records"
        rows = self._query(f"{select} WHERE job = ? AND kind = ?", [job.number, kind])
        return {unpack(self._db, pair)[0] for (pair,) in rows}

    def record(self, job_id: str, kind: RecordKind, key: str = "") -> Any:
        """The record, or None if there is none."""
        rows = self._query(
            "SELECT records.data FROM jobs JOIN records ON job = number "
            "WHERE id = ? AND kind = ? AND key = ?",
            [job_id, kind, key],
        )
        with explained(self.path):
            return unpack(self._db, rows[0][0]) if rows else None

    def leave_answer(self, job: Job, gate: str, answer: dict[str, Any]) -> bool:
        """False if the gate has an answer already: the first one wins."""
        insert = "INSERT OR IGNORE INTO records VALUES (?, 'answer', ?, ?) RETURNING 1"
        return bool(self._query(insert, [job.number, gate, json.dumps(answer)]))

    def answer_if_open(self, job: Job, gate: str, answer: dict[str, Any]) -> bool:
        """Leave an answer. Also False if the gate is gone, as it is once a rejection has had its
        effect."""
        with self._transaction():
            return bool(self.record(job.id, "gate", gate)) and self.leave_answer(job, gate, answer)

    def leave_message(self, job: Job, message: dict[str, Any]) -> str:
        """Leave a message for one of the job's agents. Returns its key: messages are numbered from
        0."""
        ((key,),) = self._query(
            "INSERT INTO records SELECT ?1, 'message', CAST(count(*) AS TEXT), ?2 "
            "FROM records WHERE job = ?1 AND kind = 'message' RETURNING key",
            [job.number, json.dumps(message)],
        )
        return str(key)

    def mark_failed_steps_retried(self, job: Job) -> None:
        """Give another try to the steps at which it failed. Only for its owner."""
        change = "UPDATE OR REPLACE records SET kind = 'resumed' WHERE job = ? AND kind = 'fatal'"
        self._query(change, [job.number])

    def mark_interrupted(self, job: Job) -> None:
        """Mark the job as interrupted. Only for its owner."""
        self._query("UPDATE jobs SET status = 'interrupted' WHERE number = ?", [job.number])

    def request_stop(self, job: Job) -> None:
        self._query("UPDATE jobs SET stop_requested = 1 WHERE number = ?", [job.number])

    def stop_requested(self, job: Job) -> bool:
        query = "SELECT 1 FROM jobs WHERE number = ? AND stop_requested"
        return bool(self._query(query, [job.number]))

    def _jobs(self, condition: str, arguments: Sequence[object]) -> list[Job]:
        select = "SELECT number, id, graph_id, status, data FROM jobs"
        jobs = []
        for row in self._query(f"{select} {condition}", arguments):
            if row[3] == "running" and not self.has_owner(row[1]):
                # Read again: its owner may have ended it properly since the first look.
                for again in self._query(f"{select} WHERE number = ?", row[:1]):
                    row = again
                if row[3] == "running" and not self.has_owner(row[1]):
                    row = (*row[:3], "interrupted", row[4])
            jobs.append(row)
        with explained(self.path):
            return [Job._make([*row[:4], json.loads(row[4])]) for row in jobs]

    def _events(
        self, condition: str, arguments: Sequence[object], data: str = "events.data"
    ) -> list[StoredEvent]:
        rows = self._query(
            f"SELECT events.id, jobs.id, time, kind, {data}, graph_id "
            f"FROM events CROSS JOIN jobs ON jobs.number = job WHERE {condition}",
            arguments,
        )
        with explained(self.path):
            # For short rows, starting the decoder costs more than the decoding.
            unpacked = unpack(self._db, f"[{','.join(row[4] for row in rows)}]")
            if len(unpacked) != len(rows):
                raise sqlite3.DatabaseError("an event has changed")
        return [
            StoredEvent(id_, job_id, at, kind, fields, graph_id)
            for (id_, job_id, at, kind, _, graph_id), fields in zip(rows, unpacked, strict=True)
        ]

    def _query(self, sql: str, arguments: Sequence[object]) -> list[Any]:
        with contextlib.suppress(JournalError):
            self._thaw()
        with explained(self.path):
            return self._db.execute(sql, arguments).fetchall()

    @contextlib.contextmanager
    def _transaction(self) -> Iterator[None]:
        self._thaw()
        with explained(self.path), transaction(self._db):
            yield

    def _thaw(self) -> None:
        """Once there is room again others may write, and a frozen connection would not see it."""
        if self._frozen:
            frozen, self._db, self._frozen = self._db, connect(self.path), False
            frozen.close()


def _of(job: Job | None) -> str:
    return f"job = {job.number:d}" if job else "1"
