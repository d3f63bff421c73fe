"""A program whose output is taken as it comes."""

from __future__ import annotations

import contextlib
import io
import os
from collections.abc import Callable, Mapping, Sequence

import trio

from threadle.process.spawning import MARK, reap, spawn
from threadle.process.tree import TERMINATION, end_tree, end_with, in_session

# A helper of the program, such as `tee`, may write a little later; a daemon never closes the pipe.
_DRAIN_S = 0.5
_LARGEST_PIPE = 1 << 20

Sink = Callable[[bytes], None]


async def run_piped(
    argv: Sequence[str],
    *,
    cwd: str,
    env: Mapping[str, str],
    stdin: bytes,
    owner: str,
    stdout: Sink,
    stderr: Sink,
    result: Sink | None = None,
) -> int:
    """Run a program, handing its output to the sinks as it comes, and return its exit code.

    With `result` it gets a third pipe, whose descriptor is in `$THREADLE_RESULT_FD`. On a cancel,
    or if a sink raises, its whole tree is ended. What it leaves running on a normal exit is
    ended with `owner`, a job's id.
    """
    mark = os.urandom(8).hex()
    env = {**env, **{name: "1" for name in os.environ if name.startswith(MARK)}}
    failures: list[Exception] = []

    async def drain(descriptor: int, sink: Sink) -> None:
        try:
            try:
                while chunk := await _read(descriptor):
                    sink(chunk)
            except trio.Cancelled:
                # On a busy machine the time to drain can pass before this task has had a turn.
                os.set_blocking(descriptor, False)
                with contextlib.suppress(BlockingIOError):
                    if rest := os.read(descriptor, _LARGEST_PIPE):
                        sink(rest)
                raise
        except Exception as error:
            failures.append(error)
            everything.cancel_scope.cancel()

    with contextlib.ExitStack() as ours:
        with contextlib.ExitStack() as theirs:
            source, feeder = _pipe(reader=theirs, writer=ours)
            os.set_blocking(feeder.fileno(), False)
            # Most input fits in the pipe, and then needs no task.
            unsent = _send(feeder, memoryview(stdin))
            sinks = [stdout, stderr, *([result] if result else [])]
            pipes = [_pipe(reader=ours, writer=theirs) for _ in sinks]
            out, err, *third = (writer.fileno() for _, writer in pipes)
            if third:
                env["THREADLE_RESULT_FD"] = str(third[0])
            marks = (owner, f"{owner}-piped", mark)
            child = await spawn(
                argv, cwd, env, marks, stdin=source, stdout=out, stderr=err, pass_fds=third
            )
        try:
            async with trio.open_nursery() as everything:
                if unsent:
                    everything.start_soon(_feed, feeder, unsent)
                async with trio.open_nursery() as readers:
                    for (reader, _), sink in zip(pipes, sinks, strict=True):
                        readers.start_soon(drain, reader.fileno(), sink)
                    await child.wait()
                    readers.cancel_scope.relative_deadline = _DRAIN_S
                everything.cancel_scope.cancel()
        finally:
            if failures or child.returncode is None:
                await end_tree(mark, in_session(child.pid), TERMINATION)
                await reap(child)
            elif _has_group(child.pid):
                end_with(owner, child.pid)
    if failures:
        raise failures[0]
    return await child.wait()


def _pipe(
    *, reader: contextlib.ExitStack, writer: contextlib.ExitStack
) -> tuple[io.FileIO, io.FileIO]:
    """The two ends, each closed with its stack."""
    ends = os.pipe()
    return reader.enter_context(io.FileIO(ends[0])), writer.enter_context(io.FileIO(ends[1], "w"))


async def _read(descriptor: int) -> bytes:
    await trio.lowlevel.wait_readable(descriptor)
    return os.read(descriptor, 1 << 16)


def _send(pipe: io.FileIO, content: memoryview) -> memoryview:
    """Returns what did not fit; if that is nothing, the pipe is closed."""
    if not (rest := content[pipe.write(content) or 0 :]):
        pipe.close()
    return rest


async def _feed(pipe: io.FileIO, content: memoryview) -> None:
    """A program need not read its input."""
    with contextlib.suppress(BrokenPipeError):
        while content:
            await trio.lowlevel.wait_writable(pipe)
            content = _send(pipe, content)


def _has_group(leader: int) -> bool:
    try:
        os.killpg(leader, 0)
    except OSError:
        return False
    return True
