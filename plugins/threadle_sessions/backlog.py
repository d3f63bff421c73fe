"""Works through many sources: in batches, in worker processes if that pays, with progress."""

from __future__ import annotations

import contextlib
import itertools
import os
import signal
import threading
import time
from collections import deque
from collections.abc import Callable, Generator, Iterator, Sequence
from pathlib import Path
from typing import Literal, NamedTuple, TypeVar

from threadle import SessionReader, Source, ThreadleError, locked
from threadle.agents.stored import Bookmark

T = TypeVar("T")
Progress = Callable[[str, float | None], None]
"""Gets what is going on and, if that is known, the share of it that is done."""
Outcome = Literal["done", "busy", "too much"]
"""Of an update that was to be made only if quick. `busy`: another is at it."""

_SMALL_BYTES = 32_000_000
"""Up to here, starting another process takes longer than it saves."""
_BATCH_BYTES = 16_000_000
_MOST_WORKERS = 6
_BATCHES_AHEAD = 32
_SILENT_TRIES = 50


class Task(NamedTuple):
    provider: str
    reader: SessionReader
    source: Source
    bookmark: Bookmark
    bytes: int

    @classmethod
    def of(
        cls, provider: str, reader: SessionReader, source: Source, bookmark: Bookmark, read: int
    ) -> Task:
        """`read` is the size that the source had at the bookmark."""
        left = source.size - read if bookmark is not None and read <= source.size else source.size
        # Even an empty source takes time to open.
        return cls(provider, reader, source, bookmark, left + 50_000)


def quietly(what: str, share: float | None) -> None:
    pass


def is_small(tasks: Sequence[Task]) -> bool:
    return sum(task.bytes for task in tasks) <= _SMALL_BYTES


def why(error: Exception) -> str:
    expected = isinstance(error, ThreadleError | OSError)
    return str(error) if expected else f"{type(error).__name__}: {error}"


@contextlib.contextmanager
def turn(folder: Path, progress: Progress, wait: bool) -> Iterator[bool]:
    """One process at a time works on a backlog. Yields False only if told not to wait."""
    for _ in range(_SILENT_TRIES):
        with locked(folder, wait=False) as held:
            if held or not wait:
                yield held
                return
        time.sleep(0.01)
    progress("waiting for another threadle, which is reading sessions", None)
    with locked(folder):
        yield True


def work_through(
    tasks: Sequence[Task],
    read: Callable[[Task], T],
    store: Callable[[list[tuple[Task, T]]], None],
    progress: Callable[[float], None],
    meanwhile: Callable[[], None] = lambda: None,
) -> list[str]:
    """Returns why any could not be read. `meanwhile` is called if there is time to spare."""
    batches = list(_batches(tasks))
    workers = min(os.cpu_count() or 1, _MOST_WORKERS)
    # A fork is safe only without threads, and a spawned worker would run the user's script again.
    if is_small(tasks) or workers == 1 or threading.active_count() > 1:
        outcomes = (_read_all(read, batch) for batch in batches)
    else:
        outcomes = _in_workers(read, batches, workers, meanwhile)
    problems: list[str] = []
    done, total = 0, sum(task.bytes for task in tasks)
    with contextlib.closing(outcomes):
        for batch, (results, failures) in zip(batches, outcomes, strict=True):
            store([(batch[place], result) for place, result in results.items()])
            problems += failures
            done += sum(task.bytes for task in batch)
            progress(done / total)
    return problems


def _batches(tasks: Sequence[Task]) -> Iterator[list[Task]]:
    batch, size = [], 0
    for task in tasks:
        batch.append(task)
        if (size := size + task.bytes) >= _BATCH_BYTES:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


def _read_all(read: Callable[[Task], T], batch: list[Task]) -> tuple[dict[int, T], list[str]]:
    results, problems = {}, []
    for place, task in enumerate(batch):
        try:
            results[place] = read(task)
        except Exception as error:
            problems.append(f"{task.provider}:{task.source.session} was not read: {why(error)}")
    return results, problems


def _in_workers(
    read: Callable[[Task], T],
    batches: list[list[Task]],
    workers: int,
    meanwhile: Callable[[], None],
) -> Generator[tuple[dict[int, T], list[str]]]:
    import multiprocessing
    from concurrent.futures import BrokenExecutor, ProcessPoolExecutor

    pool = ProcessPoolExecutor(workers, multiprocessing.get_context("fork"), _begin_worker)
    try:
        submitted = (pool.submit(_read_all, read, batch) for batch in batches)
        # Ctrl-C is for the parent alone: the workers are forked here, and keep this mask.
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
        try:
            ahead = deque(itertools.islice(submitted, _BATCHES_AHEAD))
        finally:
            signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGINT])
        meanwhile()
        while ahead:
            ahead.extend(itertools.islice(submitted, 1))
            yield ahead.popleft().result()
    except BrokenExecutor:
        raise ThreadleError(
            "a process that was reading sessions was killed. Run this again to go on."
        ) from None
    finally:
        pool.shutdown(cancel_futures=True)


def _begin_worker() -> None:
    import multiprocessing

    def end_with_parent() -> None:
        # It holds the parent's lock too, which must not outlive a killed parent.
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    threading.Thread(target=end_with_parent, daemon=True).start()
