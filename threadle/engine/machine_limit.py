"""The limit on agent calls over all jobs and processes that share a config dir.

A slot is a file lock, so a crash frees it.
"""

from __future__ import annotations

import contextlib
from collections.abc import AsyncIterator
from pathlib import Path

import trio

from threadle.engine.request import Request
from threadle.engine.wakeup import Wakeup
from threadle.process.spawning import started_by_a_job
from threadle.store.files import locked

_LOOK_EVERY_S = 0.1
# The calls of one event loop queue up, so that only the first has to look for a slot.
_queue = trio.lowlevel.RunVar[tuple[trio.Lock, Wakeup]]("machine limit")


@contextlib.asynccontextmanager
async def machine_slot(step: Request, limit: int) -> AsyncIterator[None]:
    # A run inside an agent's call would wait for ever for the slot that its parent holds.
    is_awaited = step.run.meter.shared.parent_id and not step.run.job.data.get("detached")
    if step.is_rehearsal or is_awaited or started_by_a_job():
        yield
        return
    turn, freed = _queue.get((trio.Lock(), Wakeup(_LOOK_EVERY_S)))
    _queue.set((turn, freed))
    folder = step.app.home / "slots"
    with contextlib.ExitStack() as held:
        held.callback(freed.ring)
        if turn.locked() or not _take(held, folder, limit):
            step.log(f"… {step.title} waits: {limit} agent calls are under way (maxAgentCalls)")
            with step.run.unless_halted():
                async with turn:
                    while not _take(held, folder, limit):
                        await freed.wait()
            step.run.raise_if_halted()
        yield


def _take(held: contextlib.ExitStack, folder: Path, limit: int) -> bool:
    for number in range(limit):
        with contextlib.ExitStack() as attempt:
            if attempt.enter_context(locked(folder / str(number), wait=False)):
                held.push(attempt.pop_all())
                return True
    return False
