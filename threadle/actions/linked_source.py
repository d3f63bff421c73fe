"""Points into the files that a graph has taken in."""

from __future__ import annotations

from typing import NamedTuple

from threadle.errors import Location
from threadle.graph.source import SourceMap


class TextFile(NamedTuple):
    name: str
    text: str

    def at(self, offset: int) -> Location:
        *above, start = self.text[:offset].split("\n")
        line = start + self.text[offset:].partition("\n")[0]
        return Location(self.name, len(above) + 1, len(start) + 1, line)


class LinkedSource:
    def __init__(self, own: SourceMap | None) -> None:
        self.own = own
        self.frames: dict[str, SourceMap] = {}
        """The source of each frame's sub-workflow."""
        self.texts: dict[tuple[str | None, str | None], TextFile] = {}
        """By node, and by the path of the key that has the file's text."""

    def locate(
        self, node: str | None, path: str | None, offset: int | None = None
    ) -> Location | None:
        if offset is not None and (file := self.texts.get((node, path))):
            return file.at(offset)
        frame, _, member = (node or "").partition("/")
        found = None
        if (inner := self.frames.get(frame)) and member:
            found = inner.locate(member, path, offset)
        elif inner and path and path.startswith(("flow.output", "flow.params")):
            found = inner.locate(None, path.removeprefix("flow."), offset)
        return found or (self.own.locate(node, path, offset) if self.own else None)
