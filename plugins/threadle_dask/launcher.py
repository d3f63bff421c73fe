"""The launcher for a cluster, as preflight finds it."""

from __future__ import annotations

import contextlib
from collections.abc import AsyncIterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from threadle import App, LastWords, Provider, Refused, Step, ThreadleError, Workplace
from threadle.errors import Missing
from threadle.process.launcher import Need
from threadle_dask.address import scheduler_address
from threadle_dask.connection import Connection, Silent, Unfit
from threadle_dask.delivery import deliver
from threadle_dask.messages import Describe, Offer
from threadle_dask.settings import ClusterSettings
from threadle_dask.worker_dir import mirrors_of
from threadle_dask.worker_pool import WorkerPool

_ASKED_AT_ONCE = 64


class DaskLauncher:
    is_local = False

    def __init__(self, address: str, offers: list[Offer], capacity: int) -> None:
        self.capacity = capacity
        self._address = address
        self._offers = offers

    def missing(self, provider: Provider) -> str | None:
        if any(offer.has_provider(provider.id) for offer in self._offers):
            return None
        why = self._offers[0].providers.get(provider.id, "Install its plugin there.")
        return f"no worker of {self._address} has {provider.id}: {why}"

    def lacks_program(self, name: str) -> str | None:
        is_there = any(name in offer.programs for offer in self._offers)
        return None if is_there else "the PATH of any worker"

    @contextlib.asynccontextmanager
    async def workplace(self, step: Step, need: Need) -> AsyncIterator[Workplace]:
        async with contextlib.AsyncExitStack() as held:
            with step.interruptible():
                place = await held.enter_async_context(
                    self._worker_pool(step).workplace(step, need)
                )
            step.run.raise_if_halted()
            yield place

    async def collect(self, step: Step, worker_id: str, folder: Path) -> LastWords | None:
        return await self._worker_pool(step).collect(worker_id, folder)

    async def deliver(self, step: Step, worker_id: str | None, folder: Path) -> None:
        await deliver(self._worker_pool(step).origin, step, folder)

    def _worker_pool(self, step: Step) -> WorkerPool:
        return step.shared(WorkerPool, lambda: WorkerPool(self._address, step))


def survey(given: str, app: App, directory: str) -> DaskLauncher:
    address = scheduler_address(given)
    mirrors = mirrors_of(app)
    patience_s = app.settings.section(ClusterSettings).cluster_patience_ms / 1000
    try:
        mirrors.check(Path(directory))
    except ThreadleError as error:
        raise Refused(Missing(f"--cluster: {error}")) from None
    try:
        with contextlib.closing(Connection(address, patience_s)) as connection:
            threads = connection.workers()
            with ThreadPoolExecutor(_ASKED_AT_ONCE) as pool:
                asked = {name: pool.submit(connection.ask, name, Describe()) for name in threads}
    except Silent as error:
        raise Refused(Missing(str(error))) from None
    errors = {name: why for name, answer in asked.items() if (why := answer.exception())}
    if unfit := [f"the worker {name} {e}" for name, e in errors.items() if isinstance(e, Unfit)]:
        raise Refused(*map(Missing, unfit))
    # One that has just died is still listed for a while.
    offers = {name: answer.result() for name, answer in asked.items() if name not in errors}
    if not offers:
        silent = [f"the worker {name} does not answer: {why}" for name, why in errors.items()]
        none = f"the cluster at {address} has no worker. Start one with `dask worker {address}`."
        raise Refused(*map(Missing, silent or [none]))
    return DaskLauncher(address, list(offers.values()), sum(threads[name] for name in offers))
