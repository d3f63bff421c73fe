"""Environment variables that pass from a job to the runs that are started inside it."""

from __future__ import annotations

import contextlib
import functools
import os
import sys
from collections.abc import Iterator, Mapping
from contextvars import ContextVar
from pathlib import Path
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
    """The variable's value in this task, else in this process, else in the nearest ancestor that
    has it.

    Programs in between may drop it: Codex starts its MCP servers with few of its own variables.
    """
    value = PASSED_ON.get().get(name, os.environ.get(name))
    return _of_ancestors().get(name) if value is None and from_ancestors else value


@functools.cache
def _of_ancestors() -> dict[str, str]:
    found: dict[str, str] = {}
    for variables in _read_from_proc() if sys.platform == "linux" else _read_by_psutil():
        found = variables | found
    return found


def _read_from_proc() -> Iterator[dict[str, str]]:
    """Every run with a costly step asks, and psutil takes 8 ms to load."""
    pid = os.getppid()
    with contextlib.suppress(OSError):
        while pid:
            with contextlib.suppress(OSError):
                entries = os.fsdecode(Path(f"/proc/{pid}/environ").read_bytes()).split("\0")
                yield dict(entry.split("=", 1) for entry in entries if "=" in entry)
            pid = int(Path(f"/proc/{pid}/stat").read_bytes().rpartition(b")")[2].split()[1])


def _read_by_psutil() -> Iterator[dict[str, str]]:
    import psutil

    with contextlib.suppress(psutil.Error, OSError):
        for parent in psutil.Process().parents():
            with contextlib.suppress(psutil.Error, OSError):
                yield parent.environ()
