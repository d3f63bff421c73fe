"""Work that is of no use once the workflow's code has ended, such as waiting at a gate."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator

import trio

from threadle.engine.ending import Halted


class Unpaid:
    def __init__(self) -> None:
        self._scopes: set[trio.CancelScope] = set()
        self._has_ended = False

    @contextlib.contextmanager
    def work(self) -> Iterator[None]:
        """Raises `Halted` if the work is cancelled."""
        if self._has_ended:
            raise Halted
        with trio.CancelScope() as scope:
            self._scopes.add(scope)
            try:
                yield
            finally:
                self._scopes.discard(scope)
        if scope.cancelled_caught:
            raise Halted

    def cancel(self) -> None:
        self._has_ended = True
        for scope in self._scopes:
            scope.cancel()
