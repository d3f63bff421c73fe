"""Takes a whole job out of one journal, and puts it into another."""

from __future__ import annotations

import contextlib
import hashlib
import json
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from threadle.store.events import JobStatus
from threadle.store.journal.database import blob_text, explained, insert_many
from threadle.store.journal.jobs import Job, Journal

_BELOW_ALL = -(1 << 50)
_TEXT_NAME = re.compile(r'\{"\$blob":"([0-9a-f]{64})"\}')


class JobRows(NamedTuple):
    """The `data` of events and records is as stored: it names each long text by its hash."""

    id: str
    graph_id: str
    status: JobStatus
    data: dict[str, Any]
    events: list[tuple[float, str, Any]]
    """Time, kind and data."""
    records: list[tuple[str, str, Any]]
    """Kind, key and data."""
    texts: list[str]


class JobTransfer(Journal):
    def ids(self) -> list[str]:
        """Newest first."""
        return [job_id for (job_id,) in self._query("SELECT id FROM jobs ORDER BY number DESC", [])]

    def has(self, job_id: str) -> bool:
        return bool(self._query("SELECT 1 FROM jobs WHERE id = ?", [job_id]))

    def size(self, job_id: str) -> int:
        """Less than its rows take as JSON, and known without loading them."""
        ((size,),) = self._query(
            "SELECT total((SELECT total(length(data)) FROM events WHERE job = number) + "
            "(SELECT total(length(data)) FROM records WHERE job = number) + (SELECT "
            "total(length(content)) FROM blob_uses JOIN blobs USING (hash) WHERE job = number)) "
            "FROM jobs WHERE id = ?",
            [job_id],
        )
        return int(size)

    def rows(self, job_id: str) -> JobRows | None:
        """The job's rows, as they were at one moment, even if it runs. None if it has been
        pruned."""
        select = "SELECT number, graph_id, status, data FROM jobs WHERE id = ?"
        events = "SELECT time, kind, data FROM events WHERE job = ? ORDER BY id"
        records = "SELECT kind, key, data FROM records WHERE job = ?"
        blobs = "SELECT hash, content FROM blob_uses JOIN blobs USING (hash) WHERE job = ?"
        with explained(self.path), self._db as db:
            db.execute("BEGIN")
            if not (found := db.execute(select, [job_id]).fetchone()):
                return None
            number, graph_id, status, data = found
            return JobRows(
                id=job_id,
                graph_id=graph_id,
                status=status,
                data=json.loads(data),
                events=[(at, kind, json.loads(d)) for at, kind, d in db.execute(events, [number])],
                records=[
                    (kind, key, json.loads(d)) for kind, key, d in db.execute(records, [number])
                ],
                texts=[blob_text(*blob) for blob in db.execute(blobs, [number])],
            )

    @contextlib.contextmanager
    def adding(self, rows: JobRows) -> Iterator[Job]:
        """The job stays only if the block ends well.

        Its number puts it before every job that ran here, and among other added ones by its
        age: a partial run builds on the job with the highest.
        """
        encode = json.JSONEncoder(separators=(",", ":"), allow_nan=False).encode
        events = [(float(at), str(kind), encode(data)) for at, kind, data in rows.events]
        records = [(str(kind), str(key), encode(data)) for kind, key, data in rows.records]
        contents = (text.encode(errors="surrogatepass") for text in rows.texts)
        blobs = {hashlib.sha256(content).hexdigest(): content for content in contents}
        named = {name for row in events + records for name in _TEXT_NAME.findall(row[2])}
        if not named <= blobs.keys():
            raise ValueError("one of its long texts is missing or has been changed")
        with self._transaction():
            number = _BELOW_ALL + rows.data["createdAt"]
            while self._query("SELECT 1 FROM jobs WHERE number = ?", [number]):
                number -= 1
            # A prune that was cut short leaves rows under its number.
            for table in ("events", "records", "blob_uses"):
                self._db.execute(f"DELETE FROM {table} WHERE job = ?", [number])
            head = [number, rows.id, rows.graph_id, rows.status, encode(rows.data)]
            self._db.execute("INSERT INTO jobs VALUES (?, ?, ?, ?, 0, ?)", head)
            for insert, own in (
                ("INSERT INTO events (job, time, kind, data)", events),
                ("INSERT OR REPLACE INTO records", records),
                ("INSERT INTO blob_uses", [(name,) for name in blobs]),
            ):
                insert_many(self._db, insert, [(number, *row) for row in own])
            insert_many(self._db, "INSERT OR IGNORE INTO blobs", list(blobs.items()))
            yield self.job(rows.id)
