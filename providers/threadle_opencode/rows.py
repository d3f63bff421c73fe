"""The rows of a session's messages and their parts, decoded."""

from __future__ import annotations

import zlib
from collections.abc import Iterable, Iterator
from typing import Any, Literal, NamedTuple

import msgspec

from threadle import StoredDatabase
from threadle.sdk.transcripts.records import (
    LATEST_MILLIS,
    Dollars,
    EpochMillis,
    StoredRecord,
    TokenCount,
)

_MESSAGES_PER_READ = 100


def millis(column: str) -> str:
    """SQL for a time that is in range, whatever the column holds."""
    return f"max(0, min({LATEST_MILLIS}, CAST(ifnull({column}, 0) AS INTEGER)))"


_DATA = "CAST(ifnull(data, '') AS BLOB)"
_MESSAGES = f"""
SELECT CAST(id AS TEXT), {millis("time_created")}, {millis("time_updated")}, {_DATA} FROM message
WHERE session_id = ? ORDER BY time_created {{0}}, id {{0}} LIMIT ? OFFSET ?
"""
_CAN_REVERT = "SELECT 1 FROM pragma_table_info('session') WHERE name = 'revert'"
_REVERT = "SELECT CAST(revert AS BLOB) FROM session WHERE id = ? AND revert IS NOT NULL"
_PARTS = f"SELECT id, {_DATA} FROM part WHERE message_id = ? ORDER BY id"


class _Cache(StoredRecord):
    read: TokenCount | None = None
    write: TokenCount | None = None


class Tokens(StoredRecord):
    input: TokenCount | None = None
    output: TokenCount | None = None
    reasoning: TokenCount | None = None
    cache: _Cache = msgspec.field(default_factory=_Cache)


class _Times(StoredRecord):
    completed: EpochMillis | None = None
    end: EpochMillis | None = None


class _Failure(StoredRecord):
    name: str = "error"
    data: Any = None


class _Place(StoredRecord):
    cwd: str | None = None


class Info(StoredRecord):
    role: Literal["user", "assistant"]
    time: _Times = msgspec.field(default_factory=_Times)
    agent: str | None = None
    mode: str | None = None
    model: str | None = msgspec.field(default=None, name="modelID")
    tokens: Tokens | None = None
    cost: Dollars | None = None
    finish: str | None = None
    error: _Failure | None = None
    path: _Place | None = None


class ToolState(StoredRecord):
    status: str
    input: Any = None
    output: str = ""
    error: str = ""
    time: _Times | None = None


class Part(StoredRecord):
    type: str
    text: str = ""
    synthetic: bool | None = None
    """opencode wrote it, in the user's name."""
    ignored: bool | None = None
    tool: str = ""
    state: ToolState | None = None
    filename: str | None = None
    prompt: str = ""


class _Revert(StoredRecord):
    message: str = msgspec.field(name="messageID")
    part: str | None = msgspec.field(default=None, name="partID")


class Row(NamedTuple):
    id: str
    created: int
    updated: int
    info: Info | None
    flaws: list[str]
    undone_from: str | None = None
    """The first of its parts that the user has taken back."""

    @property
    def is_response(self) -> bool:
        return self.info is not None and self.info.role == "assistant"


def messages(stored: StoredDatabase, session: str) -> list[Row]:
    found: list[Row] = []
    while True:
        batch = _read(stored, "ASC", session, _MESSAGES_PER_READ, len(found))
        found += batch
        if len(batch) < _MESSAGES_PER_READ:
            return found


def standing_messages(stored: StoredDatabase, session: str) -> list[Row]:
    """The session's messages, without those that were undone: opencode keeps them for a redo, until
    the next prompt."""
    rows = messages(stored, session)
    found = stored.rows(_REVERT, session) if stored.rows(_CAN_REVERT) else []
    revert = _Revert.from_json(found[0][0], "", []) if found else None
    for at, row in enumerate(rows):
        if revert and row.id == revert.message:
            return rows[:at] + [row._replace(undone_from=revert.part)] * bool(revert.part)
    return rows


def newest_messages(stored: StoredDatabase, session: str, count: int) -> list[Row]:
    return _read(stored, "DESC", session, count, 0)


def parts(stored: StoredDatabase, row: Row, flaws: list[str]) -> Iterator[Part]:
    for part_id, data in stored.rows(_PARTS, row.id):
        if part_id == row.undone_from:
            return
        if part := Part.from_json(data, f"{stored.path}, part {part_id}", flaws):
            yield part


def checksum(values: Iterable[object], so_far: int = 0) -> int:
    for value in values:
        so_far = zlib.crc32(msgspec.json.encode(value), so_far)
    return so_far


def _read(stored: StoredDatabase, order: str, session: str, count: int, skip: int) -> list[Row]:
    found = []
    for message, created, updated, data in stored.rows(
        _MESSAGES.format(order), session, count, skip
    ):
        flaws: list[str] = []
        info = Info.from_json(data, f"{stored.path}, message {message}", flaws)
        found.append(Row(message, created, updated, info, flaws))
    return found
