"""Which workflow and which item of a `map` the present thread works for."""

from __future__ import annotations

import contextlib
import threading
from collections.abc import Iterator
from typing import NamedTuple

from threadle.errors import UsageError
from threadle.sdk.flows.link import Link

_THREAD = threading.local()


class Scope(NamedTuple):
    link: Link
    number: int = 0
    """What the engine knows it by. The workflow's own is 0."""
    side_by_side: int = 0
    """The number of the innermost item that has others beside it; 0 if there is none."""
    key: str = ""
    """The same in every run: from the values of the items that lead to it."""
    in_step: str | None = None
    """The name of the `flow.step` whose function is running."""


@contextlib.contextmanager
def entered(scope: Scope) -> Iterator[None]:
    outer, _THREAD.scope = getattr(_THREAD, "scope", None), scope
    if outer is None:
        scope.link.enter()
    try:
        yield
    finally:
        _THREAD.scope = outer
        if outer is None:
            scope.link.leave()


def current(link: Link) -> Scope:
    scope: Scope | None = getattr(_THREAD, "scope", None)
    if scope is None or scope.link is not link:
        raise UsageError(
            "`flow` was called from a thread that threadle did not start, where a resume could "
            "not tell its steps apart. Use `flow.map(function, items)` to work side by side."
        )
    if scope.in_step is not None:
        raise UsageError(
            f'`flow` was called inside flow.step("{scope.in_step}"), whose function a resume does '
            "not run again. Call that function directly, or move the call out of it."
        )
    return scope
