"""Holds back a run's calls to a provider that has hit its usage limit."""

from __future__ import annotations

import time
from collections import Counter
from typing import TYPE_CHECKING

import trio

from threadle.errors import StepError, UsageLimit

if TYPE_CHECKING:
    from threadle.engine.run import Run
    from threadle.engine.step import Step

UNKNOWN_RESET_S = 15 * 60
_CLOCK_CHECK_S = 10


class Pauses:
    def __init__(self, run: Run) -> None:
        self._run = run
        self._until: dict[str, float] = {}
        self._why: dict[str, str] = {}
        self._strikes: Counter[str] = Counter()
        self._waited: Counter[str] = Counter()

    def holds(self, provider: str) -> bool:
        return self._until.get(provider, 0) > time.time()

    def lifted(self, provider: str) -> None:
        self._strikes[provider] = 0

    def hit(self, provider: str, limit: UsageLimit) -> None:
        now = time.time()
        if self.holds(provider):
            return
        # A limit that outlasts the time it gave must not turn into a tight loop.
        least = min(2 ** self._strikes[provider], UNKNOWN_RESET_S)
        self._strikes[provider] += 1
        until = now + UNKNOWN_RESET_S if limit.resets_at is None else limit.resets_at
        self._until[provider] = max(until, now + least)
        self._waited[provider] += round(self._until[provider] - now)
        self._why[provider] = str(limit)

    async def wait(self, step: Step, provider: str) -> None:
        if not self.holds(provider):
            return
        run, most = self._run, self._run.plan.options.max_wait_s
        until = time.strftime("%Y-%m-%d %H:%M:%S %Z", time.localtime(self._until[provider]))
        if most is not None and self._waited[provider] > most:
            raise StepError(
                f"model usage exhausted ({provider}) until {until}, which is past the run's "
                f"longest wait (in a terminal: --max-wait): {self._why[provider]}",
                retry=False,
            )
        step.log(f"⏸ {step.title} waits until {until} — {self._why[provider]}")
        with (
            run.waits.waiting(step.node.id, f"usage limit of {provider}, until {until}"),
            run.unless_halted(),
        ):
            # Trio's clock stands still while a laptop sleeps; the limit's does not.
            while self.holds(provider):
                await trio.sleep(max(0, min(self._until[provider] - time.time(), _CLOCK_CHECK_S)))
