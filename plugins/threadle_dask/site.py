"""The cluster as preflight finds it."""

from __future__ import annotations

import contextlib
from collections.abc import Collection
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from threadle import App, LastWords, Refused, Step, ThreadleError, Workplace
from threadle.errors import Missing
from threadle.remote import Need
from threadle_dask.address import scheduler_address
from threadle_dask.connection import Connection, Silent, Unfit
from threadle_dask.delivery import deliver
from threadle_dask.messages import Describe, Offer
from threadle_dask.settings import ClusterSettings
from threadle_dask.worker_dir import mirrors_of
from threadle_dask.worker_pool import WorkerPool

_ASKED_AT_ONCE = 64


class Cluster:
    def __init__(self, address: str, offers: list[Offer], capacity: int) -> None:
        self.capacity = capacity
        self.programs: Collection[str] = frozenset().union(*(each.programs for each in offers))
        self._address = address
        self._offers = offers

    def missing(self, provider: str) -> str | None:
        if any(offer.has_provider(provider) for offer in self._offers):
            return None
        why = self._offers[0].providers.get(provider, "Install its plugin there.")
        return f"no worker of {self._address} has {provider}: {why}"

    def workplace(
        self, step: Step, need: Need
    ) -> contextlib.AbstractAsyncContextManager[Workplace]:
        return self._worker_pool(step).workplace(step, need)

    async def collect(self, step: Step, place: str, folder: Path) -> LastWords | None:
        return await self._worker_pool(step).collect(place, folder)

    async def deliver(self, step: Step, folder: Path) -> None:
        await deliver(self._worker_pool(step).origin, step, folder)

    def _worker_pool(self, step: Step) -> WorkerPool:
        return step.shared(WorkerPool, lambda: WorkerPool(self._address, step))


def survey(given: str, app: App, directory: str) -> Cluster:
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
    return Cluster(address, list(offers.values()), sum(threads[name] for name in offers))
