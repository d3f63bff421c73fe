"""How a plugin describes a layer round each attempt at a costly step."""

from __future__ import annotations

from collections.abc import Awaitable, Callable
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from threadle.engine.step import Step
    from threadle.graph.values import Value
    from threadle.registry import Registry


class StepWrapper(NamedTuple):
    id: str
    wrap: Callable[[Step, Callable[[Step], Awaitable[Value | None]]], Awaitable[Value | None]]
    """Gets the step and the next layer inward, which it may call, or answer in place of."""
    order: int = 50
    recheck: Callable[[Step, Value], Awaitable[None]] | None = None
    """Gets a finished step and its result before the job builds on that again: on a resume, and
    after a gate. It raises `StepError` if the result no longer holds, which fails the job."""


def step_wrappers(registry: Registry) -> list[StepWrapper]:
    """The outermost first."""
    return sorted(registry.all(StepWrapper).values(), key=lambda wrapper: wrapper.order)
