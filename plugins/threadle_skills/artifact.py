"""One skill or rules file that was found, and how it is read."""

from __future__ import annotations

import os
from collections.abc import Iterator
from pathlib import Path
from typing import Literal, NamedTuple

from threadle import Refused

Kind = Literal["skill", "rules"]
Scope = Literal["project", "global"]
Origin = Literal["project", "custom", "imported", "global"]

MOST_CHARS = 512_000
_MOST_BYTES = 4 * (MOST_CHARS + 1)
_REMADE = ("node_modules", "__pycache__")


class Artifact(NamedTuple):
    kind: Kind
    name: str
    path: Path
    scope: Scope
    origin: Origin
    source: str
    """The file's place in words that hold on any machine, since exported graphs carry them."""
    barred: str | None = None
    """Why it may not be opened."""

    @property
    def real_path(self) -> str:
        return os.path.realpath(self.path)

    def content(self) -> bytes:
        if self.barred:
            raise Refused(self.barred)
        return read_capped(self.path)

    def text(self) -> str:
        return text_of(self.content(), self.path)


def read_capped(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            content = file.read(_MOST_BYTES + 1)
    except OSError as error:
        raise Refused(f"{path} cannot be read: {error.strerror}") from None
    if len(content) > _MOST_BYTES:
        raise _too_long(path)
    return content


def text_of(content: bytes, place: object) -> str:
    """The file's text, without a BOM, and with plain line ends."""
    try:
        text = content.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        raise Refused(f"{place}, line {line}: this is not UTF-8. Save it as UTF-8.") from None
    if "\0" in text:
        raise Refused(f"{place} has NUL bytes, as UTF-16 does. Save it as UTF-8.")
    text = text.replace("\r\n", "\n").replace("\r", "\n")
    if len(text) > MOST_CHARS:
        raise _too_long(place)
    return text


def supporting_files(skill_file: Path) -> Iterator[Path]:
    """A skill's scripts and references: no links, hidden files or installed packages."""
    for parent, folders, names in os.walk(skill_file.parent):
        folders[:] = sorted(n for n in folders if not n.startswith(".") and n not in _REMADE)
        for path in (Path(parent, name) for name in sorted(names) if not name.startswith(".")):
            if path != skill_file and not path.is_symlink() and path.is_file():
                yield path


def _too_long(place: object) -> Refused:
    return Refused(
        f"{place} has more than {MOST_CHARS:,} characters. Move the details to files that it names."
    )
