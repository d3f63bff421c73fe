"""`flow.map`: a function for each item, in threads."""

from __future__ import annotations

import contextlib
import contextvars
import threading
from collections import Counter
from collections.abc import Callable
from typing import Any, TypeVar

from threadle.sdk.flows.failures import blame, blamed, summary
from threadle.sdk.flows.functions import key_of
from threadle.sdk.flows.link import Stopped
from threadle.sdk.flows.scope import Scope, entered
from threadle.sdk.flows.values import as_json
from threadle.shortening import one_line

Item = TypeVar("Item")
T = TypeVar("T")

MAX_PARALLEL = 256
_LABEL_CHARS = 60
_MOST_LISTED = 10


def map_items(
    scope: Scope, function: Callable[[Item], T], items: list[Item], parallel: int, source: str
) -> list[T]:
    if type(parallel) is not int or not 1 <= parallel <= MAX_PARALLEL:
        raise ValueError(f"parallel must be from 1 to {MAX_PARALLEL}, not {parallel!r}")
    if not items:
        return []
    link, named = scope.link, _names(items)
    title = getattr(function, "__name__", "").strip("<>").replace("lambda", "") or "map"
    opened = {"op": "map", "scope": scope.number, "title": title, "source": source, "items": named}
    first = link.ask(opened)["first"]
    results: list[Any] = [None] * len(items)
    failures: dict[int, BaseException] = {}
    todo, lock = iter(range(len(items))), threading.Lock()

    def do(index: int) -> None:
        number = first + index
        link.tell({"op": "enter", "scope": number})
        side_by_side = number if parallel > 1 else scope.side_by_side
        try:
            with entered(Scope(link, number, side_by_side, key_of(scope.key, *named[index][:2]))):
                results[index] = function(items[index])
        except BaseException as error:
            failures[index] = error
        failure = failures.get(index)
        why = None if failure is None or isinstance(failure, Stopped) else summary(failure)
        link.tell({"op": "leave", "scope": number, "error": why, "ended": why or not failure})

    def work() -> None:
        with contextlib.suppress(Stopped):
            while True:
                with lock:
                    index = next(todo, None)
                if index is None:
                    return
                do(index)

    threads = [
        threading.Thread(target=contextvars.copy_context().run, args=(work,), daemon=True)
        for _ in range(min(parallel, len(items)))
    ]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    if link.is_closed or any(isinstance(each, Stopped) for each in failures.values()):
        raise Stopped
    if failures:
        raise _one_error(failures, [label for _, _, label in named])
    return results


def _names(items: list[Item]) -> list[tuple[str, int, str]]:
    """For each: a hash of its value, how many equal ones came before it, and its label."""
    seen, names = Counter[str](), []
    for index, item in enumerate(items):
        text = as_json(item, f"item {index + 1} of the map", sort_keys=True)
        key = key_of(text)
        shown = item if isinstance(item, str) else text.strip('"')
        label = one_line(shown[: _LABEL_CHARS * 4], _LABEL_CHARS) or f"item {index + 1}"
        names.append((key, seen[key], label))
        seen[key] += 1
    return names


def _one_error(failures: dict[int, BaseException], labels: list[str]) -> BaseException:
    """The first item's own exception, so that `except` works as it would round a loop."""
    first, *others = sorted(failures)
    error = failures[first]
    count = f"{len(failures)} of {len(labels)} items failed"
    error.add_note(f"{count}; this is the error of [{labels[first]}]")
    for index in others[:_MOST_LISTED]:
        error.add_note(f"[{labels[index]}] {one_line(summary(failures[index]), 200)}")
    return blame(error, *(step for index in others for step in blamed(failures[index])))
