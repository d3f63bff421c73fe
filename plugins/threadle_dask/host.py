"""The process that works for one Dask worker, for as long as its standard input is open."""

from __future__ import annotations

import contextlib
import os
import pickle
import sys
from pathlib import Path

import trio

from threadle import App, CliProvider, Provider
from threadle.agents.contract import why_missing
from threadle_dask.attempt import Attempt
from threadle_dask.frames import Frames, frame
from threadle_dask.messages import Close, Describe, ForJob, Offer, Open, Trouble
from threadle_dask.worker_dir import WorkerDir, taking_worker_dir


class Host:
    def __init__(self, worker_dir: WorkerDir, nursery: trio.Nursery) -> None:
        self._worker_dir = worker_dir
        self._nursery = nursery
        self._attempts: dict[str, Attempt] = {}
        self._opening = trio.Lock()

    async def answer(self, message: Describe | ForJob) -> object:
        if isinstance(message, Describe):
            return await self._offer()
        job, name, body = message
        if isinstance(body, Open):
            async with self._opening:
                if earlier := self._attempts.get(job):
                    await earlier.end()
                await self._nursery.start(
                    self._sit, Attempt(self._worker_dir, job, name, body.lease_s)
                )
            return await self._offer()
        attempt = self._attempts.get(job)
        if not (attempt and attempt.name == name and attempt.renew()):
            return Trouble("it was restarted, or heard nothing of this run for too long")
        if isinstance(body, Close):
            await attempt.end()
            self._worker_dir.keep.drop(job, but=body.disconnected_calls)
            return None
        return await attempt.answer(body)

    async def _sit(self, attempt: Attempt, task_status: trio.TaskStatus[None]) -> None:
        self._attempts[attempt.job] = attempt
        try:
            await attempt.serve(task_status)
        finally:
            del self._attempts[attempt.job]

    async def _offer(self) -> Offer:
        providers = self._worker_dir.app.registry.all(Provider)
        programs: set[str] = set()
        for folder in os.get_exec_path():
            with contextlib.suppress(OSError):
                programs.update(path.name for path in Path(folder).iterdir())
        missing = {name: why_missing(provider) for name, provider in providers.items()}
        for name, provider in providers.items():
            if isinstance(provider, CliProvider) and not missing[name]:
                missing[name] = await provider.outdated(self._worker_dir.app.home)
        return Offer(self._worker_dir.id, missing, frozenset(programs))


async def _serve(worker_dir: WorkerDir, given: int, taken: int) -> None:
    for left_by_a_crash in list(worker_dir.jobs.iterdir()):
        await worker_dir.clear(left_by_a_crash.name)
    answers, turn, frames = trio.lowlevel.FdStream(taken), trio.Lock(), Frames()

    async def reply(number: int, message: bytes) -> None:
        try:
            answer = await host.answer(pickle.loads(message))
        except Exception as error:
            answer = Trouble(f"{type(error).__name__}: {error}")
        async with turn:
            with contextlib.suppress(trio.BrokenResourceError):
                await answers.send_all(frame((number, pickle.dumps(answer, protocol=5))))

    async with trio.open_nursery() as nursery:
        nursery.start_soon(worker_dir.keep.sweep)
        host = Host(worker_dir, nursery)
        async for piece in trio.lowlevel.FdStream(given):
            for number, message in frames.feed(piece):
                nursery.start_soon(reply, number, message)
        nursery.cancel_scope.cancel()


def main() -> None:
    # What a plugin prints must not get among the answers, and no child may read the messages.
    given, taken = os.dup(sys.stdin.fileno()), os.dup(sys.stdout.fileno())
    os.dup2(os.open(os.devnull, os.O_RDONLY), sys.stdin.fileno())
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
    with taking_worker_dir(App()) as worker_dir:
        trio.run(_serve, worker_dir, given, taken)


if __name__ == "__main__":
    main()
