"""Runs tasks for the length of a block."""

from __future__ import annotations

import contextlib
from collections.abc import AsyncIterator, Awaitable, Callable

import trio


@contextlib.asynccontextmanager
async def alongside(*tasks: Callable[[], Awaitable[None]]) -> AsyncIterator[None]:
    """The first error is raised as it is, since callers act on its type."""
    try:
        async with trio.open_nursery() as nursery:
            for task in tasks:
                nursery.start_soon(task)
            yield
            nursery.cancel_scope.cancel()
    except BaseExceptionGroup as group:
        first = min(group.exceptions, key=lambda error: isinstance(error, trio.Cancelled))
        raise first from first.__cause__
