"""Points from a graph to the text that it was read from."""

from __future__ import annotations

from pathlib import Path
from typing import Any, NamedTuple, Protocol

from threadle.errors import Location


class SourceMap(Protocol):
    def locate(
        self, node: str | None, path: str | None, offset: int | None = None
    ) -> Location | None:
        """Where the facts of a `Problem` are written, or the nearest thing round them."""


class WorkflowFile(NamedTuple):
    path: Path
    content: bytes
    entry: str | None = None
    """The NAME of a target `FILE:NAME`."""


class Loaded(NamedTuple):
    document: dict[str, Any]
    """The graph, as its JSON file would have it."""
    source: SourceMap | None = None
    problems: tuple[str, ...] = ()
    """With any, the file is refused, and `document` serves only to find further ones."""
