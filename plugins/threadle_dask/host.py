"""The process that works for one Dask worker, for as long as its standard input is open."""

from __future__ import annotations

import contextlib
import os
import pickle
import sys
from pathlib import Path

import trio

from threadle import App, CliProvider
from threadle.agents.contract import why_missing
from threadle_dask.frames import Frames, frame
from threadle_dask.messages import Close, Describe, ForJob, Offer, Open, Trouble
from threadle_dask.seat import Seat, taking_seat
from threadle_dask.sitting import Sitting


class Host:
    def __init__(self, seat: Seat, nursery: trio.Nursery) -> None:
        self._seat = seat
        self._nursery = nursery
        self._sittings: dict[str, Sitting] = {}
        self._opening = trio.Lock()

    async def answer(self, message: Describe | ForJob) -> object:
        if isinstance(message, Describe):
            return await self._offer()
        job, name, body = message
        if isinstance(body, Open):
            async with self._opening:
                if earlier := self._sittings.get(job):
                    await earlier.end()
                await self._nursery.start(self._sit, Sitting(self._seat, job, name, body.lease_s))
            return await self._offer()
        sitting = self._sittings.get(job)
        if not (sitting and sitting.name == name and sitting.renew()):
            return Trouble("it was restarted, or heard nothing of this run for too long")
        if isinstance(body, Close):
            await sitting.end()
            self._seat.keep.drop(job, but=body.unheard)
            return None
        return await sitting.answer(body)

    async def _sit(self, sitting: Sitting, task_status: trio.TaskStatus[None]) -> None:
        self._sittings[sitting.job] = sitting
        try:
            await sitting.serve(task_status)
        finally:
            del self._sittings[sitting.job]

    async def _offer(self) -> Offer:
        providers = self._seat.app.registry.providers
        programs: set[str] = set()
        for folder in os.get_exec_path():
            with contextlib.suppress(OSError):
                programs.update(path.name for path in Path(folder).iterdir())
        missing = {name: why_missing(provider) for name, provider in providers.items()}
        for name, provider in providers.items():
            if isinstance(provider, CliProvider) and not missing[name]:
                missing[name] = await provider.outdated(self._seat.app.home)
        return Offer(self._seat.id, missing, frozenset(programs))


async def _serve(seat: Seat, given: int, taken: int) -> None:
    for left_by_a_crash in list(seat.jobs.iterdir()):
        await seat.clear(left_by_a_crash.name)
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
        nursery.start_soon(seat.keep.sweep)
        host = Host(seat, nursery)
        async for piece in trio.lowlevel.FdStream(given):
            for number, message in frames.feed(piece):
                nursery.start_soon(reply, number, message)
        nursery.cancel_scope.cancel()


def main() -> None:
    # What a plugin prints must not get among the answers, and no child may read the messages.
    given, taken = os.dup(sys.stdin.fileno()), os.dup(sys.stdout.fileno())
    os.dup2(os.open(os.devnull, os.O_RDONLY), sys.stdin.fileno())
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
    with taking_seat(App()) as seat:
        trio.run(_serve, seat, given, taken)


if __name__ == "__main__":
    main()
