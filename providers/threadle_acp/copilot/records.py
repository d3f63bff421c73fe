"""Decodes the events of a session of Copilot CLI. Its subagents' events are among them."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any, Literal, NamedTuple

import msgspec

from threadle import (
    Charge,
    JsonLines,
    Message,
    MessageBlock,
    Scan,
    SessionFacts,
    Source,
    TranscriptPage,
)
from threadle.agents.stored import Bookmark
from threadle.sdk.transcripts.json_lines import OpenCalls, StoredLine
from threadle.sdk.transcripts.records import (
    IsoTime,
    StoredRecord,
    TokenCount,
    as_title,
    call_block,
    epoch_millis,
    touched_files,
)

_OPERATIONS: dict[str, Literal["read", "write", "edit", "patch"]] = {
    "view": "read",
    "create": "write",
    "edit": "edit",
    "apply_patch": "patch",
}


class _Usage(StoredRecord, rename="camel"):
    model: str = "default"
    input_tokens: TokenCount = 0
    output_tokens: TokenCount = 0
    cache_read_tokens: TokenCount = 0
    cache_write_tokens: TokenCount = 0
    finish_reason: str | None = None
    content_filter_triggered: bool = False


class _ToolRequest(StoredRecord, rename="camel"):
    tool_call_id: str
    name: str
    arguments: Any = None


class _Data(StoredRecord, rename="camel"):
    """Events of other types use some of these names for other shapes, hence `Any`."""

    content: Any = None
    reasoning_text: str | None = None
    tool_requests: list[_ToolRequest] | None = None
    tool_call_id: str | None = None
    success: bool | None = None
    result: Any = None
    error: Any = None
    context: Any = None
    title: Any = None
    usage: Any = None


class _Line(StoredLine, rename="camel"):
    type: str
    timestamp: IsoTime
    id: str = ""
    agent_id: str | None = None
    data: _Data = msgspec.field(default_factory=_Data)

    def usage(self, lines: JsonLines) -> _Usage | None:
        try:
            is_usage = self.type == "session.usage_record"
            return msgspec.convert(self.data.usage, _Usage) if is_usage else None
        except msgspec.ValidationError as error:
            lines.flag(f"event {self.id[:40]}", f"skipped usage that cannot be read ({error})")
            return None


class Ending(NamedTuple):
    said: Sequence[str] = ()
    """The model's own messages."""
    was_cut_off: bool = False


def scan(source: Source, bookmark: Bookmark) -> Scan:
    charges = []
    with JsonLines(source.path, bookmark) as lines:
        facts = lines.state
        for line in lines.records(_Line):
            time = epoch_millis(line.timestamp)
            facts.setdefault("created", time)
            facts["updated"] = max(time, facts.get("updated", 0))
            if line.type == "session.start":
                facts["directory"] = _text(line.data.context, "cwd") or None
            elif line.type == "session.title_changed":
                facts["title"] = as_title(_text(line.data.title))
            elif line.type == "user.message" and not facts.get("title"):
                facts["title"] = as_title(_text(line.data.content))
            elif used := line.usage(lines):
                cached = (used.cache_read_tokens, used.cache_write_tokens)
                fresh = max(0, used.input_tokens - sum(cached))
                charges.append(
                    Charge(line.id, time, used.model, fresh, used.output_tokens, *cached)
                )
                facts["model"] = facts.get("model") if line.agent_id else used.model
        return lines.scanned(SessionFacts(**facts), charges)


def pages(source: Source, bookmark: Bookmark) -> Iterator[TranscriptPage]:
    with JsonLines(source.path, bookmark) as lines:
        calls = OpenCalls(lines)

        def messages_of(line: _Line) -> Iterator[Message]:
            data, time, text = line.data, epoch_millis(line.timestamp), _text(line.data.content)
            if line.type == "session.start":
                lines.state["directory"] = _text(data.context, "cwd")
            elif line.type == "user.message" and not line.agent_id:
                yield Message("user", time, [MessageBlock("text", text)])
            elif line.type == "assistant.message":
                blocks = [
                    MessageBlock("thinking", data.reasoning_text or ""),
                    MessageBlock("text", text),
                ]
                blocks = [block for block in blocks if block.text]
                for call in data.tool_requests or ():
                    blocks.append(call_block(call.name, call.arguments))
                    target = _text(call.arguments, "path") or _text(call.arguments)
                    directory = lines.state.get("directory")
                    files = touched_files(_OPERATIONS.get(call.name), target, directory)
                    calls.open(call.tool_call_id, call.name, files)
                yield from [Message("assistant", time, blocks)] * bool(blocks)
            elif line.type == "tool.execution_complete":
                said = _text(data.result, "content") or _text(data.error, "message")
                yield calls.result(data.tool_call_id or "", time, said, failed=not data.success)

        yield from lines.pages(_Line, messages_of)


def ending_of(source: Source, since: float, until: float) -> Ending:
    """Of the main agent's work between two times, in epoch seconds."""
    said, was_cut_off = [], False
    with JsonLines(source.path) as lines:
        for line in lines.records(_Line):
            if line.agent_id or not since <= line.timestamp.timestamp() <= until:
                continue
            if line.type == "assistant.message":
                said.append(_text(line.data.content))
            elif used := line.usage(lines):
                is_early = used.finish_reason in ("length", "content_filter", "refusal")
                was_cut_off = is_early or used.content_filter_triggered
    return Ending(said, was_cut_off)


def _text(value: Any, key: str | None = None) -> str:
    if key:
        value = value.get(key) if isinstance(value, dict) else None
    return value if isinstance(value, str) else ""
