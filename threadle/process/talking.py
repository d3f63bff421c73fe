"""A supervised program that is talked to over its pipes, for as long as we need it."""

from __future__ import annotations

import contextlib
import math
import os
import signal
import tempfile
from collections.abc import AsyncIterator, Mapping, Sequence
from pathlib import Path

import trio

from threadle.errors import StepError
from threadle.process.file_backed import FileBackedProcess
from threadle.process.program import Program
from threadle.process.spawning import MARK

_GRACE_S = 1.0


class PipedProcess:
    """The parts of `trio.Process` that a conversation needs."""

    def __init__(self, process: FileBackedProcess, descriptors: Sequence[int]) -> None:
        self.stdin, self.stdout, self.stderr = map(trio.lowlevel.FdStream, descriptors)
        self.returncode: int | None = None
        self._process = process
        self._waiting = trio.Lock()

    async def wait(self) -> int:
        async with self._waiting:
            if self.returncode is None:
                await self._process.ended(within=math.inf)
                outcome = self._process.outcome
                self.returncode = outcome.code if outcome else -signal.SIGKILL
        return self.returncode


@contextlib.asynccontextmanager
async def talking_to(
    argv: Sequence[str], *, cwd: str, env: Mapping[str, str], owner: str | None
) -> AsyncIterator[PipedProcess]:
    """Yields the program with three pipes. `owner` is a job's id, if there is a job.

    On leaving, its input is closed, and a moment later its whole tree is ended. If this process
    crashes instead, the supervisor ends it.
    """
    env = {**env, **{name: "1" for name in os.environ if name.startswith(MARK)}}
    program = Program(argv, cwd, env, inherits_env=False)
    with tempfile.TemporaryDirectory(prefix="threadle-", ignore_cleanup_errors=True) as folder:
        process = FileBackedProcess(Path(folder))
        theirs, ours = zip(os.pipe(), os.pipe()[::-1], os.pipe()[::-1], strict=True)
        child = PipedProcess(process, ours)
        try:
            try:
                await process.start(
                    program, owner or "no-job", piped=True, temporary=True, stdio=theirs
                )
            finally:
                for descriptor in theirs:
                    os.close(descriptor)
            if (outcome := process.outcome) and outcome.cause == "error":
                raise StepError(outcome.message, retry=False)
            yield child
        finally:
            with trio.CancelScope(shield=True):
                await child.stdin.aclose()
                with trio.move_on_after(_GRACE_S):
                    await child.wait()
                await process.end()
                await child.stdout.aclose()
                await child.stderr.aclose()
