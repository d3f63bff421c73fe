from __future__ import annotations

from functools import cached_property
from typing import TYPE_CHECKING

from cleo.io.inputs.argument import Argument
from cleo.io.inputs.option import Option

from threadle.actions.running import run_target
from threadle.cli import run_flags
from threadle.cli.command import PORT, argument, flag
from threadle.cli.foreground import ForegroundCommand, RunDriver
from threadle.engine.options import RunOptions
from threadle.errors import UsageError

if TYPE_CHECKING:
    from threadle.cli.foreground import RunDriver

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

    @cached_property
    def _drivers(self) -> list[RunDriver]:
        registry, taken = self.app.registry, {word.name for word in super().all_words()}
        for name in taken.intersection(registry.all(RunDriver)):
            registry.problems.append(f"a plugin repeats the flag --{name}")
        return [driver for driver in registry.all(RunDriver).values() if driver.id not in taken]

    def all_words(self) -> list[Argument | Option]:
        return [*super().all_words(), *(flag(each.id, each.description) for each in self._drivers)]

    def handle(self) -> int:
        target = self.subject("target", _TARGET)
        ephemeral = self.option("ephemeral") and not self.option("keep")
        fields = run_flags.option_fields(self)
        drivers = [driver for driver in self._drivers if self.option(driver.id)]
        rivals = [driver.id for driver in drivers] + ["detach"] * self.option("detach")
        if rivals[1:]:
            raise UsageError(f"--{rivals[0]} cannot go with --{rivals[1]}: give one of them")
        if self.option("detach"):
            from threadle.cli.detach import start_detached

            if ephemeral:
                raise UsageError("--ephemeral cannot go with --detach: a detached graph is kept")
            return start_detached(self, target, fields)
        options = RunOptions(**fields, ephemeral=ephemeral)
        if drivers:
            return drivers[0].drive(self, target, options)
        return self.drive(lambda view: run_target(self.app, target, options, view))
