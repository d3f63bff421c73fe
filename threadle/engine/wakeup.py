"""Wakes all who wait for news, as often as there is some."""

from __future__ import annotations

import math

import trio


class Wakeup:
    def __init__(self, look_every_s: float = math.inf) -> None:
        """Make a wakeup. With `look_every_s`, a wait ends after that long: for news at which nobody
        rings."""
        self._look_every_s = look_every_s
        self._rung = trio.Event()

    def ring(self) -> None:
        self._rung.set()
        self._rung = trio.Event()

    async def wait(self, at_most_s: float = math.inf) -> None:
        with trio.move_on_after(max(0, min(at_most_s, self._look_every_s))):
            await self._rung.wait()
