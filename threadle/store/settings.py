"""`settings.json`."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import Any, TypeVar

from threadle.errors import Refused
from threadle.graph.json_file import parse_json_file
from threadle.store.files import json_bytes, locked, write_atomically
from threadle.structuring import structure

T = TypeVar("T")
VERSION = 1


class Settings:
    def __init__(self, path: Path) -> None:
        self.path = path

    @cached_property
    def values(self) -> dict[str, Any]:
        try:
            values = parse_json_file(self.path.read_bytes())
        except FileNotFoundError:
            return {}
        except ValueError as error:
            raise Refused(f"{self.path} is not valid JSON: {error}. Mend or delete it.") from None
        if not isinstance(values, dict):
            raise Refused(f"{self.path} must hold a JSON object. Mend or delete it.")
        if values.get("schemaVersion", VERSION) != VERSION:
            raise Refused(f"{self.path} was written by a newer threadle. Upgrade this one.")
        return values

    @contextlib.contextmanager
    def editing(self) -> Iterator[dict[str, Any]]:
        """Yields the file's values as they are now, and writes them back. One process at a time."""
        with locked(self.path.parent):
            values = Settings(self.path).values
            yield values
            write_atomically(self.path, json_bytes({"schemaVersion": VERSION, **values}))

    def section(self, cls: type[T]) -> T:
        values = self.values
        try:
            return structure(values, cls)
        except Refused as refusal:
            raise Refused(*(f"{self.path}: {problem}" for problem in refusal.problems)) from None
