"""At home: a run's hold on one worker."""

from __future__ import annotations

import itertools
import math
import os
from collections.abc import Callable
from typing import Any

import trio

from threadle import ContactLost, ThreadleError
from threadle_dask.connection import Connection
from threadle_dask.frames import Frames, frame, pieces
from threadle_dask.messages import Beat, Close, ForJob, Offer, Open, Outcome, Part, Poll, Work


class Link:
    def __init__(
        self, connection: Connection, address: str, job: str, disconnected_calls: set[str]
    ) -> None:
        self.address = address
        self.lost: str | None = None
        self.disconnected_calls = disconnected_calls
        """The whole job's calls whose outcome is not at home: all that a worker must keep."""
        self._connection = connection
        self._job = job
        self._attempt = os.urandom(8).hex()
        self._numbers = itertools.count()
        self._finished: list[int] = []
        self._asking: set[trio.CancelScope] = set()
        self._threads = trio.CapacityLimiter(math.inf)

    async def open(self, lease_s: float) -> Offer:
        offer: Offer = await self._ask(Open(lease_s))
        return offer

    async def beat(self) -> None:
        finished, self._finished = self._finished, []
        await self._ask(Beat(finished))

    async def close(self) -> None:
        await self._ask(Close(list(self.disconnected_calls)))

    def lose(self, why: str) -> None:
        self.lost = self.lost or why
        for scope in self._asking:
            scope.cancel()

    async def do(self, work: Work, hear: Callable[[Any], None] = lambda event: None) -> Outcome:
        """No message is ever sent twice, so the work is done at most once.

        On a cancel the work is ended, and still heard out: its last words hold its cost and its
        changes. The caller's next checkpoint then raises.
        """
        task, frames = next(self._numbers), Frames()
        received = 0
        outcomes: list[Outcome] = []

        def take(piece: bytes) -> None:
            nonlocal received
            received += len(piece)
            for event in frames.feed(piece):
                if isinstance(event, Outcome):
                    outcomes.append(event)
                else:
                    hear(event)

        for piece in pieces(frame(work)):
            await trio.lowlevel.checkpoint_if_cancelled()
            with trio.CancelScope(shield=True):
                first = await self._ask(Part(task, piece))
        try:
            take(first)
            while not outcomes:
                take(await self._ask(Poll(task, received, cancel=False)))
        except BaseException as interruption:
            with trio.CancelScope(shield=True):
                while not outcomes:
                    take(await self._ask(Poll(task, received, cancel=True)))
            if not isinstance(interruption, trio.Cancelled):
                raise
        self._finished.append(task)
        return outcomes[0]

    async def _ask(self, body: Open | Beat | Close | Part | Poll) -> Any:
        with trio.CancelScope() as scope:
            self._asking.add(scope)
            try:
                if not self.lost:
                    return await trio.to_thread.run_sync(
                        self._connection.ask,
                        self.address,
                        ForJob(self._job, self._attempt, body),
                        abandon_on_cancel=True,
                        limiter=self._threads,
                    )
            except ThreadleError as error:
                self.lose(str(error))
            finally:
                self._asking.discard(scope)
        raise ContactLost(f"the worker {self.address} was lost: {self.lost}")
