from threadle.actions.resuming import resume_job
from threadle.cli import run_flags
from threadle.cli.command import JOB_HELP, PORT, argument, flag, value
from threadle.cli.foreground import ForegroundCommand


class Resume(ForegroundCommand):
    words = (
        argument("job", JOB_HELP, optional=True),
        value("dir", "PATH: the project's new place, if it has moved."),
        *run_flags.CHOICE_FLAGS,
        *run_flags.LIMIT_FLAGS,
        flag("detach", "Hand the job to the running server, and exit."),
        PORT,
    )
    details = (
        "The job keeps its earlier flags, except those given again. Limits count from its start."
    )

    def handle(self) -> int:
        job_id = self.job_id(self.subject("job", JOB_HELP))
        changes = run_flags.option_fields(self)
        if self.option("detach"):
            from threadle.cli.detach import resume_detached

            return resume_detached(self, job_id, changes)
        return self.drive(lambda view: resume_job(self.app, job_id, changes, view))
