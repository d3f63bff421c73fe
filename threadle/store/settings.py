"""`settings.json`."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from threadle.errors import Refused
from threadle.store.files import locked, read_stored, write_stored
from threadle.structuring import structure

T = TypeVar("T")
VERSION = 1


class SettingsSection(NamedTuple):
    id: str
    config: type
    """An attrs class whose fields all have defaults."""
    secret: tuple[str, ...] = ()
    """The keys that go into a backup only with `--with-secrets`."""
    granting: tuple[str, ...] = ()
    """The keys that give trust or start programs. A restore shows them, and does not set them."""


class Settings:
    def __init__(self, path: Path) -> None:
        self.path = path

    @cached_property
    def values(self) -> dict[str, Any]:
        return read_stored(self.path, VERSION)

    @contextlib.contextmanager
    def editing(self) -> Iterator[dict[str, Any]]:
        """Yields the file's values as they are now, and writes them back. One process at a time."""
        with locked(self.path.parent):
            values = Settings(self.path).values
            yield values
            write_stored(self.path, values, VERSION)
        self.values = values

    def section(self, cls: type[T]) -> T:
        values = self.values
        try:
            return structure(values, cls)
        except Refused as refusal:
            raise Refused(*(f"{self.path}: {problem}" for problem in refusal.problems)) from None
