"""Starts a workflow's code, in a process of its own or in the caller's, and talks to it."""

from __future__ import annotations

import codecs
import contextlib
import contextvars
import json
import math
import os
import sys
import threading
from collections.abc import AsyncIterator, Awaitable, Callable
from typing import Any, NamedTuple

import trio

from threadle import Step, StepError
from threadle.process.talking import PipedProcess, talking_to
from threadle.sdk.flows.definition import IN_THIS_PROCESS, Workflow
from threadle.sdk.flows.link import Link, Message
from threadle.sdk.flows.serving import serve

_LONGEST_LINE = 4000


class Connection(NamedTuple):
    receive: Callable[[], Awaitable[Message]]
    """Raises `StepError` if the code has ended without a word."""
    send: Callable[[Message], Awaitable[None]]


def connect(
    step: Step, start: Message, token: str | None
) -> contextlib.AbstractAsyncContextManager[Connection]:
    """The code is ended on leaving. The server imports no workflow, and so finds none here."""
    found = token and (IN_THIS_PROCESS.get(token) or IN_THIS_PROCESS.get(token.rpartition("@")[0]))
    return _in_threads(found, start) if found else _in_a_process(step, start)


@contextlib.asynccontextmanager
async def _in_threads(workflow: Workflow[..., Any], start: Message) -> AsyncIterator[Connection]:
    sender, receiver = trio.open_memory_channel[str](math.inf)
    token = trio.lowlevel.current_trio_token()

    def write(line: str) -> None:
        with contextlib.suppress(trio.RunFinishedError):
            token.run_sync_soon(sender.send_nowait, line)

    async def receive() -> Message:
        message: Message = json.loads(await receiver.receive())
        return message

    async def send(message: Message) -> None:
        link.deliver(json.dumps(message))

    link = Link(write)
    # The context tells of the job that a run started from this code is nested in.
    work = (serve, link, start, lambda: workflow)
    threading.Thread(target=contextvars.copy_context().run, args=work, daemon=True).start()
    try:
        yield Connection(receive, send)
    finally:
        link.close()


@contextlib.asynccontextmanager
async def _in_a_process(step: Step, start: Message) -> AsyncIterator[Connection]:
    argv = [sys.executable, "-P", "-m", "threadle.sdk.flows.child"]
    directory = step.options.directory
    step.run.has_children = True
    async with trio.open_nursery() as nursery:
        async with talking_to(argv, cwd=directory, env=os.environ, owner=step.job_id) as child:
            nursery.start_soon(_log_output, step, child)
            pipes = _Pipes(child)
            await pipes.send(start)
            yield Connection(pipes.receive, pipes.send)
        nursery.cancel_scope.cancel()


class _Pipes:
    def __init__(self, child: PipedProcess) -> None:
        self._child = child
        self._buffer = bytearray()
        self._sending = trio.StrictFIFOLock()

    async def send(self, message: Message) -> None:
        async with self._sending:
            with contextlib.suppress(trio.BrokenResourceError, trio.ClosedResourceError):
                await self._child.stdin.send_all(f"{json.dumps(message)}\n".encode())

    async def receive(self) -> Message:
        searched = 0
        while (end := self._buffer.find(b"\n", searched)) < 0:
            searched = len(self._buffer)
            if not (chunk := await self._child.stdout.receive_some()):
                code = await self._child.wait()
                how = f"was killed by signal {-code}" if code < 0 else f"exited with code {code}"
                raise StepError(f"its Python process {how}; the log has what it printed")
            self._buffer += chunk
        message: Message = json.loads(self._buffer[:end])
        del self._buffer[: end + 1]
        return message


async def _log_output(step: Step, child: PipedProcess) -> None:
    decoder, rest = codecs.getincrementaldecoder("utf-8")("replace"), ""
    try:
        with contextlib.suppress(trio.ClosedResourceError):
            async for chunk in child.stderr:
                *lines, rest = (rest + decoder.decode(chunk)).split("\n")
                if len(rest) > _LONGEST_LINE:
                    lines, rest = [*lines, rest], ""
                for line in lines:
                    step.log(line, "stdout")
    finally:
        if rest:
            step.log(rest, "stdout")
