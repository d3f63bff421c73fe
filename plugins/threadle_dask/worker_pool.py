"""At home: the workers that one run has, as they come and go, and which step gets which."""

from __future__ import annotations

import contextlib
import hashlib
import math
import socket
from collections.abc import AsyncIterator, Callable
from pathlib import Path
from typing import Any

import trio

from threadle import (
    ContactLost,
    LastWords,
    Step,
    StepError,
    ThreadleError,
    UnknownSession,
    Workplace,
)
from threadle.process.launcher import Need
from threadle_dask.connection import Connection
from threadle_dask.link import Link
from threadle_dask.settings import ClusterSettings
from threadle_dask.worker import Worker, worker_dir_of
from threadle_dask.worker_dir import mirrors_of

_LOOK_EVERY_S = 0.5
_MOST_LOST_WHILE_PREPARING = 3


class WorkerPool:
    def __init__(self, address: str, step: Step) -> None:
        self.origin = mirrors_of(step.app).origin(step.app)
        self._address = address
        self._patience_s = step.app.settings.section(ClusterSettings).cluster_patience_ms / 1000
        # The same on a resume, and unlike any other user's.
        job = ascii((socket.gethostname(), step.app.home, step.job_id))
        self._job = hashlib.sha256(job.encode()).hexdigest()[:16]
        self._connection: Connection | None = None
        self._links: dict[str, Link] = {}
        self._workers: list[Worker] = []
        self._has_looked = False
        """Whether the pool has looked for workers since the last one was lost."""
        self._awaited_in_vain: set[str] = set()
        self._disconnected_calls: set[str] = set()
        self._trouble = ""
        self._holders = 0
        self._changed = trio.Event()
        step.alongside(self._tend)

    def close(self) -> None:
        """`_tend` has done it, which can wait for the workers."""

    @contextlib.asynccontextmanager
    async def workplace(self, step: Step, need: Need) -> AsyncIterator[Workplace]:
        for attempt in range(1, _MOST_LOST_WHILE_PREPARING + 1):
            worker, number = await self._free_checkout(step.directory, need)
            worker.take(number)
            self._holders += 1
            try:
                try:
                    checkout = await worker.check_out(number, self.origin, step, need.files)
                except ContactLost as error:
                    if attempt == _MOST_LOST_WHILE_PREPARING:
                        raise
                    step.log(f"↻ {step.title} had not begun when {error}")
                    continue
                yield checkout
                return
            finally:
                worker.busy.remove(number)
                self._holders -= 1
                self._tell()

    async def collect(self, worker_id: str, folder: Path) -> LastWords | None:
        self._disconnected_calls.add(folder.name)
        if (worker := await self._worker_of(worker_id)) is None:
            raise ContactLost(f"its worker has left {self._address}")
        self._holders += 1
        try:
            return await worker.collect(folder)
        finally:
            self._holders -= 1
            self._tell()

    async def _worker_of(self, worker_id: str) -> Worker | None:
        """Waits for workers that are joining. Only once: one that hangs is for ever joining."""

        def found() -> Worker | None:
            return next(
                (each for each in self._workers if each.suits(Need(worker_id=worker_id))), None
            )

        if (
            not found()
            and self._are_joining
            and worker_dir_of(worker_id) not in self._awaited_in_vain
        ):
            with trio.move_on_after(self._patience_s):
                while not found() and self._are_joining:
                    await self._changed.wait()
            if not found():
                self._awaited_in_vain.add(worker_dir_of(worker_id))
        return found()

    @property
    def _are_joining(self) -> bool:
        at_hand = sum(not worker.link.lost for worker in self._workers)
        return not self._has_looked or len(self._links) > at_hand

    async def _free_checkout(self, directory: str, need: Need) -> tuple[Worker, int]:
        """Waits without end for a busy worker, and a while for one to join."""
        deadline = math.inf
        while True:
            suitable = [worker for worker in self._workers if worker.suits(need)]
            if free := [(worker, number) for worker in suitable for number in worker.free(need)]:
                return min(free, key=lambda each: each[0].rank(each[1], directory))
            now = trio.current_time()
            deadline = math.inf if suitable else min(deadline, now + self._patience_s)
            if now >= deadline:
                raise self._nobody_for(need)
            with trio.move_on_at(deadline):
                await self._changed.wait()

    def _nobody_for(self, need: Need) -> StepError:
        if need.worker_id:
            return UnknownSession(
                f"its session is on a worker that has left {self._address}. Start that worker "
                "again, and resume."
            )
        wanted = need.provider or need.program
        return StepError(
            f"{self._address} has had no worker{f' with {wanted}' if wanted else ''} for "
            f"{self._patience_s:g} s. Start one, and resume.{self._trouble}"
        )

    def _tell(self) -> None:
        self._changed.set()
        self._changed = trio.Event()

    async def _tend(self) -> None:
        try:
            async with trio.open_nursery() as keepers:
                while True:
                    await self._look(keepers)
                    if not self._has_looked:
                        self._has_looked = True
                        self._tell()
                    await trio.sleep(_LOOK_EVERY_S)
        finally:
            with trio.CancelScope(shield=True):
                await self._leave()

    async def _look(self, keepers: trio.Nursery) -> None:
        try:
            if self._connection is None:
                self._connection = await _run_blocking(Connection, self._address, self._patience_s)
            threads = await _run_blocking(self._connection.workers)
        except ThreadleError as error:
            self._trouble = f" Last trouble: {error}"
            for link in self._links.values():
                link.lose(str(error))
            await self._disconnect()
            return
        for address in self._links.keys() - threads.keys():
            self._links[address].lose("it has left the cluster")
        for address in sorted(threads.keys() - self._links.keys()):
            link = self._links[address] = Link(
                self._connection, address, self._job, self._disconnected_calls
            )
            keepers.start_soon(self._keep, link, threads[address])

    async def _keep(self, link: Link, threads: int) -> None:
        """Tells the worker that the run is alive. Once it is lost, it may join again as new."""
        try:
            # Left under way, it could arrive after the run's `Close`, and leave an attempt behind.
            with trio.CancelScope(shield=True):
                offer = await link.open(self._patience_s)
            self._workers.append(Worker(link, offer, threads))
            self._awaited_in_vain.discard(offer.worker_dir)
            self._tell()
            while True:
                await trio.sleep(min(self._patience_s / 5, 2 * _LOOK_EVERY_S))
                await link.beat()
        except ContactLost as error:
            self._trouble = f" Last trouble: {error}"
        self._workers = [worker for worker in self._workers if worker.link is not link]
        del self._links[link.address]
        self._has_looked = False
        self._tell()

    async def _leave(self) -> None:
        async def close(link: Link) -> None:
            with contextlib.suppress(ContactLost):
                await link.close()

        # On a stop, steps are still fetching their cost and their changes.
        while self._holders:
            await self._changed.wait()
        async with trio.open_nursery() as closing:
            for link in self._links.values():
                closing.start_soon(close, link)
        await self._disconnect()

    async def _disconnect(self) -> None:
        connection, self._connection = self._connection, None
        if connection:
            await _run_blocking(connection.close)


async def _run_blocking(work: Callable[..., Any], *args: object) -> Any:
    return await trio.to_thread.run_sync(work, *args, abandon_on_cancel=True)
