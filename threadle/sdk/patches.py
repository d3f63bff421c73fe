"""The service by which a step's changes to files can be saved, and made again."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Protocol

if TYPE_CHECKING:
    from threadle.app import App


class Patches(Protocol):
    async def of_steps(self, app: App, job_id: str) -> dict[str, bytes]:
        """By `Step.place`: what each step that worked apart from the project changed."""

    async def apply(self, app: App, directory: Path, patch: bytes) -> None:
        """Make those changes where a step now works. Raises `ThreadleError`, saying why."""
