"""What a job's steps have come to so far, in this run and in those that it resumes."""

from __future__ import annotations

from collections.abc import Mapping
from functools import cached_property
from typing import Any

from threadle.graph.values import Value
from threadle.store.journal.jobs import Job, Journal
from threadle.store.journal.writer import JobWriter


class Results:
    def __init__(
        self, journal: Journal, writer: JobWriter, job: Job, of_other_jobs: Mapping[str, Any]
    ) -> None:
        self.kept = {**of_other_jobs, **journal.records(job, "step")}
        """By fingerprint: the records of the steps that had finished when this run began."""
        self.standing_errors: dict[str, Any] = {}
        """By fingerprint: failures that the job has gone past, and that are not tried again."""
        self.failures = set(journal.records(job, "failure"))
        self.history = journal
        """Where earlier jobs are; a forecast writes to a journal of its own."""
        self.explanations: dict[str, str] = {}
        """By node: why it has to run, for a forecast."""
        self._journal = journal
        self._writer = writer
        self._job = job

    @cached_property
    def retried_steps(self) -> set[str]:
        """The identities of steps at which the job failed, before the user resumed it."""
        return set(self._journal.records(self._job, "resumed"))

    def count_failure(self, path: str) -> None:
        key = ascii(path)
        self.failures.add(key)
        self._writer.record("failure", key, {})

    def keep_handled_errors(self, errors: dict[str, Any]) -> None:
        self.standing_errors = errors
        for fingerprint, error in errors.items():
            self._writer.record("error", fingerprint, error)

    def of_job(self, job_id: str, fingerprint: str) -> Value | None:
        """The result of a step of another job, if the journal still has it."""
        kept = self.history.record(job_id, "step", fingerprint)
        return Value.from_json(kept["value"]) if kept and kept["value"] is not None else None
