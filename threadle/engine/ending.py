"""How a run ends before its last node has."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterator
from typing import NamedTuple

import trio

from threadle.store.events import JobStatus


class Halted(Exception):
    """The run is ending, so this step does not go on."""


class Ending(NamedTuple):
    status: JobStatus
    error: str | None


class Halting:
    """The part of a `Run` that says whether work may go on."""

    def __init__(self, stop_nested: Callable[[], None]) -> None:
        self.scope = trio.CancelScope()
        """The cancel scope round all of the run's work."""
        self.ending: Ending | None = None
        self._stop_nested = stop_nested
        self._interruptible: set[trio.CancelScope] = set()

    @property
    def stopping(self) -> bool:
        return self.scope.cancel_called

    def halt(self, error: str, *, at_once: bool = False, status: JobStatus = "failed") -> None:
        """Start nothing new. Costly calls under way are left to finish, unless `at_once`."""
        self.ending = self.ending or Ending(status, error)
        if at_once and not self.stopping and status != "interrupted":
            self._stop_nested()
        for scope in [*self._interruptible, *([self.scope] if at_once else [])]:
            scope.cancel()

    def raise_if_halted(self) -> None:
        if self.ending:
            raise Halted

    @contextlib.contextmanager
    def unless_halted(self) -> Iterator[None]:
        """Wrap this round waiting that nobody has paid for: it gives way once the run is ending."""
        self.raise_if_halted()
        with trio.CancelScope() as scope:
            self._interruptible.add(scope)
            try:
                yield
            finally:
                self._interruptible.discard(scope)
        if scope.cancelled_caught:
            raise Halted
