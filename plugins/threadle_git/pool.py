"""Decides which worktree a step gets: its chain's own if it can, and never one that is in use."""

from __future__ import annotations

import contextlib
import itertools
from collections.abc import AsyncIterator, Iterable, Mapping

import trio

from threadle_git.changes import Changes
from threadle_git.ledger import Work


class Slot:
    """The number of a worktree, and what is known of its files."""

    def __init__(self, number: int) -> None:
        self.number = number
        self.holds: set[Changes] = set()
        """States with one tree, for each of which its ignored files are right too."""
        self.is_dirty = False
        """The worktree's files may have strayed from that tree."""
        self.has_products = False
        """A command has built ignored files in it, which a resume may need."""
        self.in_use = False
        self.reserved_for: str | None = None
        """The fingerprint of a step whose work in it has not been collected."""


class Pool:
    def __init__(
        self, most_in_use: int, earlier: Iterable[Work], built: Mapping[int, set[Changes]]
    ) -> None:
        self._turns = trio.Semaphore(most_in_use)
        self._most_on_disk = 2 * most_in_use
        self._freed = trio.Event()
        self._slots: dict[int, Slot] = {}
        """The worktrees on disk; the one that has been idle longest comes first."""
        self._last_held: dict[Changes, int] = {}
        for work in earlier:
            if work.worktree is not None:
                self._last_held[work.result] = work.worktree
                if work.status == "working":
                    self._slot(work.worktree).reserved_for = work.fingerprint
        for number, states in built.items():
            slot = self._slot(number)
            slot.holds, slot.has_products, slot.is_dirty = states, True, True
        first_free = max([0, *self._last_held.values(), *built]) + 1
        self._numbers = itertools.count(first_free)

    @contextlib.asynccontextmanager
    async def taking(self, state: Changes, fingerprint: str, insist: bool) -> AsyncIterator[Slot]:
        """`insist` on the folder that last held `state`: an agent's session is tied to it."""
        async with self._turns:
            while (slot := self._choose(state, fingerprint, insist)) is None:
                await self._freed.wait()
            slot.in_use = True
            try:
                yield slot
            finally:
                slot.in_use = False
                self._last_held |= dict.fromkeys(slot.holds, slot.number)
                self._slots[slot.number] = self._slots.pop(slot.number)
                self._freed.set()
                self._freed = trio.Event()

    def _choose(self, state: Changes, fingerprint: str, insist: bool) -> Slot | None:
        slots = self._slots.values()
        if own := next((slot for slot in slots if slot.reserved_for == fingerprint), None):
            return own
        idle = [slot for slot in slots if not (slot.in_use or slot.reserved_for)]
        if holder := next((slot for slot in reversed(idle) if state in slot.holds), None):
            return holder
        has_room = len(self._slots) < self._most_on_disk
        last = self._last_held.get(state)
        if last and (insist or (has_room and last not in self._slots)):
            if (slot := self._slot(last)).in_use:
                return None
            if not slot.reserved_for:
                return slot
        return idle[0] if idle and not has_room else self._slot(next(self._numbers))

    def _slot(self, number: int) -> Slot:
        return self._slots.setdefault(number, Slot(number))
