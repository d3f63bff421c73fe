"""How a plugin describes a layer round each attempt at a costly step."""

from __future__ import annotations

from collections.abc import Awaitable, Callable
from typing import Any, NamedTuple, TypeAlias

from threadle.graph.values import Value
from threadle.registry import Registry

Step: TypeAlias = Any
"""`threadle.Step`, which runs the wrappers and so lies above this module."""


class StepWrapper(NamedTuple):
    id: str
    wrap: Callable[[Step, Callable[[Step], Awaitable[Value | None]]], Awaitable[Value | None]]
    """Gets the step and the next layer inward. It may pass that the step or a `step.replace(…)`,
    and change the result; or it may answer in its place."""
    order: int = 50
    recheck: Callable[[Step, Value], Awaitable[None]] | None = None
    """Gets a finished step and its result before the job builds on that again: on a resume, and
    after a gate. It raises `StepError` if the result no longer holds, which fails the job."""


def step_wrappers(registry: Registry) -> list[StepWrapper]:
    """The outermost first."""
    return sorted(registry.all(StepWrapper).values(), key=lambda wrapper: wrapper.order)
