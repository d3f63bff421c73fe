"""The thread through which a job's owner writes, committing in groups."""

from __future__ import annotations

import contextlib
import json
import threading
import time
from collections import deque
from collections.abc import Callable
from pathlib import Path
from typing import Any, Protocol

import trio

from threadle.errors import ThreadleError
from threadle.store.journal.database import Packer, connect, explained, insert_many, transaction
from threadle.store.journal.jobs import Job, JobStatus, RecordKind

_GROUP_S = 0.02


class Storable(Protocol):
    @property
    def kind(self) -> str: ...

    def to_json(self) -> dict[str, Any]: ...


class JobWriter:
    """Writes return at once, and reach the journal in order. `flush` waits for them."""

    def __init__(self, path: Path, job: Job) -> None:
        self.error: ThreadleError | None = None
        """Why a write failed. None is tried after that, so the journal has no gaps."""
        self._path = path
        self._job = job.number
        self._packer = Packer(job.number)
        self._db = connect(path)
        self._queue: deque[tuple[Any, ...]] = deque()
        self._has_work = False
        self._wake = threading.Event()
        self._hurry = threading.Event()
        self._closing = False
        self._thread = threading.Thread(target=self._work, name="journal", daemon=True)
        self._thread.start()

    def event(self, event: Storable) -> None:
        self._put(("event", time.time(), event))

    def record(self, kind: RecordKind, key: str, data: dict[str, Any] | None) -> None:
        """Store, replace or, with None, delete a record."""
        self._put(("record", kind, key, data))

    def job(self, status: JobStatus, data: dict[str, Any]) -> None:
        self._put(("job", status, json.dumps(data)))

    async def flush(self) -> None:
        """Wait, even if cancelled, until all that was written is committed."""
        done, token = trio.Event(), trio.lowlevel.current_trio_token()
        self._put(("flush", lambda: token.run_sync_soon(done.set)))
        self._hurry.set()
        with trio.CancelScope(shield=True):
            await done.wait()
        if self.error:
            raise self.error

    def close(self) -> None:
        self._closing = True
        self._hurry.set()
        self._wake.set()
        self._thread.join()
        self._db.close()

    def _put(self, entry: tuple[Any, ...]) -> None:
        self._queue.append(entry)
        if not self._has_work:
            self._has_work = True
            self._wake.set()

    def _work(self) -> None:
        while self._queue or not self._closing:
            if not self._queue:
                self._wake.wait()
            if not self._closing:
                self._hurry.wait(_GROUP_S)
            self._hurry.clear()
            self._wake.clear()
            self._has_work = False
            group = [self._queue.popleft() for _ in range(len(self._queue))]
            waiters: list[Callable[[], None]] = [e[1] for e in group if e[0] == "flush"]
            try:
                if group and not self.error:
                    with explained(self._path):
                        self._commit(group)
            except ThreadleError as error:
                self.error = error
            except Exception as error:
                self.error = ThreadleError(f"a result cannot be stored as JSON: {error}")
            for notify in waiters:
                with contextlib.suppress(trio.RunFinishedError):
                    notify()

    def _commit(self, group: list[tuple[Any, ...]]) -> None:
        job, pack, db = self._job, self._packer.pack, self._db
        events = [(job, e[1], e[2].kind, pack(e[2].to_json())) for e in group if e[0] == "event"]
        latest = {entry[1:3]: entry[3] for entry in group if entry[0] == "record"}
        records = [(job, *key, pack(data)) for key, data in latest.items() if data is not None]
        states = [entry[1:] for entry in group if entry[0] == "job"]
        # Any commit survives a crash of ours. A step's result must survive a power cut too.
        durable = any(kind == "step" for kind, _ in latest)
        db.execute(f"PRAGMA synchronous = {'FULL' if durable else 'NORMAL'}")
        with transaction(db):
            self._packer.store_blobs(db)
            insert_many(db, "INSERT INTO events (job, time, kind, data)", events)
            insert_many(db, "INSERT OR REPLACE INTO records", records)
            for key in (key for key, data in latest.items() if data is None):
                db.execute(
                    "DELETE FROM records WHERE job = ? AND kind = ? AND key = ?", [job, *key]
                )
            if states:
                db.execute(
                    "UPDATE jobs SET status = ?, data = ? WHERE number = ?", [*states[-1], job]
                )
