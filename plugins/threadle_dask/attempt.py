"""On a worker: one job, from `Open` until it is closed or its run falls silent."""

from __future__ import annotations

import sys
from typing import Any

import trio

from threadle import StepError, ThreadleError, private_folder
from threadle_dask.executor import Executor
from threadle_dask.frames import PIECE_BYTES, Frames, frame
from threadle_dask.keep import Gist
from threadle_dask.messages import Beat, CallAgent, Outcome, Part, Poll, Printed, RunProgram, Work
from threadle_dask.worker_dir import WorkerDir

MOST_UNFETCHED_BYTES = 256 << 20
_LONGEST_POLL_S = 2.0
_GATHER_S = 0.1
"""Output waits this long for more, so that short work takes one message."""


class Attempt:
    def __init__(self, worker_dir: WorkerDir, job: str, name: str, lease_s: float) -> None:
        self.job = job
        self.name = name
        self._worker_dir = worker_dir
        self._lease_s = lease_s
        self._lease = trio.CancelScope()
        self._ended = trio.Event()
        self._tasks: dict[int, _Task] = {}
        self._executor = Executor(worker_dir, job)

    async def serve(self, task_status: trio.TaskStatus[None]) -> None:
        private_folder(self._worker_dir.jobs / self.job)
        try:
            with self._lease:
                async with trio.open_nursery() as self._nursery:
                    self.renew()
                    task_status.started()
                    await trio.sleep_forever()
        finally:
            with trio.CancelScope(shield=True):
                try:
                    await self._worker_dir.clear(self.job)
                except OSError as error:
                    print(f"threadle could not tidy up: {error}", file=sys.stderr)
            self._ended.set()

    def renew(self) -> bool:
        """False if it is too late."""
        self._lease.deadline = trio.current_time() + self._lease_s
        return not self._lease.cancel_called

    async def end(self) -> None:
        self._lease.cancel()
        await self._ended.wait()

    async def answer(self, body: Beat | Part | Poll) -> bytes:
        match body:
            case Beat(finished):
                for number in finished:
                    self._tasks.pop(number, None)
            case Part(number, piece):
                task = self._tasks.setdefault(number, _Task())
                for work in task.request.feed(piece):
                    self._nursery.start_soon(task.do, self._executor, work)
                    return await task.fetch(0, wait_s=0)
            case Poll(number, received, cancel):
                if cancel:
                    self._tasks[number].scope.cancel()
                wait_s = min(_LONGEST_POLL_S, self._lease_s / 4)
                return await self._tasks[number].fetch(received, wait_s)
        return b""


class _Task:
    def __init__(self) -> None:
        self.request = Frames()
        self.scope = trio.CancelScope()
        self._output = bytearray()
        self._dropped = 0
        self._news = trio.Event()
        self._done = trio.Event()

    async def do(self, executor: Executor, work: Work) -> None:
        outcome, gist = Outcome(), Gist()

        def put(event: Any) -> None:
            gist.hear(event)
            self._put(event)

        try:
            with self.scope:
                outcome = Outcome(await executor.do(work, put))
        except Exception as error:
            outcome = Outcome(error=_portable(error))
        finally:
            # A call is paid for, even if its attempt is ending.
            with trio.CancelScope(shield=isinstance(work, CallAgent)):
                if isinstance(work, CallAgent | RunProgram):
                    outcome = await _with_changes(outcome, executor, work.number)
                if isinstance(work, CallAgent):
                    await executor.keep(work, gist.events, outcome)
        self._put(outcome)
        self._done.set()

    async def fetch(self, received: int, wait_s: float) -> bytes:
        """Output is kept until the run says that it has it: an answer may not arrive."""
        del self._output[: max(0, received - self._dropped)]
        self._dropped = max(received, self._dropped)
        with trio.move_on_after(wait_s):
            while not self._output:
                await self._news.wait()
        with trio.move_on_after(_GATHER_S * (len(self._output) < PIECE_BYTES)):
            await self._done.wait()
        return bytes(self._output[:PIECE_BYTES])

    def _put(self, event: object) -> None:
        if isinstance(event, Printed) and len(self._output) > MOST_UNFETCHED_BYTES:
            raise StepError(
                f"it printed over {MOST_UNFETCHED_BYTES >> 20} MiB more than the cluster could "
                "carry meanwhile. Make it quieter.",
                retry=False,
            )
        self._output += frame(event)
        self._news.set()
        self._news = trio.Event()


async def _with_changes(outcome: Outcome, executor: Executor, number: int) -> Outcome:
    try:
        patch, files, refusal = await executor.changes(number)
    except Exception as error:
        return Outcome(error=outcome.error or _portable(error))
    return Outcome(outcome.value, outcome.error or refusal, patch, files)


def _portable(error: BaseException) -> ThreadleError:
    """The run may not have the class of a plugin's own error."""
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    if isinstance(error, StepError):
        is_ours = type(error).__module__ == StepError.__module__
        facts = {"retry": error.retry, "abort": error.abort, "unavailable": error.unavailable}
        return error if is_ours else StepError(str(error), **facts)
    name = "" if isinstance(error, ThreadleError) else f"{type(error).__name__}: "
    return StepError(f"{name}{error}")
