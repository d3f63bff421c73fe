"""A stored session's messages."""

from __future__ import annotations

import zlib
from collections.abc import Iterator
from typing import Literal

from threadle import JsonLines, Message, MessageBlock, Source, TouchedFile, TranscriptPage
from threadle.agents.stored import Bookmark
from threadle.sdk.transcripts.json_lines import OpenCalls
from threadle.sdk.transcripts.records import StoredRecord, call_block, epoch_millis, touched_files
from threadle_claude.records import SYNTHETIC, Content, Inner, Part, Row, parts_of, user_text
from threadle_claude.rewinds import Link, may_rewind, rewound_records

_FILE_TOOLS: dict[str, tuple[str, Literal["read", "write", "edit"]]] = {
    "Read": ("file_path", "read"),
    "Write": ("file_path", "write"),
    "Edit": ("file_path", "edit"),
    "MultiEdit": ("file_path", "edit"),
    "NotebookEdit": ("notebook_path", "edit"),
}
_MEDIA = ("image", "document")


class _Message(StoredRecord):
    model: str | None = None
    content: Content = ""


class _Attachment(StoredRecord):
    type: str = ""
    prompt: Content = ""


class _Row(Row):
    uuid: str | None = None
    message: _Message | None = None
    attachment: _Attachment | None = None


def pages(source: Source, bookmark: Bookmark) -> Iterator[TranscriptPage]:
    with JsonLines(source.path, bookmark) as lines:
        rewound = _rewound(lines)
        calls = OpenCalls(lines)

        def messages(row: _Row) -> Iterator[Message]:
            if row.uuid:
                lines.state["last"] = row.uuid
            return iter(()) if row.uuid in rewound else _messages(calls, row)

        yield from lines.pages(_Row, messages)


def _rewound(lines: JsonLines) -> set[str]:
    """The records to leave out. If some of them may have been given, the reading starts again."""
    if not (lines.from_start or may_rewind(lines.ahead().records(Link), lines.state.get("last"))):
        return set()
    rewound = rewound_records(lines.ahead().restart().records(Link))
    checksum = zlib.crc32(ascii(sorted(rewound)).encode()) if rewound else 0
    if checksum != lines.state.get("rewound", 0):
        lines.restart().state["rewound"] = checksum
    return rewound


def _messages(calls: OpenCalls, row: _Row) -> Iterator[Message]:
    if row.attachment and row.attachment.type == "queued_command":
        # What the user typed while the agent worked.
        yield from _from_user(calls, row, parts_of(row.attachment.prompt))
    elif row.message is None or row.is_meta:
        return
    elif row.type == "user":
        yield from _from_user(calls, row, parts_of(row.message.content))
    elif row.type == "assistant" and (blocks := list(_said(calls, parts_of(row.message.content)))):
        role: Literal["system", "assistant"]
        role = "system" if row.message.model == SYNTHETIC else "assistant"
        yield Message(role, _time(row), blocks)


def _from_user(calls: OpenCalls, row: _Row, parts: list[Part]) -> Iterator[Message]:
    time = _time(row)
    own: list[MessageBlock] = []
    notices: list[MessageBlock] = []
    for part in parts:
        if part.type == "tool_result":
            yield calls.result(part.tool_use_id, time, _result(part), failed=bool(part.is_error))
            continue
        kind, text = user_text(_text(part))
        if text.strip():
            (notices if kind == "notice" or row.is_notice else own).append(
                MessageBlock("text", text)
            )
    if notices:
        yield Message("system", time, notices)
    if own:
        yield Message("user", time, own)


def _said(calls: OpenCalls, parts: list[Part]) -> Iterator[MessageBlock]:
    for part in parts:
        if part.type.endswith("tool_use"):
            calls.open(part.id, part.name, _files(part))
            yield call_block(part.name, part.input)
        elif part.thinking:
            yield MessageBlock("thinking", part.thinking)
        elif part.text:
            yield MessageBlock("text", part.text)


def _files(call: Part) -> list[TouchedFile]:
    if call.name not in _FILE_TOOLS or not isinstance(call.input, dict):
        return []
    key, operation = _FILE_TOOLS[call.name]
    return touched_files(operation, call.input.get(key))


def _result(part: Part) -> str:
    if isinstance(part.content, list):
        return "\n".join(filter(None, map(_text, part.content)))
    return _text(part.content) if isinstance(part.content, Inner) else part.content or ""


def _text(part: Inner) -> str:
    return f"[{part.type}]" if part.type in _MEDIA else part.text


def _time(row: _Row) -> int | None:
    return epoch_millis(row.timestamp) if row.timestamp else None
