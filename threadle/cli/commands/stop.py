from threadle.cli.command import PORT, Command, argument


class Stop(Command):
    words = (argument("job", "A job's id, from `threadle status`."), PORT)
    details = "Also ends the agent calls that an interrupted job has left running."

    def handle(self) -> None:
        job_id = self.argument("job")
        self.out.line(f"■ {self.jobs_client.stop(job_id)['status']} {job_id}")
