"""The service by which a project's files are copied to another machine, and changes come back.

Methods raise `ThreadleError`, saying why.
"""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, Protocol

if TYPE_CHECKING:
    from threadle.app import App
    from threadle.errors import StepError


class Snapshot(NamedTuple):
    """A repository at one moment, without what it ignores."""

    name: str
    """The name of its folder."""
    within: str
    """The path from there to the step's directory."""
    head: str | None
    staged: str
    files: str
    """These three are ids: of the last commit, the index and the files."""
    excludes: bytes
    """The user's patterns for what to ignore, beyond those among the files."""


class Origin(Protocol):
    """The user's side."""

    async def snapshot(self, directory: Path) -> Snapshot: ...

    async def pack(
        self, directory: Path, snapshot: Snapshot, sent: set[str]
    ) -> tuple[bytes, set[str]]:
        """What a mirror needs for the snapshot beyond the ids in `sent`, and the ids in that."""

    async def apply(self, directory: Path, files: str, patch: bytes) -> None:
        """Merge a patch against a snapshot's `files` into the directory, all or nothing."""


class Mirror(Protocol):
    """The other side, with numbered checkouts. Each serves one task at a time."""

    async def receive(self, snapshot: Snapshot, pack: bytes) -> None: ...

    async def check_out(self, number: int, snapshot: Snapshot, *, keep_ignored: bool) -> Path:
        """Returns the step's directory."""

    async def changes(self, number: int) -> tuple[bytes, str, StepError | None]:
        """A patch against what was checked out, and the id of the files, which it now holds.

        With an error if there are further changes, which no patch can carry.
        """


class Mirrors(Protocol):
    def check(self, directory: Path) -> None:
        """Raises if the directory cannot be mirrored. Starts nothing."""

    def origin(self, app: App) -> Origin: ...

    def mirror(self, folder: Path) -> Mirror: ...

    def remove(self, folder: Path) -> None:
        """A folder with a mirror in it, whatever steps have left there. Blocks."""
