from threadle.cli.command import JOB_HELP, PORT, Command, argument, value


class Steer(Command):
    words = (
        argument("job", JOB_HELP),
        argument("step", "The agent's step, if several are at work.", optional=True),
        value("text", "TEXT: the message."),
        PORT,
    )
    details = "An agent that cannot take a message mid-turn is interrupted, and goes on with it."

    def handle(self) -> None:
        job_id = self.job_id(self.argument("job"))
        reply = self.jobs_client.steer(job_id, self.argument("step"), self.option("text") or "")
        if reply["kept"]:
            self.out.line(f"· the message is kept until {reply['step']} of {job_id} goes on")
        else:
            self.out.line(f"✉ sent to {reply['step']} of {job_id}")
