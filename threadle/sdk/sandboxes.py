"""What the plugin that makes worktrees asks of the plugin that confines them."""

from __future__ import annotations

from collections.abc import Awaitable, Callable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, Protocol

from threadle.errors import Refused

if TYPE_CHECKING:
    from threadle.app import App
    from threadle.engine.step import Step
    from threadle.graph.values import Value

OPTION = "sandbox"
"""The run option that makes every worktree a sandbox."""


class Area(NamedTuple):
    """The files of one sandbox. None of these paths may lie within a writable one."""

    writable: Mapping[Path, Path]
    """By its path inside, the folder that is there."""
    readable: Sequence[Path]
    hidden: Sequence[Path]
    """Such as the user's checkout. What else is named here shows through."""
    cache: Path
    """A folder that lasts as long as the worktree."""


class Sandboxes(Protocol):
    def probe(self, app: App) -> str:
        """See a sandbox refuse a write, a read and a connection, and say what confined it.

        Raises `Refused` with the fix.
        """

    async def run(
        self, step: Step, area: Area, work: Callable[[], Awaitable[Value | None]]
    ) -> Value | None:
        """Confine every program that `work` starts, and report what was refused."""


def why_no_sandbox(app: App) -> str | None:
    """None if the probe passes on this machine. It blocks while a short program runs."""
    if not (sandboxes := app.registry.service(Sandboxes)):
        return f"no plugin offers a sandbox.{app.registry.disabled_hint}"
    try:
        sandboxes.probe(app)
    except Refused as refusal:
        return " ".join(refusal.problems)
    return None
