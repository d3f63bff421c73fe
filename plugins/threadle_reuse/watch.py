"""Looks at the project's state as seldom as the steps of one run allow."""

from __future__ import annotations

import contextlib
import time
from pathlib import Path

import trio

from threadle import Step, ThreadleError
from threadle.sdk.services import ProjectStates

_FRESH_S = 0.5


class Watch:
    def __init__(self, step: Step, logs: list[Path]) -> None:
        self._states = step.app.registry.service(ProjectStates)
        self._directory = Path(step.options.directory)
        # A graph that lives in the project would otherwise spoil every result at each edit.
        self._without = [step.app.home, *step.run.graph_files, *logs]
        self._lock = trio.Lock()
        self._began = self._ended = self._changed = -_FRESH_S
        self._found: str | ThreadleError = ThreadleError("no plugin can tell the project's state")

    def may_have_changed(self) -> None:
        self._changed = time.monotonic()

    async def files(self) -> str | None:
        """A hash that a commit does not change. None if it cannot be had."""
        with contextlib.suppress(ThreadleError):
            if self._states:
                return await self._states.state_of(self._directory, self._without, files_only=True)
        return None

    async def state(self) -> str:
        """Steps that ask at the same time share one look. Raises `ThreadleError`."""
        since = self._changed
        async with self._lock:
            stale = self._began < since or time.monotonic() - self._ended > _FRESH_S
            if stale and self._states:
                began = time.monotonic()
                try:
                    self._found = await self._states.state_of(self._directory, self._without)
                except ThreadleError as error:
                    self._found = error
                self._began, self._ended = began, time.monotonic()
        if isinstance(self._found, ThreadleError):
            raise ThreadleError(str(self._found))
        return self._found
