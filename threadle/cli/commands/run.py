from threadle.actions.running import run_target
from threadle.cli import run_flags
from threadle.cli.command import PORT, argument, flag
from threadle.cli.foreground import ForegroundCommand
from threadle.engine.options import RunOptions
from threadle.errors import UsageError

_TARGET = "A recipe, a template, a graph file or a saved graph's id."


class Run(ForegroundCommand):
    words = (
        argument("target", _TARGET, optional=True),
        *run_flags.CHOICE_FLAGS,
        *run_flags.PLACE_FLAGS,
        *run_flags.LIMIT_FLAGS,
        flag("keep", "Keep a saved copy of the graph, with its results (the default)."),
        flag("ephemeral", "Keep no saved copy; --keep wins."),
        flag("detach", "Hand the job to the running server, and exit."),
        PORT,
    )
    details = """\
threadle run hello-wire
threadle run plan-implement-review --param task="Fix the login race" --dir .
git diff | threadle run flow.json --param-file diff=- --approve-all --print"""

    def handle(self) -> int:
        target = self.subject("target", _TARGET)
        ephemeral = self.option("ephemeral") and not self.option("keep")
        fields = run_flags.option_fields(self)
        if self.option("detach"):
            from threadle.cli.detach import start_detached

            if ephemeral:
                raise UsageError("--ephemeral cannot go with --detach: a detached graph is kept")
            return start_detached(self, target, fields)
        options = RunOptions(**fields, ephemeral=ephemeral)
        return self.drive(lambda view: run_target(self.app, target, options, view))
