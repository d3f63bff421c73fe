"""The calls that a crash left running: metered from the very start of a resume."""

from __future__ import annotations

import math
import time
from collections.abc import Callable

import attrs
import trio

from threadle.agents.call import Call
from threadle.agents.contract import Provider
from threadle.engine.run import Run
from threadle.errors import StepError
from threadle.process.file_backed import FileBackedProcess
from threadle.store.calls import CallRecord

_FIRST_READ_S = 0.3


class Leftover:
    def __init__(self, call: Call, provider: Provider | None, timeout_s: float | None) -> None:
        """Follow a call that an earlier runner left. With no `timeout_s`, the graph has no more use
        for it."""
        self.call = call
        self.error: Exception | None = None
        self.ended = trio.Event()
        self._provider = provider
        self._timeout_s = timeout_s
        self._process = FileBackedProcess(call.record.folder)
        self._scope = trio.CancelScope()

    async def take_up(self, run: Run, nursery: trio.Nursery) -> None:
        """Returns once what it has spent so far is in the budget."""
        nursery.start_soon(self._follow, run)
        if await self._process.ended(within=0.01) or self._timeout_s is None:
            await self.ended.wait()

    async def end(self) -> None:
        self._scope.cancel()
        await self.ended.wait()

    async def _follow(self, run: Run) -> None:
        record, values = self.call.record, run.app.settings.values
        try:
            if not (self._provider and self._timeout_s and self._process.started):
                await self.call.collect(self._provider, values)
                return
            left = self._timeout_s - (time.time() - record.request.started)
            left = math.inf if self._process.takes_terms else max(left, 2)
            request = attrs.evolve(
                self.call.request(values), timeout_s=self._timeout_s, metered=run.meter.has_limits
            )
            with self._scope:
                await self.call.follow(self._provider, request, self._timeout_s, left)
        except Exception as error:
            self.error = error
            if self._was_killed and not self.call.was_ended and isinstance(error, StepError):
                self.error = None
                self.call.died()
        finally:
            self.ended.set()

    @property
    def _was_killed(self) -> bool:
        """Whether the call was killed from outside, and so through no fault of its own."""
        outcome, exit_code = self._process.outcome, self._process.exit_code
        if outcome and outcome.cause in ("timeout", "pause-expired"):
            return outcome.cause == "pause-expired"
        return exit_code is None or exit_code > 128


async def take_up_all(
    run: Run, nursery: trio.Nursery, make_call: Callable[[CallRecord], Call]
) -> dict[int, Leftover]:
    leftovers = {}
    for record in (record for record in run.calls.values() if record.state == "running"):
        node, timeout_s = run.plan.owner_of(record.node), None
        if node and run.digester.settings(node) == record.settings_digest:
            timeout_s = node.agent.timeout_s if node.agent else record.request.timeout_s
        provider = run.app.registry.all(Provider).get(record.provider)
        leftovers[record.number] = Leftover(make_call(record), provider, timeout_s)
    async with trio.open_nursery() as starting:
        for leftover in leftovers.values():
            starting.start_soon(leftover.take_up, run, nursery)
    if not all(leftover.ended.is_set() for leftover in leftovers.values()):
        await trio.sleep(_FIRST_READ_S)
    return leftovers
