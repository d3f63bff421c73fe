"""Reads a chat's database: a root blob that lists the messages, and a blob for each."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from pathlib import Path

from threadle import Message, StoredDatabase
from threadle.sdk.transcripts.records import EpochMillis, StoredRecord
from threadle_cursor.records import ChatMessage, messages_of

_ID_BYTES = 32
_VARINT, _SIZED = 0, 2
_FIXED_SIZES = {1: 8, 5: 4}


class _Subagent(StoredRecord, rename="camel"):
    parent_agent_id: str | None = None
    type_name: str | None = None


class Header(StoredRecord, rename="camel"):
    """The record holds an encryption key too. Being undeclared, that is never decoded."""

    name: str | None = None
    mode: str | None = None
    last_used_model: str | None = None
    latest_root_blob_id: str | None = None
    created_at: EpochMillis | None = None
    subagent_info: _Subagent | None = None


class Chat:
    def __init__(self, stored: StoredDatabase, flaws: list[str]) -> None:
        self._stored = stored
        self.header = self._header(flaws) or Header()
        self.ids = self._ids(flaws)

    @classmethod
    @contextlib.contextmanager
    def open(cls, folder: str | None, flaws: list[str]) -> Iterator[Chat | None]:
        if folder and Path(folder, "store.db").is_file():
            with StoredDatabase(Path(folder, "store.db")) as stored:
                yield cls(stored, flaws)
        else:
            yield None

    def messages(self, blob: str, flaws: list[str]) -> list[Message]:
        place = f"{self._stored.path}, message {blob[:12]}"
        message = ChatMessage.from_json(self._blob(blob), place, flaws)
        return list(messages_of(message.role, message)) if message else []

    def all_messages(self) -> Iterator[Message]:
        return (message for blob in self.ids for message in self.messages(blob, []))

    def _header(self, flaws: list[str]) -> Header | None:
        for (value,) in self._stored.rows("SELECT CAST(value AS TEXT) FROM meta WHERE key = '0'"):
            try:
                return Header.from_json(bytes.fromhex(value or ""), str(self._stored.path), flaws)
            except ValueError:
                flaws.append(f"{self._stored.path}: skipped a header that is not in hexadecimal")
        return None

    def _ids(self, flaws: list[str]) -> list[str]:
        ids: list[str] = []
        if root := self.header.latest_root_blob_id:
            try:
                for number, value in _fields(self._blob(root)):
                    if number == 1 and len(value) == _ID_BYTES:
                        ids.append(value.hex())
            except LookupError:
                flaws.append(f"{self._stored.path}: the list of messages is cut short")
        return ids

    def _blob(self, blob: str) -> bytes:
        rows = self._stored.rows("SELECT CAST(data AS BLOB) FROM blobs WHERE id = ?", blob)
        return (rows[0][0] or b"") if rows else b""


def _fields(protobuf: bytes) -> Iterator[tuple[int, bytes]]:
    """Each field's number and content. Damage raises `LookupError`."""
    at = 0
    while at < len(protobuf):
        tag, at = _varint(protobuf, at)
        if tag & 7 == _VARINT:
            _, at = _varint(protobuf, at)
            continue
        size, at = _varint(protobuf, at) if tag & 7 == _SIZED else (_FIXED_SIZES[tag & 7], at)
        if at + size > len(protobuf):
            raise IndexError(at + size)
        yield tag >> 3, protobuf[at : at + size]
        at += size


def _varint(data: bytes, start: int) -> tuple[int, int]:
    value = 0
    for place, byte in enumerate(data[start : start + 10]):
        value |= (byte & 0x7F) << (7 * place)
        if byte < 0x80:
            return value, start + place + 1
    raise IndexError(start)
