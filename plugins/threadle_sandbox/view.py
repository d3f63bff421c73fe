"""What a sandbox sees of the file system: nothing but what is added here."""

from __future__ import annotations

import os
from collections.abc import Iterator
from pathlib import Path
from typing import Literal, NamedTuple

from threadle import StepError

Kind = Literal["readable", "writable", "private", "hidden", "link"]
_MOST_LINKS = 40


class _Mount(NamedTuple):
    kind: Kind
    source: str = ""


class View:
    """Of two paths, the deeper decides; of two equal ones, the later. Paths stay as they are."""

    def __init__(self, start: View | None = None) -> None:
        self._mounts: dict[Path, _Mount] = dict(start._mounts) if start else {}

    def readable(self, path: Path) -> None:
        if os.path.exists(path):  # noqa: PTH110 (never raises)
            self._add(path, _Mount("readable", os.path.realpath(path)))

    def writable(self, path: Path, source: Path | None = None) -> None:
        self._add(path, _Mount("writable", os.path.realpath(source or path)))

    def private(self, path: Path) -> None:
        """An empty folder that may be written to, and is gone when the program ends."""
        self._add(path, _Mount("private"))

    def hidden(self, path: Path) -> None:
        """Empty, and read-only so that a write to it cannot seem to succeed."""
        if os.path.exists(path):  # noqa: PTH110 (never raises)
            self._add(path, _Mount("hidden"))

    def shows(self, path: Path) -> Literal["readable", "writable"] | None:
        """What a program inside may do with the real file at this path."""
        kind = self._kind_at(path)
        return kind if kind == "readable" or kind == "writable" else None

    def is_private(self, path: Path) -> bool:
        return self._kind_at(path) == "private"

    def mounts(self) -> Iterator[tuple[Path, Kind, str]]:
        """Each path that makes a difference, with its kind and source; a folder before its own."""
        for path, (kind, source) in sorted(self._mounts.items()):
            above = self._above(path).kind
            if above == "writable":
                # A mount would follow a link that an earlier program has put in the way.
                if kind in ("hidden", "private"):
                    raise StepError(
                        f"its sandbox cannot hide {path}, which is in a folder that it may write "
                        "to. Narrow the setting sandboxWritable.",
                        retry=False,
                    )
            elif above != "readable" or (kind not in ("readable", "link") and path.exists()):
                yield path, kind, source

    def _kind_at(self, path: Path) -> Kind:
        path = Path(os.path.realpath(path))
        return (self._mounts.get(path) or self._above(path)).kind

    def _above(self, path: Path) -> _Mount:
        return next(filter(None, map(self._mounts.get, path.parents)), _Mount("hidden"))

    def _add(self, path: Path, mount: _Mount) -> None:
        """The mount is at the real path, and each link on the way there is made again."""
        real, todo, links = Path("/"), list(path.absolute().parts[:0:-1]), 0
        while todo:
            real = real.parent if (name := todo.pop()) == ".." else real / name
            if os.path.islink(real) and (links := links + 1) < _MOST_LINKS:  # noqa: PTH114
                target = real.readlink()
                self._mounts[real] = _Mount("link", str(target))
                real, todo = real.parent, todo + list(target.parts[::-1])
        self._mounts[real] = mount
