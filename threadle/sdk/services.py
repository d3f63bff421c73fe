"""What one built-in plugin offers others. Ask with `app.registry.service(protocol)`."""

from __future__ import annotations

from collections.abc import Collection
from pathlib import Path
from typing import Protocol


class ProjectStates(Protocol):
    async def state_of(self, directory: Path, without: Collection[Path]) -> str:
        """A hash that changes whenever the project's files do, leaving out the paths `without`.

        Raises `ThreadleError`, saying why, if it cannot be had.
        """


class Canvas(Protocol):
    def locate(self) -> str:
        """Where its built files are. If there are none, raises a `ThreadleError` with the fix."""
