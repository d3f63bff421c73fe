"""How a process that has written to the journal tells the servers that follow it.

Each server holds a FIFO open. A ring is only a hint, and may be lost: the news is in the journal.
"""

from __future__ import annotations

import contextlib
import errno
import os
from collections.abc import Callable
from pathlib import Path

import trio

from threadle.store.files import private_folder

_FOLDER = "cache/doorbells"


def ring_doorbells(home: Path) -> None:
    """Never waits, and never fails."""
    for wakeup in (home / _FOLDER).glob("*.fifo"):
        with contextlib.suppress(OSError):
            _ring(wakeup)


def _ring(wakeup: Path) -> None:
    try:
        button = os.open(wakeup, os.O_WRONLY | os.O_NONBLOCK)
    except OSError as error:
        if error.errno == errno.ENXIO:  # Its server was killed.
            wakeup.unlink()
        return
    try:
        os.write(button, b".")
    finally:
        os.close(button)


async def answer_doorbell(home: Path, rung: Callable[[], None]) -> None:
    """Calls `rung` after each ring, until it is cancelled. Raises `OSError` if there is no FIFO."""
    draft = private_folder(home / _FOLDER) / os.urandom(8).hex()
    wakeup = draft.with_suffix(".fifo")
    os.mkfifo(draft, 0o600)
    # Open for writing too, so that it never reads as ended.
    async with trio.lowlevel.FdStream(os.open(draft, os.O_RDWR)) as rings:
        draft.rename(wakeup)
        try:
            async for _ in rings:
                rung()
        finally:
            wakeup.unlink(missing_ok=True)
