"""Environment variables that pass from a job to the runs that are started inside it."""

from __future__ import annotations

import contextlib
import functools
import os
from collections.abc import Iterator, Mapping
from contextvars import ContextVar
from types import MappingProxyType

PASSED_ON: ContextVar[Mapping[str, str]] = ContextVar("passed_on", default=MappingProxyType({}))


@contextlib.contextmanager
def passing_on(variables: Mapping[str, str]) -> Iterator[None]:
    """Give these to every child that this task, or a run inside it, starts."""
    before = PASSED_ON.set({**PASSED_ON.get(), **variables})
    try:
        yield
    finally:
        PASSED_ON.reset(before)


def inherited_variable(name: str, *, from_ancestors: bool = True) -> str | None:
    """Its value in this task, else in this process, else in the nearest ancestor that has it.

    Programs in between may drop it: Codex starts its MCP servers with few of its own variables.
    """
    value = PASSED_ON.get().get(name, os.environ.get(name))
    return _of_ancestors().get(name) if value is None and from_ancestors else value


@functools.cache
def _of_ancestors() -> dict[str, str]:
    import psutil

    found: dict[str, str] = {}
    with contextlib.suppress(psutil.Error, OSError):
        for parent in psutil.Process().parents():
            with contextlib.suppress(psutil.Error, OSError):
                found = parent.environ() | found
    return found
