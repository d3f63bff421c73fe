"""What commands ask about jobs, as JSON data, so that a server can answer too."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Literal, Protocol

if TYPE_CHECKING:
    from threadle.engine.gates import Answer

RECENT_JOBS = 200

Row = dict[str, Any]
JobFilter = Literal["recent", "all", "unfinished"]


class JobsClient(Protocol):
    def jobs(self, which: JobFilter) -> list[Row]:
        """Newest first."""

    def job(self, job_id: str) -> Row: ...

    def result(self, job_id: str) -> Row: ...

    def log(self, job_id: str, after: int | None) -> Row:
        """A page of `lines` from that cursor on or, with None, the last page.

        `more` says that the next page is there already; `live`, that one may yet come.
        """

    def recent_log(self, limit: int) -> list[Row]:
        """The latest log lines of all jobs, oldest first."""

    def answer(self, job_id: str, key: str, answer: Answer) -> Row:
        """`kept` in the reply says that the job has no owner to take the answer up."""

    def steer(self, job_id: str, step: str | None, text: str) -> Row:
        """The reply names the `step`. `kept` says that no runner has taken the message yet."""

    def stop(self, job_id: str) -> Row: ...
