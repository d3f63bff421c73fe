"""Tells plugins' listeners that a job has begun to wait, or has ended."""

from __future__ import annotations

import math
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

import trio

from threadle.actions.extensions import JobListener, JobNews
from threadle.actions.jobs import open_gates, stop_nested
from threadle.engine.executor import execute
from threadle.errors import ThreadleError
from threadle.store.events import Event, JobChanged

if TYPE_CHECKING:
    from threadle.actions.extensions import JobListener
    from threadle.actions.frontend import Frontend
    from threadle.engine.result import RunResult
    from threadle.engine.run import Run

GRACE_S = 10
"""How long after a job's end its listeners may take, all together."""


class ListenerDispatcher:
    def __init__(self, frontend: Frontend) -> None:
        self._frontend = frontend
        self._send, self._changes = trio.open_memory_channel[JobChanged](math.inf)
        self._result: RunResult | None = None

    def listen(self, event: Event) -> None:
        if type(event) is JobChanged and not event.starts:
            self._send.send_nowait(event)
        self._frontend.listen(event)

    async def execute(self, run: Run) -> RunResult:
        """The listeners work beside the run, and get the changes in order."""

        async def stop_jobs(folders: Iterable[Path], *, only_crashed: bool) -> list[str]:
            return await stop_nested(run.app, folders, only_crashed=only_crashed)

        crash = None
        async with trio.open_nursery() as nursery:
            nursery.start_soon(self._pass_on, run, run.waits.on_hold)
            try:
                self._result = await execute(run, self._frontend.stop, stop_jobs)
            except Exception as error:
                crash = error  # A failure like any other to the listeners.
            self._send.close()
            nursery.cancel_scope.relative_deadline = GRACE_S
        if nursery.cancel_scope.cancelled_caught:
            self._frontend.warn(f"listeners had not heard of the job's end after {GRACE_S} s")
        if crash:
            raise crash
        assert self._result
        return self._result

    async def _pass_on(self, run: Run, at_gate: bool) -> None:
        """A wait at gates is one change until the job runs again; any other, once by its reason."""
        pauses: set[str | None] = set()
        async for change in self._changes:
            if change.status == "running":
                at_gate = False
            elif change.status != "waiting":
                async for _ in self._changes:
                    pass  # The channel closes once the end is in the journal.
                await self._tell(run, change, self._result)
            elif not at_gate and not run.ending:
                at_gate = await _has_open_gate(run)
                if at_gate or (run.waits.status == "waiting" and change.detail not in pauses):
                    pauses.add(change.detail)
                    await self._tell(run, change)

    async def _tell(self, run: Run, change: JobChanged, result: RunResult | None = None) -> None:
        job = run.job._replace(status=result.status if result else change.status)
        outputs = result.outputs if result else {}
        news = JobNews(
            job, result.error if result else change.detail, run.meter.budget.spend, outputs
        )

        async def tell(listener: JobListener) -> None:
            try:
                await listener.hear(run.app, news)
            except Exception as error:
                self._frontend.warn(f"{listener.id}: {error}")

        async with trio.open_nursery() as nursery:
            for listener in run.app.registry.all(JobListener).values():
                nursery.start_soon(tell, listener)


async def _has_open_gate(run: Run) -> bool:
    """Once this is true, a listener can answer the gate from any process."""
    try:
        await run.writer.flush()
        return bool(open_gates(run.journal, run.job))
    except ThreadleError:
        return False  # The run meets this too, and ends with it.
