import os
import shlex
import signal

import trio

from threadle import Command, argument
from threadle.cli.command import JOB_HELP
from threadle_git.takeover import taken_over


class TakeOver(Command):
    words = (
        argument("job", JOB_HELP),
        argument("step", "An agent's step; by default the unfinished or last one.", optional=True),
    )
    details = (
        "A job that still runs is stopped first. When you leave the CLI, `threadle resume`\n"
        "goes on with your edits. What you spend there is outside the job's budget."
    )

    def handle(self) -> None:
        trio.run(self._take_over, self.job_id(self.argument("job")))

    async def _take_over(self, job_id: str) -> None:
        async with taken_over(self.app, job_id, self.argument("step"), self.out.line) as step:
            path, directory = step.call.request.step, step.call.request.directory
            self.out.line(f"· {path}: {shlex.join(step.argv)} in {directory}")
            if step.work and not step.work.edits:
                self.err.line(f"⚠ {path} keeps no edits, so yours would be lost too", "yellow")
            # Ctrl-C is meant for the agent's CLI.
            with trio.open_signal_receiver(signal.SIGINT):
                env = {**os.environ, **step.env, "PWD": directory}
                await trio.run_process(step.argv, stdin=None, cwd=directory, env=env, check=False)
        if step.job.status != "done":
            self.out.line(f"next: threadle resume {job_id}")
        elif step.work:
            self.out.line(f"next: {shlex.join(['threadle', 'diff', job_id, step.call.node])}")
