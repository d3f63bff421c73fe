"""Writes from a thread, so that a reader who is not reading cannot hold up a run's limits."""

from __future__ import annotations

import contextlib
import queue
import threading
from collections.abc import Callable, Iterator

from threadle.cli.output import Output

_MOST_WAITING = 50_000
_GAP = "· the reader fell behind, so lines are left out here; `threadle logs` has them all\n"


@contextlib.contextmanager
def spooled(*outputs: Output) -> Iterator[None]:
    """One queue for all keeps their order. Leaving waits until it is written."""
    waiting: queue.SimpleQueue[tuple[Output, str] | None] = queue.SimpleQueue()
    in_gap = False

    def put(output: Output, text: str) -> None:
        nonlocal in_gap
        was_in_gap, in_gap = in_gap, waiting.qsize() >= _MOST_WAITING // (2 if in_gap else 1)
        if not (in_gap and was_in_gap):
            waiting.put((output, _GAP if in_gap else text))

    thread = threading.Thread(target=_write_all, args=(waiting.get,), name="spool")
    thread.start()
    for output in outputs:
        output.spool = put
    try:
        yield
    finally:
        for output in outputs:
            output.spool = None
        waiting.put(None)
        thread.join()


def _write_all(take: Callable[[], tuple[Output, str] | None]) -> None:
    while entry := take():
        # The journal has every line too, so a full disk under the log need not end the run.
        with contextlib.suppress(OSError):
            entry[0].write_now(entry[1])
