"""The thread through which the owner of jobs writes, committing in groups."""

from __future__ import annotations

import contextlib
import json
import sqlite3
import threading
import time
from collections import deque
from collections.abc import Callable
from pathlib import Path
from typing import Any, Protocol

import trio

from threadle.errors import ThreadleError
from threadle.store.calls import CallRecord
from threadle.store.events import JobStatus
from threadle.store.journal.database import Packer, connect, explained, insert_many, transaction
from threadle.store.journal.doorbell import ring_doorbells
from threadle.store.journal.jobs import Job, RecordKind

_GROUP_S = 0.02


class Storable(Protocol):
    @property
    def kind(self) -> str: ...

    def to_json(self) -> dict[str, Any]: ...


class Committer:
    """One thread and one connection, for any number of jobs."""

    def __init__(
        self, path: Path, group_s: float = _GROUP_S, committed: Callable[[], None] = lambda: None
    ) -> None:
        self._path = path
        self._group_s = group_s
        self._committed = committed
        self._db = connect(path)
        self._due: deque[JobWriter] = deque()
        self._wake = threading.Event()
        self._hurry = threading.Event()
        self._closing = False
        self._thread = threading.Thread(target=self._work, name="journal", daemon=True)
        self._thread.start()

    def add(self, writer: JobWriter) -> None:
        self._due.append(writer)
        self._wake.set()

    def hurry(self) -> None:
        self._hurry.set()

    def close(self) -> None:
        self._closing = True
        self._hurry.set()
        self._wake.set()
        self._thread.join()
        self._db.close()

    def _work(self) -> None:
        while self._due or not self._closing:
            if not self._due:
                self._wake.wait()
            if not self._closing:
                self._hurry.wait(self._group_s)
            self._hurry.clear()
            self._wake.clear()
            self._commit([self._due.popleft().take() for _ in range(len(self._due))])

    def _commit(self, groups: list[_Group]) -> None:
        if sound := [group for group in groups if not group.writer.error]:
            # Any commit survives a crash of ours. A paid result must survive a power cut too.
            durable = any(group.has_costly_result for group in sound)
            try:
                with explained(self._path):
                    self._db.execute(f"PRAGMA synchronous = {'FULL' if durable else 'NORMAL'}")
                    with transaction(self._db):
                        for group in sound:
                            group.store(self._db)
            # Were this thread to die, every run would wait for it for ever.
            except Exception as error:
                for group in sound:
                    group.writer.error = _why_not_stored(error)
            self._committed()
        for group in groups:
            for notify in group.waiters:
                with contextlib.suppress(trio.RunFinishedError):
                    notify()


class JobWriter:
    """Writes return at once, and reach the journal in order. `flush` waits for them."""

    def __init__(self, path: Path, job: Job, shared: Committer | None = None) -> None:
        self.error: ThreadleError | None = None
        """Why a write failed. None is tried after that, so the journal has no gaps."""
        self.job_number = job.number
        self.packer = Packer(job.number)
        self._shared = shared
        self._committer = shared or Committer(path, committed=lambda: ring_doorbells(path.parent))
        self._queue: deque[tuple[Any, ...]] = deque()
        self._has_work = False

    def event(self, event: Storable) -> None:
        self._put(("event", time.time(), event))

    def record(self, kind: RecordKind, key: str, data: dict[str, Any] | None) -> None:
        """Store, replace or, with None, delete a record."""
        self._put(("record", kind, key, data))

    def call(self, record: CallRecord) -> None:
        self.record("call", str(record.number), record.to_json())

    def job(self, status: JobStatus, data: dict[str, Any]) -> None:
        self._put(("job", status, json.dumps(data)))

    async def flush(self) -> None:
        """Wait, even if cancelled, until all that was written is committed."""
        done, token = trio.Event(), trio.lowlevel.current_trio_token()
        self._put(("flush", lambda: token.run_sync_soon(done.set)))
        self._committer.hurry()
        with trio.CancelScope(shield=True):
            await done.wait()
        if self.error:
            raise self.error

    def close(self) -> None:
        if not self._shared:
            self._committer.close()

    def take(self) -> _Group:
        """For the committer's thread: all that has been written since it last asked."""
        self._has_work = False
        return _Group(self, [self._queue.popleft() for _ in range(len(self._queue))])

    def _put(self, entry: tuple[Any, ...]) -> None:
        self._queue.append(entry)
        if not self._has_work:
            self._has_work = True
            self._committer.add(self)


def _why_not_stored(error: Exception) -> ThreadleError:
    if isinstance(error, ThreadleError):
        return error
    if isinstance(error, MemoryError):
        return ThreadleError("out of memory while storing a result. Use a smaller input.")
    return ThreadleError(f"a result cannot be stored as JSON: {error}")


class _Group:
    """One job's share of a commit, encoded beforehand so that a bad value fails no other job."""

    def __init__(self, writer: JobWriter, entries: list[tuple[Any, ...]]) -> None:
        self.writer = writer
        self.waiters: list[Callable[[], None]] = [e[1] for e in entries if e[0] == "flush"]
        job, pack = writer.job_number, writer.packer.pack
        latest = {entry[1:3]: entry[3] for entry in entries if entry[0] == "record"}
        self.has_costly_result = any(data and data.get("costly") for data in latest.values())
        self._deleted = [(job, *key) for key, data in latest.items() if data is None]
        self._states = [(*entry[1:], job) for entry in entries if entry[0] == "job"]
        try:
            self._events = [
                (job, e[1], e[2].kind, pack(e[2].to_json())) for e in entries if e[0] == "event"
            ]
            self._records = [
                (job, *key, pack(data)) for key, data in latest.items() if data is not None
            ]
        except Exception as error:
            writer.error = writer.error or _why_not_stored(error)

    def store(self, db: sqlite3.Connection) -> None:
        self.writer.packer.store_blobs(db)
        insert_many(db, "INSERT INTO events (job, time, kind, data)", self._events)
        insert_many(db, "INSERT OR REPLACE INTO records", self._records)
        for key in self._deleted:
            db.execute("DELETE FROM records WHERE job = ? AND kind = ? AND key = ?", key)
        if self._states:
            db.execute("UPDATE jobs SET status = ?, data = ? WHERE number = ?", self._states[-1])
