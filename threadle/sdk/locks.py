"""Waits for a folder's lock without holding up other tasks."""

from __future__ import annotations

import contextlib
from collections.abc import AsyncIterator
from pathlib import Path

import trio

from threadle.store.files import locked

_POLL_S = 0.01


@contextlib.asynccontextmanager
async def lock_of(folder: Path) -> AsyncIterator[None]:
    """Against every other task and threadle process. It leaves no file behind."""
    while True:
        with locked(folder, wait=False) as held:
            if held:
                yield
                return
        await trio.sleep(_POLL_S)
