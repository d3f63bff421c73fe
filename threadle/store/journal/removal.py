"""Deletes jobs from the journal, and gives their space back."""

from __future__ import annotations

import json

from threadle.store.journal.database import explained
from threadle.store.journal.jobs import Job, Journal

_BATCH = 200
"""Rows or pages in one commit of `compact`."""


class JobRemoval(Journal):
    def drop_streams(self, job: Job) -> None:
        """Remove the streams of a job that is about to be deleted. It needs no room on the disk."""
        for stream in self.folder(job.id).glob("*/std*"):
            stream.unlink()

    def delete(self, job: Job) -> None:
        """Delete a job. It is gone at once; `compact` removes what it held."""
        self._query("DELETE FROM jobs WHERE number = ?", [job.number])

    def compact(self) -> None:
        """Give the space of deleted jobs back to the disk.

        In small commits: they need little room, and shut out no live run.
        """
        self._query("PRAGMA secure_delete = FAST", [])
        self._query(f"PRAGMA wal_autocheckpoint = {_BATCH}", [])
        for table, key in (("events", "id"), ("records", "kind, key"), ("blob_uses", "hash")):
            gone = f"SELECT DISTINCT job FROM {table} WHERE job NOT IN (SELECT number FROM jobs)"
            some = f"SELECT {key} FROM {table} WHERE job = ?1 LIMIT {_BATCH}"
            delete = f"DELETE FROM {table} WHERE ({key}) IN ({some}) AND job = ?1 RETURNING 1"
            for job in self._query(gone, []):
                while self._query(delete, job):
                    pass
        unused = "hash NOT IN (SELECT hash FROM blob_uses)"
        names = [name for (name,) in self._query(f"SELECT hash FROM blobs WHERE {unused}", [])]
        # A live run may have taken one up again since that look.
        delete = f"DELETE FROM blobs WHERE hash IN (SELECT value FROM json_each(?)) AND {unused}"
        for start in range(0, len(names), _BATCH):
            self._query(delete, [json.dumps(names[start : start + _BATCH])])
        ((free,),) = self._query("PRAGMA freelist_count", [])
        with explained(self.path):
            for _ in range(0, free, _BATCH):
                self._db.executescript(f"PRAGMA incremental_vacuum({_BATCH})")
        self._query("PRAGMA wal_checkpoint", [])
