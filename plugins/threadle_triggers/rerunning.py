"""`threadle run --watch`: runs the target again whenever it or its project changes."""

from __future__ import annotations

import os
import signal
from pathlib import Path

import trio

from threadle import (
    RunOptions,
    RunResult,
    Spend,
    ThreadleError,
    UsageError,
    find_target,
    first_few,
    run_target,
)
from threadle.actions.frontend import Frontend
from threadle.cli.foreground import ForegroundCommand
from threadle_triggers.changes import MOST_LAPS, Changes
from threadle_triggers.contents import Lookout, State
from threadle_triggers.project import GRAPH, Project

_INTERRUPTED = 130
_RETRY_S = 1
_NAMES_SHOWN = 3


def watch(command: ForegroundCommand, target: str, options: RunOptions) -> int:
    if options.ephemeral:
        raise UsageError("--ephemeral cannot go with --watch: a watched graph is kept")
    if command.option("json"):
        raise UsageError("--json cannot go with --watch: it prints one document, for one run")
    if os.path.exists(target) and not (os.path.isfile(target) or os.path.isdir(target)):  # noqa: PTH110, PTH112, PTH113
        raise UsageError("--watch cannot read a pipe again. Save the graph to a file.")
    return _Watch(command, target, options).run()


class _Watch:
    def __init__(self, command: ForegroundCommand, target: str, options: RunOptions) -> None:
        self._command = command
        self._target = target
        self._options = options
        self._project = Project(command.app, target, Path(options.directory).resolve())
        trio.run(self._project.find_repository)
        self._changes = Changes("watch", self._project.root, self._project.look, deletions=True)
        self._spend = Spend()
        self._stopped = False

    def run(self) -> int:
        self._changes.known = trio.run(self._project.look)
        code = self._command.drive(self._once)
        if code:
            return code
        # Agreeing to the graph as it was says nothing of what it becomes.
        self._options = self._options._replace(accept_imported=False)
        while not self._stopped:
            self._left()
            if not (changed := trio.run(self._changed_unless_interrupted)):
                return _INTERRUPTED
            what = (
                GRAPH if GRAPH in changed else f"the project ({first_few(changed, _NAMES_SHOWN)})"
            )
            self._command.err.line(f"· {what} has changed", "dim")
            try:
                code = self._command.drive(self._once)
            except ThreadleError as error:
                self._command.err.line(f"✗ {error}", "red")
        return code if code > 1 else _INTERRUPTED

    async def _changed_unless_interrupted(self) -> list[str]:
        """Wait for a change. As in a run, SIGINT counts even if it was ignored at the start, as it
        is after `&`."""

        async def end_on_signal() -> None:
            await anext(signals)
            nursery.cancel_scope.cancel()

        changed = []
        with trio.open_signal_receiver(signal.SIGINT) as signals:
            async with trio.open_nursery() as nursery:
                nursery.start_soon(end_on_signal)
                changed = await self._changed()
                nursery.cancel_scope.cancel()
        return changed

    async def _changed(self) -> list[str]:
        lookout, changes = Lookout(self._look), self._changes
        state = await lookout.next_state(changes.known)
        due = changes.after_run(state, was_paid=self._spend.calls > 0)
        if due.remark:
            self._command.err.line(f"· {due.remark}", "dim")
        if due.circle:
            self._command.warn([_circle(due.names)])
        elif due.names:
            return due.names
        self._command.err.line(f"· watching for changes{self._spent} — Ctrl-C ends it", "dim")
        while not (due := changes.between_runs(await lookout.next_state(changes.known))).names:
            pass
        return due.names

    async def _look(self) -> State:
        """Waits out what passes, such as a git command that is under way."""
        told = None
        while True:
            try:
                return await self._project.look()
            except ThreadleError as error:
                if told != (told := str(error)):
                    self._command.warn([f"cannot see changes, and will keep trying: {error}"])
            await trio.sleep(_RETRY_S)

    async def _once(self, view: Frontend) -> RunResult:
        app = self._command.app.fresh()
        try:
            target = find_target(app, self._target, self._options.directory)
            if self._options.max_spend is None:
                ceiling = target.graph.settings.spend_tripwire_usd
                self._options = self._options._replace(max_spend=ceiling)
            with self._changes.following(self._options.label):
                result = await run_target(app, target, self._left(), view)
        finally:
            self._stopped = view.stop.is_set()
        self._spend = self._spend.plus(result.spend)
        return result

    def _left(self) -> RunOptions:
        """The options with what remains of each limit. Raises if one is used up."""
        left = {}
        for field, used in (
            ("max_spend", self._spend.usd),
            ("max_tokens", self._spend.tokens),
            ("max_calls", self._spend.calls),
        ):
            if (limit := getattr(self._options, field)) is not None:
                if used and used >= limit:
                    flag = field.replace("_", "-")
                    raise ThreadleError(
                        f"the watch has ended: its runs have used {used:g} of the {limit:g} that "
                        f"they may use together. To go on, watch again with a higher --{flag}."
                    )
                left[field] = round(limit - used, 10)
        return self._options._replace(**left)

    @property
    def _spent(self) -> str:
        if not self._spend.calls:
            return ""
        limit = self._options.max_spend
        of = ", with no --max-spend" if limit is None else f" of ${limit:g}"
        return f" ({self._spend.dollars} spent{of})"


def _circle(names: list[str]) -> str:
    return (
        f"files changed during {MOST_LAPS} runs in a row, as if the runs wrote them, so no other "
        f"starts: {first_few(names, _NAMES_SHOWN)}. Have git ignore such files. If the change was "
        "yours, the last result does not cover it: save again."
    )
