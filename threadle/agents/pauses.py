"""Holds back a run's calls to a provider that has hit its usage limit."""

from __future__ import annotations

import time
from collections import Counter
from collections.abc import Sequence
from typing import TYPE_CHECKING

import trio

from threadle.errors import StepError, UsageLimit

if TYPE_CHECKING:
    from threadle.engine.run import Run
    from threadle.engine.step import Step

UNKNOWN_RESET_S = 15 * 60
OUTAGE_S = 5 * 60
_CLOCK_CHECK_S = 10


class Pauses:
    """A name is one that `AgentChoice.by_pause` gives, and most often a provider's."""

    def __init__(self, run: Run) -> None:
        self._run = run
        self._until: dict[str, float] = {}
        self._down_until: dict[str, float] = {}
        self._why: dict[str, str] = {}
        self._strikes: Counter[str] = Counter()
        self._waited: Counter[str] = Counter()

    def holds(self, name: str) -> bool:
        return self._until.get(name, 0) > time.time()

    def reason(self, name: str) -> str:
        return self._why[name]

    def lifted(self, name: str) -> None:
        self._strikes[name] = self._down_until[name] = 0

    def hit(self, name: str, limit: UsageLimit) -> None:
        now = time.time()
        if self.holds(name):
            return
        # A limit that outlasts the time it gave must not turn into a tight loop.
        least = min(2 ** self._strikes[name], UNKNOWN_RESET_S)
        self._strikes[name] += 1
        until = now + UNKNOWN_RESET_S if limit.resets_at is None else limit.resets_at
        self._until[name] = max(until, now + least)
        self._waited[name] += round(self._until[name] - now)
        self._why[name] = str(limit)

    def outage(self, name: str, error: StepError) -> None:
        """For a while, steps that have a choice take another agent."""
        self._down_until[name] = time.time() + OUTAGE_S
        self._why[name] = str(error)

    async def first_free(self, step: Step, names: Sequence[str]) -> str:
        """Waits for the earliest reset if none of them is free."""

        def free_at(name: str) -> float:
            # An outage is worth waiting out only in place of a usage limit.
            others = (each for each in names if each != name)
            counts = any(self.holds(each) or not self._is_down(each) for each in others)
            return max(self._until.get(name, 0), self._down_until.get(name, 0) if counts else 0)

        while not (free := [name for name in names if free_at(name) <= time.time()]):
            limited = min(filter(self.holds, names), key=self._until.__getitem__, default=None)
            if limited:
                await self._wait(step, limited, min(map(free_at, names)))
        return min(free, key=lambda name: self._is_down(name) and self._down_until[name])

    def _is_down(self, name: str) -> bool:
        return self._down_until.get(name, 0) > time.time()

    async def _wait(self, step: Step, name: str, end: float) -> None:
        run, most = self._run, self._run.plan.options.max_wait_s
        until = time.strftime("%Y-%m-%d %H:%M:%S %Z", time.localtime(self._until[name]))
        if most is not None and self._waited[name] > most:
            raise StepError(
                f"model usage exhausted ({name}) until {until}, which is past the run's "
                f"longest wait (in a terminal: --max-wait): {self._why[name]}",
                retry=False,
            )
        step.log(f"⏸ {step.title} waits until {until} — {self._why[name]}")
        with (
            run.waits.waiting(step.node.id, f"usage limit of {name}, until {until}"),
            run.unless_halted(),
        ):
            # Trio's clock stands still while a laptop sleeps; the limit's does not.
            while (left := end - time.time()) > 0:
                await trio.sleep(min(left, _CLOCK_CHECK_S))
