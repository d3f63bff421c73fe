"""Follows folders for watchers."""

from __future__ import annotations

import contextlib
import threading
from collections.abc import Callable, Sequence
from pathlib import Path

import trio
from watchfiles import awatch

_LOOK_EVERY_S = 2
_QUIET_MS = 100
_LONGEST_MS = 500
_PROMPT_MS = 70


async def watch_folders(
    folders: Sequence[Path],
    changed: Callable[[set[Path]], None],
    *,
    recursive: bool = True,
    promptly: bool = False,
) -> None:
    """Report changed paths, in batches, until cancelled. A folder may come and go.

    `promptly` does not wait for a burst of changes to end.
    """
    stop = threading.Event()

    async def stop_when_cancelled() -> None:
        # The thread in which `awatch` waits cannot be cancelled.
        try:
            await trio.sleep_forever()
        finally:
            stop.set()

    def present() -> list[Path]:
        return [folder for folder in folders if folder.is_dir()]

    async def follow(there: list[Path]) -> None:
        batches = awatch(
            *there,
            watch_filter=None,
            recursive=recursive,
            step=_PROMPT_MS if promptly else _QUIET_MS,
            debounce=1 if promptly else _LONGEST_MS,
            stop_event=stop,  # type: ignore[arg-type]
            rust_timeout=_LOOK_EVERY_S * 1000,
            yield_on_timeout=True,
            ignore_permission_denied=True,
        )
        async with contextlib.aclosing(batches):
            async for batch in batches:
                if paths := {Path(path) for _, path in batch}:
                    changed(paths)
                if there != present() or not paths.isdisjoint(there):
                    return

    async with trio.open_nursery() as nursery:
        nursery.start_soon(stop_when_cancelled)
        while True:
            there = present()
            await (follow(there) if there else trio.sleep(_LOOK_EVERY_S))
            await trio.lowlevel.checkpoint()
            if came_or_went := set(there).symmetric_difference(present()):
                changed(came_or_went)
