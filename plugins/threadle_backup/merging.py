"""Adds to a JSON file of the config dir what a backup's copy has and it lacks."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

_WHOLE_FROM = 2
"""The depth of an entry, such as one model's price: two of those are never mixed."""


def merged(ours: Any, theirs: Any, *, lists: bool, depth: int = 0) -> Any:
    """Our value, with the keys and, with `lists`, the entries that we lack."""
    if depth < _WHOLE_FROM and isinstance(ours, dict) and isinstance(theirs, dict):
        both = {
            key: merged(value, theirs.get(key), lists=lists, depth=depth + 1)
            for key, value in ours.items()
        }
        return both | {key: value for key, value in theirs.items() if key not in ours}
    if lists and depth < _WHOLE_FROM and isinstance(ours, list) and isinstance(theirs, list):
        known = set(map(_identity, ours))
        return [*ours, *(entry for entry in theirs if _identity(entry) not in known)]
    return ours


def not_taken(theirs: Any, result: Any, json_path: str = "") -> Iterator[str]:
    """The places at which `result` lacks what they had."""
    if isinstance(theirs, list) and isinstance(result, list):
        theirs, result = ({_identity(entry): entry for entry in each} for each in (theirs, result))
    if isinstance(theirs, dict) and isinstance(result, dict):
        for key, value in theirs.items():
            yield from not_taken(value, result.get(key), f"{json_path}.{key}".lstrip("."))
    elif theirs != result:
        yield json_path


def _identity(entry: Any) -> str:
    return str(entry.get("id", entry) if isinstance(entry, dict) else entry)
