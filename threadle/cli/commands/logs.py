import time
from typing import Any

from threadle.cli.command import JOB_HELP, JSON, PORT, Command, Words, argument, flag
from threadle.cli.log_view import tagged
from threadle.errors import UsageError
from threadle.store.events import Log

_RECENT_LINES = 120
_POLL_S = 0.1


def _line(row: dict[str, Any], job: str = "") -> str:
    clock = time.strftime("%H:%M:%S", time.gmtime(row["ts"] / 1000))
    return tagged(Log(row["line"], row["lane"]), f"{clock} {job}")


class Attach(Command):
    words: Words = (argument("job", JOB_HELP), PORT, JSON)
    details = "Exits 0 only if the job is done. Ctrl-C leaves the job running. Times are UTC."

    def handle(self) -> int:
        return self.print_log(self.job_id(self.argument("job")), wait=True)

    def print_log(self, job_id: str, *, wait: bool) -> int:
        log = self.err if self.option("json") else self.out
        page: dict[str, Any] = {"cursor": 0, "more": True}
        while page["more"] or (wait and page["live"]):
            time.sleep(0 if page["more"] else _POLL_S)
            page = self.jobs_client.log(job_id, page["cursor"])
            log.write("".join(f"{log.styled(_line(row))}\n" for row in page["lines"]))
        job = self.jobs_client.job(job_id)
        why = job["error"] or "; ".join(job["waitingFor"])
        if job["next"]:
            log.line(f"· next: {job['next']}")
        log.line(f"· {job['status']}{f': {why}' if why else ''}")
        if self.option("json"):
            self.out.json(self.jobs_client.result(job_id))
        return 0 if job["status"] == "done" or not wait else 1


class Logs(Attach):
    words = (
        argument("job", f"{JOB_HELP} Without it, recent lines of all jobs.", optional=True),
        flag("follow", "Go on until the job ends.", "f"),
        PORT,
        JSON,
    )
    details = "Times are UTC."

    def handle(self) -> int:
        if name := self.argument("job"):
            return self.print_log(self.job_id(name), wait=self.option("follow"))
        if self.option("follow") or self.option("json"):
            raise UsageError("--follow and --json need a job's id. `threadle jobs` lists them.")
        rows = self.jobs_client.recent_log(_RECENT_LINES)
        self.out.line("\n".join(_line(row, f"{row['jobId']} ") for row in rows) or "(no logs)")
        return 0
