"""What `run` and `resume` share: a job in this process, shown until it ends."""

from __future__ import annotations

import signal
import sys
from collections.abc import Awaitable, Callable
from typing import Any, NamedTuple

import trio
from cleo.io.inputs.argument import Argument
from cleo.io.inputs.option import Option

from threadle.actions.frontend import Frontend
from threadle.cli.command import DIRECTORY, JSON, PORT, Command, flag, value
from threadle.cli.log_view import LogView
from threadle.cli.spool import spooled
from threadle.engine.options import RunOptions
from threadle.engine.result import RunResult
from threadle.engine.run_option import RunOption
from threadle.errors import ThreadleError, UsageError
from threadle.graph.values import as_bytes

PRINT = Option(
    "print",
    flag=False,
    requires_value=False,
    default=False,
    description="[NODE]: write only the output, or that node's text, to stdout.",
)
VERBOSE = flag("verbose", "On a terminal, show the whole log above the tree of steps.", "v")


class ForegroundCommand(Command):
    print_node: str | None = None
    takes_run_options = True
    """Whether it has the flags that plugins add to `run`."""

    def all_words(self) -> list[Argument | Option]:
        registry, from_plugins = self.app.registry, []
        taken = {word.name for word in (*self.words, DIRECTORY, PORT, JSON, PRINT, VERBOSE)}
        for name, option in registry.all(RunOption).items() if self.takes_run_options else ():
            if name not in taken:
                declare = value if option.takes_value else flag
                from_plugins.append(declare(name, option.description))
            elif (clash := f"a plugin repeats the built-in flag --{name}") not in registry.problems:
                registry.problems.append(clash)
        return [*self.words, *from_plugins, JSON, PRINT, VERBOSE]

    def subject(self, name: str, description: str) -> str:
        """The one argument. In `--print hello-wire`, the flag has swallowed it."""
        given, self.print_node = self.argument(name), self.option("print") or None
        if not given:
            given, self.print_node = self.print_node, None
        if not given:
            raise UsageError(f"missing {name}: {description} See `threadle help {self.entry.id}`.")
        return str(given)

    def drive(self, action: Callable[[Frontend], Awaitable[RunResult]]) -> int:
        prints = self.option("print") is not False
        if prints and self.option("json"):
            raise UsageError("--print and --json both want stdout: give one of them")
        log = self.err if prints or self.option("json") else self.out
        if log.is_terminal or (self.err.is_terminal and _has_keyboard()):
            from threadle.cli.terminal_view import TerminalView

            view: LogView = TerminalView(
                log, self.err, has_keyboard=_has_keyboard(), verbose=self.option("verbose")
            )
        else:
            view = LogView(log, self.err)
        view.needs_text_from = self.print_node
        view.needs_output = prints
        with spooled(self.out, self.err):
            result, received = trio.run(_until_ended, action, view)
        view.closing(result, show_outputs=log is self.out)
        facts, last_lines = self.conclude(result)
        for line in last_lines:
            log.line(line, "bold")
        if self.option("json"):
            self.out.json({**result.to_json(), **facts})
        elif prints and result.status == "done":
            self._print(result)
        return 0 if result.status == "done" else 128 + received if received else 1

    def conclude(self, result: RunResult) -> tuple[dict[str, Any], list[str]]:
        """More keys for `--json`, and lines to end the log with."""
        return {}, []

    def _print(self, result: RunResult) -> None:
        texts = list(result.outputs.values())
        if self.print_node:
            state = result.nodes[self.print_node]
            if not (state.value and state.value.has_text):
                raise ThreadleError(f'--print: node "{state.node}" has no text ({state.reason})')
            texts = [state.value.text or ""]
        elif not texts:
            raise ThreadleError("--print: no output node got a value")
        text = "\n\n---\n\n".join(texts)
        if self.out.is_terminal:
            self.out.line(text.removesuffix("\n"))
        else:
            self.out.write_now(as_bytes(text.removesuffix("\n") + "\n"))


def _has_keyboard() -> bool:
    return bool(sys.stdin and not sys.stdin.closed and sys.stdin.isatty())


async def _until_ended(
    action: Callable[[Frontend], Awaitable[RunResult]], view: LogView
) -> tuple[RunResult, int]:
    """Run the action. Also returns the signal that stopped the run, or 0."""
    received = 0
    # Under nohup a hang-up is ignored, and must stay so.
    hang_up = [signal.SIGHUP] if signal.getsignal(signal.SIGHUP) != signal.SIG_IGN else []

    async def stop_on_signal() -> None:
        nonlocal received
        async for number in signals:
            received = received or number
            view.interrupted()

    outcome: RunResult | ThreadleError | OSError
    with trio.open_signal_receiver(signal.SIGINT, signal.SIGTERM, *hang_up) as signals, view:
        async with trio.open_nursery() as nursery:
            nursery.start_soon(stop_on_signal)
            nursery.start_soon(view.refresh)
            try:
                outcome = await action(view)
            except (ThreadleError, OSError) as error:
                outcome = error
            nursery.cancel_scope.cancel()
    if isinstance(outcome, Exception):
        raise KeyboardInterrupt if received == signal.SIGINT else outcome
    return outcome, received


class RunDriver(NamedTuple):
    id: str
    """The flag without its dashes."""
    description: str
    drive: Callable[[ForegroundCommand, str, RunOptions], int]
    """Gets the command, the target and the options, in place of the run; returns the exit code."""
