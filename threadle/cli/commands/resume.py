from threadle.actions.running import resume_job
from threadle.cli import run_flags
from threadle.cli.command import argument
from threadle.cli.foreground import ForegroundCommand
from threadle.errors import UsageError

_JOB = "A job's id, from `threadle jobs`."


class Resume(ForegroundCommand):
    words = (argument("job", _JOB, optional=True), *run_flags.CHOICE_FLAGS, *run_flags.LIMIT_FLAGS)
    details = (
        "The job keeps its earlier flags, except those given again. Limits count from its start."
    )

    def handle(self) -> int:
        job_id = self.subject("job", _JOB)
        if self.option("dir"):
            from threadle.store.journal.jobs import Journal

            with Journal(self.app.home) as journal:
                if (own := journal.job(job_id).data["directory"]) != self.directory:
                    raise UsageError(
                        f"{job_id} did its work in {own}, and goes on there: drop --dir"
                    )
        changes = run_flags.option_fields(self)
        return self.drive(lambda view: resume_job(self.app, job_id, changes, view))
