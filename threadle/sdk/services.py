"""What one built-in plugin offers others. Ask with `app.registry.service(protocol)`."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol

if TYPE_CHECKING:
    from threadle.cli.command import Command
    from threadle.engine.setup import Setup
    from threadle.graph.node_type import McpServer


class ProjectStates(Protocol):
    async def state_of(
        self, directory: Path, without: Collection[Path], files_only: bool = False
    ) -> str:
        """A hash that changes whenever the project's files do, leaving out the paths `without`.

        A commit or a `git add` changes it too, unless `files_only` is set, which is slower.
        Raises `ThreadleError`, saying why, if it cannot be had.
        """


class Backups(Protocol):
    """Serves `threadle export` and `import`. Both methods tell the user what they leave out."""

    def make(self, command: Command, *, with_secrets: bool) -> dict[str, Any]: ...

    def restore(self, command: Command, backup: dict[str, Any], also: list[str]) -> None:
        """`also` names the categories that come back only on request."""


class Canvas(Protocol):
    def locate(self) -> str:
        """Where its built files are. If there are none, raises a `ThreadleError` with the fix."""


class McpServers(Protocol):
    def declare(self, setup: Setup, name: str, tools: Sequence[str]) -> McpServer:
        """The server for a node's agent, with these tools or else all. Raises `Refused`."""
