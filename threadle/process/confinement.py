"""Lets a sandbox rewrite every program that a task starts, whichever plugin starts it."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterator
from contextvars import ContextVar

from threadle.process.program import Program

Confine = Callable[[Program], Program]

_CONFINE: ContextVar[Confine | None] = ContextVar("confine", default=None)


@contextlib.contextmanager
def confining(confine: Confine | None) -> Iterator[None]:
    """Confine the programs that start inside. With None, programs start as they are, even within
    another such block."""
    before = _CONFINE.set(confine)
    try:
        yield
    finally:
        _CONFINE.reset(before)


def is_confined() -> bool:
    return _CONFINE.get() is not None


def as_confined(program: Program) -> Program:
    """What has to be started for this program."""
    confine = _CONFINE.get()
    return confine(program) if confine else program
