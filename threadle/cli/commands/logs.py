import functools
import time

import trio

from threadle.actions.jobs import describe, follow, result_of
from threadle.cli.command import JSON, Command, Words, argument, flag
from threadle.cli.log_view import tagged
from threadle.engine.events import Log
from threadle.errors import UsageError
from threadle.store.journal.jobs import Journal, StoredEvent

_RECENT_LINES = 120


def _line(event: StoredEvent, job: str = "") -> str:
    return tagged(Log(**event.data), f"{time.strftime('%H:%M:%S', time.gmtime(event.time))} {job}")


class Attach(Command):
    words: Words = (argument("job", "A job's id, from `threadle jobs`."), JSON)
    details = "Exits 0 only if the job is done. Ctrl-C leaves the job running. Times are UTC."

    def handle(self) -> int:
        return self.print_log(self.argument("job"), wait=True)

    def print_log(self, job_id: str, *, wait: bool) -> int:
        log = self.err if self.option("json") else self.out
        with Journal(self.app.home) as journal:
            job = trio.run(
                functools.partial(follow, journal, job_id, lambda e: log.line(_line(e)), wait=wait)
            )
            about = describe(journal, job)
            why = about["error"] or "; ".join(about["waitingFor"])
            if about["next"]:
                log.line(f"· next: {about['next']}")
            log.line(f"· {job.status}{f': {why}' if why else ''}")
            if self.option("json"):
                self.out.json(result_of(journal, job).to_json())
        return 0 if job.status == "done" or not wait else 1


class Logs(Attach):
    words = (
        argument("job", "A job's id; without it, recent lines of all jobs.", optional=True),
        flag("follow", "Go on until the job ends.", "f"),
        JSON,
    )
    details = "Times are UTC."

    def handle(self) -> int:
        if job_id := self.argument("job"):
            return self.print_log(job_id, wait=self.option("follow"))
        if self.option("follow") or self.option("json"):
            raise UsageError("--follow and --json need a job's id. `threadle jobs` lists them.")
        with Journal(self.app.home) as journal:
            events = journal.latest_events("log", _RECENT_LINES)
        self.out.line(
            "\n".join(_line(event, f"{event.job_id} ") for event in events) or "(no logs)"
        )
        return 0
