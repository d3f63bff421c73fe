from typing import Any

from threadle.actions.jobs import describe
from threadle.cli.command import JSON, Command, Words, flag
from threadle.cli.output import age
from threadle.store.journal.jobs import Journal

_RECENT = 200


def _spend(row: dict[str, Any]) -> str:
    spend = row["spend"]
    return f"{'≈' * spend['estimate']}${spend['usd']:.4f}" if spend["calls"] else ""


class Jobs(Command):
    words: Words = (flag("all", f"Every job, not only the last {_RECENT}."), JSON)

    def handle(self) -> None:
        self.list_jobs(limit=-1 if self.option("all") else _RECENT)

    def list_jobs(self, limit: int | None) -> None:
        """With no limit, those that have not ended."""
        with Journal(self.app.home) as journal:
            jobs = journal.active_jobs() if limit is None else journal.recent_jobs(limit)
            if limit is None:
                interrupted = [job for job in jobs if job.status == "interrupted"]
                jobs = [job for job in jobs if job.status in ("running", "waiting")]
                self.warn([f"{job.id} was interrupted: resume or stop it" for job in interrupted])
            rows = [describe(journal, job) for job in reversed(jobs)]
        columns = {
            "status": "status",
            "kind": lambda row: "rehearsal" if row["rehearsal"] else row["kind"],
            "age": lambda row: age(row["createdAt"]),
            "spend": _spend,
            "label": "label",
            "graph": "graphId",
            "id": "id",
        }
        self.show(rows, columns, "running jobs" if limit is None else "jobs")
        for row in rows if not self.option("json") else ():
            if row["status"] == "waiting":
                self.out.line(f"\n{row['id']} waits for {'; '.join(row['waitingFor'])}")
                for gate in row["gates"]:
                    lines = gate["text"].splitlines()
                    shown = [line[:200] for line in lines[:10]] + ["…"] * (len(lines) > 10)
                    self.out.line("\n".join(f"  │ {line}" for line in shown), "dim")
                self.out.line(f"  next: {row['next']}")


class Status(Jobs):
    words = (flag("all", "The history that `threadle jobs` shows."), JSON)

    def handle(self) -> None:
        self.list_jobs(limit=_RECENT if self.option("all") else None)
