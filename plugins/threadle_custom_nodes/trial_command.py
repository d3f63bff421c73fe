"""`threadle nodes test`: the result on stdout, the log on stderr."""

from __future__ import annotations

import signal
import sys

import trio

from threadle import Command, Log, RunOptions, UsageError, compact_json
from threadle.actions.frontend import Frontend
from threadle.cli.keyboard import ask_to_run
from threadle.cli.run_flags import option_fields
from threadle.process.spawning import adopting_orphans
from threadle.store.events import Event
from threadle_custom_nodes.library import Library
from threadle_custom_nodes.trial import Tried, try_node


class _Terminal(Frontend):
    def __init__(self, command: Command) -> None:
        super().__init__()
        self._err = command.err

    def listen(self, event: Event) -> None:
        if isinstance(event, Log) and (event.node or event.line.startswith("⚠")):
            self._err.line(event.line, "dim")

    async def confirm(self, why: str, manifest: list[str]) -> bool | None:
        if not (sys.stdin and sys.stdin.isatty() and self._err.is_terminal):
            return None
        return await ask_to_run(self._err, why, manifest, self.stop)

    async def stop_on_signal(self) -> None:
        with trio.open_signal_receiver(signal.SIGINT, signal.SIGTERM) as signals:
            async for _ in signals:
                self.stop.set()


def test(command: Command, name: str) -> int:
    # Before stdin is read, so that a slip in the name does not leave the user waiting.
    Library(command.app, command.directory).runnable(name)
    options, inputs = RunOptions(**option_fields(command)), _inputs(command)

    async def until_ended() -> Tried:
        terminal = _Terminal(command)
        trio.lowlevel.spawn_system_task(terminal.stop_on_signal)
        return await try_node(command.app, name, inputs, options, terminal)

    with adopting_orphans():
        tried = trio.run(until_ended)
    if tried.error:
        command.err.line(f"✗ {tried.error}", "red")
    text = compact_json(tried.ports) if tried.ports else tried.text
    if command.option("json"):
        command.out.json(tried._asdict())
    elif text is not None:
        command.out.write(f"{command.out.styled(text) if command.out.is_terminal else text}\n")
    return int(tried.status != "done")


def _inputs(command: Command) -> dict[str | None, str]:
    inputs: dict[str | None, str] = {}
    if command.option("input") is not None:
        inputs[None] = command.option("input")
    for pair in command.option("in"):
        port, equals, text = pair.partition("=")
        if not (port and equals):
            raise UsageError(f'bad --in "{pair[:80]}": write NAME=TEXT')
        inputs[port] = text
    if inputs:
        return inputs
    if not sys.stdin or sys.stdin.isatty():
        raise UsageError("give it input: --input TEXT, --in NAME=TEXT, or a pipe")
    try:
        return {None: sys.stdin.buffer.read().decode("utf-8-sig")}
    except UnicodeDecodeError as error:
        raise UsageError(f"byte {error.start} of the input is not UTF-8") from None
