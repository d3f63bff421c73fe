"""Sees what a plugin under test starts, and what it leaves behind."""

from __future__ import annotations

import contextlib
import functools
import socket
import sys
import threading
from collections.abc import Awaitable, Callable, Iterator
from concurrent.futures import Future
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import psutil
import trio

T = TypeVar("T")
_PROGRAM_EVENTS = frozenset(("subprocess.Popen", "os.system", "os.posix_spawn", "os.fork"))


class Starts(NamedTuple):
    programs: list[object]
    connections: list[socket.socket]


_watches: list[Starts] = []


@functools.cache
def _listen() -> None:
    def hear(event: str, arguments: tuple[Any, ...]) -> None:
        for starts in _watches:
            if event in _PROGRAM_EVENTS:
                starts.programs.append(arguments[:2])
            elif event == "socket.connect":
                starts.connections.append(arguments[0])

    # An audit hook cannot be removed, so one serves all watches.
    sys.addaudithook(hear)


@contextlib.contextmanager
def watching_starts() -> Iterator[Starts]:
    _listen()
    _watches.append(starts := Starts([], []))
    try:
        yield starts
    finally:
        _watches.pop()


@contextlib.contextmanager
def leaving_no_process(directory: Path) -> Iterator[None]:
    """Fails if the block leaves a descendant, or an orphan that works in `directory`."""

    def ours() -> set[psutil.Process]:
        family, place = psutil.Process().children(recursive=True), str(directory.resolve())
        return {
            process
            for process in psutil.process_iter(["cwd", "status"])
            if (process in family or process.info["cwd"] == place)
            and process.info["status"] != psutil.STATUS_ZOMBIE
        }

    before, left = ours(), []
    try:
        yield
    finally:
        for process in ours() - before:
            with contextlib.suppress(psutil.NoSuchProcess):
                left.append(" ".join(process.cmdline()))
                process.kill()
    assert not left, f"it left processes running: {left}. Start them with threadle.capture."


def run_cancelled(
    work: Callable[[], Awaitable[T]], ready: Callable[[], object], within_s: float
) -> T | None:
    """Cancel `work` once `ready()`, and return what it returns all the same, if anything.

    It runs in a thread, so that work that blocks its event loop fails the test, not hangs it.
    """
    outcome: Future[T | None] = Future()
    stop = threading.Event()

    async def cancel_on_stop(scope: trio.CancelScope) -> None:
        while not stop.is_set():
            await trio.sleep(0.01)
        scope.cancel()

    async def main() -> None:
        result = None
        async with trio.open_nursery() as nursery:
            nursery.start_soon(cancel_on_stop, nursery.cancel_scope)
            result = await work()
            nursery.cancel_scope.cancel()
        outcome.set_result(result)

    def in_thread() -> None:
        try:
            trio.run(main)
        except BaseException as error:
            outcome.set_exception(error)

    thread = threading.Thread(target=in_thread, daemon=True)
    thread.start()
    while thread.is_alive() and not ready():
        thread.join(0.01)
    assert thread.is_alive(), f"it ended before it could be cancelled: {outcome.result()!r}"
    stop.set()
    thread.join(within_s)
    assert outcome.done(), (
        f"it still ran {within_s:g} s after a cancel. Await trio's functions, not blocking ones."
    )
    return outcome.result()
