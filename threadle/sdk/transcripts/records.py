"""Turns one stored JSON record, which may be damaged, into checked values."""

from __future__ import annotations

import os
import re
from collections.abc import Callable
from datetime import datetime
from pathlib import Path
from typing import Annotated, Any, Literal, Self, TypeVar

import msgspec

from threadle.agents.stored import MessageBlock, TouchedFile
from threadle.shortening import shortened

T = TypeVar("T")

# The bounds keep sums within SQLite's integers, and times within the calendar.
LATEST_MILLIS = 10**14
TokenCount = Annotated[int, msgspec.Meta(ge=0, le=10**12)]
Dollars = Annotated[float, msgspec.Meta(ge=0, le=10**9)]
EpochMillis = Annotated[int, msgspec.Meta(ge=0, le=LATEST_MILLIS)]
IsoTime = Annotated[datetime, msgspec.Meta(tz=True)]

UNDECODABLE = (msgspec.DecodeError, UnicodeError, RecursionError)

_TITLE_CHARS = 120
_SMALL_FILE_BYTES = 1 << 20
_BOM = b"\xef\xbb\xbf"
# Whole pairs and escaped backslashes are matched only to be stepped over.
_SURROGATE = re.compile(r"(?i)(\\\\|\\ud[89ab]..\\ud[c-f]..)|\\ud[89a-f][\da-f]{2}")
_PATCHED = re.compile(r"^\*\*\* (Add File|Update File|Delete File|Move to): (.*\S)", re.MULTILINE)
_PATCH_OPERATIONS: dict[str, Literal["write", "edit", "delete"]] = {
    "Add File": "write",
    "Update File": "edit",
    "Delete File": "delete",
    "Move to": "write",
}


class StoredRecord(msgspec.Struct, gc=False):
    """Declares the fields that a reader needs. The others are skipped, which is quick."""

    @classmethod
    def from_json(cls, data: bytes | msgspec.Raw, place: str, flaws: list[str]) -> Self | None:
        return decode_record(cls, data, lambda problem: flaws.append(f"{place}: {problem}"))

    @classmethod
    def from_file(cls, path: Path, flaws: list[str]) -> Self | None:
        """Read a record. For a small file, which need not exist."""
        try:
            if not path.is_file():
                return None
            with path.open("rb") as file:
                return cls.from_json(file.read(_SMALL_FILE_BYTES), str(path), flaws)
        except OSError as error:
            flaws.append(f"{path}: {error.strerror}")
            return None


def decode_record(
    shape: type[T], data: bytes | msgspec.Raw, flag: Callable[[str], object]
) -> T | None:
    """Text that is not Unicode is mended with U+FFFD. Other damage gives None. Both are flagged."""
    try:
        return msgspec.json.decode(data, type=shape)
    except UNDECODABLE:
        data = bytes(data).removeprefix(_BOM)
    mended = mend_json(data)
    try:
        record = msgspec.json.decode(mended, type=shape)
    except UNDECODABLE as error:
        flag(f"skipped a record that cannot be read ({str(error)[:200]})")
        return None
    if mended != data:
        flag("replaced characters that are not valid Unicode")
    return record


def mend_json(data: bytes) -> bytes:
    text = data.decode(errors="replace")
    return _SURROGATE.sub(lambda found: found[1] or "\ufffd", text).encode()


def epoch_millis(time: datetime) -> int:
    millis = int(time.timestamp() * 1000 + 0.5)
    return millis if 0 <= millis <= LATEST_MILLIS else 0


def as_title(text: str | None) -> str | None:
    """One short printable line."""
    words = (text or "").lstrip()[: _TITLE_CHARS * 20].split()
    line = " ".join(words)
    if not line.isprintable():
        line = re.sub(r"[\x00-\x1f\x7f-\x9f]", "", line)
    return shortened(line, _TITLE_CHARS) or None


def call_block(tool: str, arguments: Any) -> MessageBlock:
    text = msgspec.json.encode({} if arguments is None else arguments).decode()
    return MessageBlock("tool_call", text, tool)


def touched_files(
    operation: Literal["read", "write", "edit", "delete", "patch"] | None,
    target: Any,
    directory: str | None = None,
) -> list[TouchedFile]:
    """`target` is a tool's argument: a path or, for "patch", text in OpenAI's patch format."""
    if not operation or not target or not isinstance(target, str):
        return []
    if operation == "patch":
        named = [(path, _PATCH_OPERATIONS[verb]) for verb, path in _PATCHED.findall(target)]
        return [file for path, done in named for file in touched_files(done, path, directory)]
    return [
        TouchedFile(os.path.normpath(Path(directory, target)) if directory else target, operation)
    ]
