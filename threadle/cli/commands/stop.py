import trio

from threadle.actions.jobs import stop_job
from threadle.cli.command import Command, argument
from threadle.store.journal.jobs import Journal


class Stop(Command):
    words = (argument("job", "A job's id, from `threadle status`."),)
    details = "Also ends the agent calls that an interrupted job has left running."

    def handle(self) -> None:
        with Journal(self.app.home) as journal:
            job = trio.run(stop_job, self.app, journal, self.argument("job"))
        self.out.line(f"■ {job.status} {job.id}")
