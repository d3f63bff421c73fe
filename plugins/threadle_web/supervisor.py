"""Keeps the plugins' watchers alive."""

from __future__ import annotations

import logging
from typing import Any

import trio

from threadle import App, Watcher
from threadle_web.events import Events

_FIRST_DELAY_S = 0.5
_LONGEST_DELAY_S = 60
_log = logging.getLogger("threadle")


class Supervisor:
    def __init__(self, app: App, events: Events) -> None:
        self.states: list[dict[str, Any]] = []
        self._app = app
        self._events = events

    async def run(self) -> None:
        async with trio.open_nursery() as nursery:
            for watcher in self._app.registry.all(Watcher).values():
                nursery.start_soon(self._keep, watcher)

    async def _keep(self, watcher: Watcher) -> None:
        """One that returns has finished its work. One that raises is started again."""
        state: dict[str, Any] = {"id": watcher.id, "crashes": 0, "error": None}
        self.states.append(state)
        delay = _FIRST_DELAY_S
        while True:
            state["status"], began = "running", trio.current_time()
            try:
                await watcher.watch(self._app.fresh(), self._events.publish)
            except (Exception, SystemExit) as error:
                why = _cause(error)
            else:
                state["status"] = "ended"
                return
            if trio.current_time() - began > _LONGEST_DELAY_S:
                delay = _FIRST_DELAY_S
            state.update(status="restarting", crashes=state["crashes"] + 1, error=why)
            _log.warning('watcher "%s" crashed, and restarts in %g s: %s', watcher.id, delay, why)
            self._events.publish("watcher.crashed", {"watcher": watcher.id, "error": why})
            await trio.sleep(delay)
            delay = min(delay * 2, _LONGEST_DELAY_S)


def _cause(error: BaseException) -> str:
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    return f"{type(error).__name__}: {error}"
