from threadle.cli.command import JOB_HELP, PORT, Command, argument


class Stop(Command):
    words = (argument("job", JOB_HELP), PORT)
    details = "Also ends the agent calls that an interrupted job has left running."

    def handle(self) -> None:
        job_id = self.job_id(self.argument("job"))
        self.out.line(f"■ {self.jobs_client.stop(job_id)['status']} {job_id}")
