"""Calls on other machines whose end the job did not hear, for a crash or a broken line."""

from __future__ import annotations

from collections.abc import Callable

import trio

from threadle.agents.call import Call
from threadle.agents.contract import Provider
from threadle.engine.run import Run
from threadle.engine.step import Step
from threadle.errors import StepError, ThreadleError
from threadle.process.launcher import ContactLost, LastWords
from threadle.store.calls import CallRecord

_MADE_AGAIN = "it was cut off, and was made again before its machine was back"


class DisconnectedCalls:
    def __init__(self, run: Run, make_call: Callable[[CallRecord, str], Call]) -> None:
        self._run = run
        self._make_call = make_call
        self._turn = trio.Lock()
        self._warned: set[int] = set()
        self._records = [
            record
            for record in run.calls.values()
            if record.disconnected or (record.worker_id and record.state == "running")
        ]

    def add(self, record: CallRecord) -> None:
        self._records.append(record)

    async def collect(self) -> None:
        """Collect the calls whose machines are within reach. Their spend is in the budget
        afterwards."""
        if not self._records:
            return
        fetched: list[tuple[CallRecord, LastWords | None]] = []
        async with self._turn:
            try:
                async with trio.open_nursery() as nursery:
                    for record in self._records:
                        nursery.start_soon(self._fetch, record, fetched)
            finally:
                # Only now, since one call's spend may end the run before the others' is known.
                for record, words in fetched:
                    await self._conclude(record, words)

    def warn(self) -> None:
        for record in (each for each in self._records if each.number not in self._warned):
            self._warned.add(record.number)
            self._run.log(
                f"⚠ {self._title(record)}: the machine of a call that was cut off is out of reach, "
                "so what it did and spent after the break is not known",
                record.node,
            )

    async def _fetch(
        self, record: CallRecord, fetched: list[tuple[CallRecord, LastWords | None]]
    ) -> None:
        run = self._run
        assert record.worker_id is not None
        # The call's own step may be over, or gone from the graph.
        any_step = Step(run, run.plan.nodes[0], [], ())
        try:
            words = await run.plan.launcher.collect(any_step, record.worker_id, record.folder)
            fetched.append((record, words))
        except ContactLost:
            pass
        except (ThreadleError, OSError) as error:
            run.halt(f"{self._title(record)}: cannot fetch a call that was cut off: {error}")

    async def _conclude(self, record: CallRecord, words: LastWords | None) -> None:
        self._records.remove(record)
        title = self._title(record)
        news = "fetched the end of" if words else "its machine has kept nothing of"
        self._run.log(f"↻ {title}: {news} the call that was cut off", record.node)
        same = (call for call in self._run.calls.values() if call.key == record.key)
        if words and any(call.number > record.number for call in same):
            words = words._replace(answer=None, error=StepError(_MADE_AGAIN))
        provider = self._run.app.registry.all(Provider).get(record.provider)
        await self._make_call(record, title).conclude(provider, words)

    def _title(self, record: CallRecord) -> str:
        titles = (node.title for node in self._run.plan.nodes if node.id == record.node)
        return next(titles, "a removed node")
