"""Decodes a chat of Gemini CLI. A message is written again, whole, each time that it changes."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Literal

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

_OPERATIONS: dict[str, Literal["read", "write", "edit"]] = {
    "read_file": "read",
    "write_file": "write",
    "replace": "edit",
}
_MOST_REMEMBERED = 200


class _Response(StoredRecord):
    id: str = ""
    response: dict[str, Any] = msgspec.field(default_factory=dict)


class _Part(StoredRecord, rename="camel"):
    text: str = ""
    thought: bool = False
    function_response: _Response | None = None


class _ToolCall(StoredRecord):
    id: str
    name: str
    args: dict[str, Any] | None = None
    result: list[_Part] | str | None = None


class _Thought(StoredRecord):
    subject: str = ""
    description: str = ""


class _Tokens(StoredRecord):
    input: TokenCount = 0
    output: TokenCount = 0
    cached: TokenCount = 0
    thoughts: TokenCount = 0
    tool: TokenCount = 0


class _Changed(StoredRecord):
    summary: str | None = None


class _Line(StoredLine, rename="camel"):
    id: str = ""
    type: str = ""
    timestamp: IsoTime | None = None
    content: str | list[_Part] = ""
    thoughts: list[_Thought] | None = None
    tool_calls: list[_ToolCall] | None = None
    tokens: _Tokens | None = None
    model: str | None = None
    changed: _Changed | None = msgspec.field(default=None, name="$set")

    @property
    def time(self) -> int | None:
        return epoch_millis(self.timestamp) if self.timestamp else None

    @property
    def text(self) -> str:
        parts = [_Part(self.content)] if isinstance(self.content, str) else self.content
        text = "".join(part.text for part in parts if not part.thought)
        return "" if text.startswith("<session_context>") else text


def scan(source: Source, bookmark: Bookmark) -> Scan:
    charges = []
    with JsonLines(source.path, bookmark) as lines:
        facts = lines.state
        for line in lines.records(_Line):
            if time := line.time:
                facts.setdefault("created", time)
                facts["updated"] = max(time, facts.get("updated", 0))
            if line.changed and line.changed.summary:
                facts["title"] = as_title(line.changed.summary)
            elif line.type == "user" and not facts.get("title"):
                facts["title"] = as_title(line.text)
            facts["model"] = line.model or facts.get("model")
            if (used := line.tokens) and time:
                cached = min(used.cached, used.input)
                counts = (used.input - cached + used.tool, used.output + used.thoughts, cached, 0)
                charges.append(Charge(line.id, time, line.model or "default", *counts))
        folder = Path(source.path).parent
        parent = None if folder.name == "chats" else folder.name
        return lines.scanned(SessionFacts(_directory(source), parent=parent, **facts), charges)


def pages(source: Source, bookmark: Bookmark) -> Iterator[TranscriptPage]:
    directory = _directory(source)
    with JsonLines(source.path, bookmark) as lines:
        calls, seen = OpenCalls(lines), lines.state.setdefault("seen", {})

        def is_new(name: str) -> bool:
            if name in seen:
                return False
            seen[name] = 1
            if len(seen) > _MOST_REMEMBERED:
                del seen[next(iter(seen))]
            return True

        def messages_of(line: _Line) -> Iterator[Message]:
            blocks = []
            if line.thoughts and is_new(f"thoughts {line.id}"):
                thoughts = (f"{each.subject}\n{each.description}".strip() for each in line.thoughts)
                blocks += [MessageBlock("thinking", thought) for thought in thoughts]
            if line.text and is_new(line.id):
                blocks.append(MessageBlock("text", line.text))
            parts = [] if isinstance(line.content, str) else list(line.content)
            for call in line.tool_calls or ():
                if is_new(f"call {call.id}"):
                    blocks.append(call_block(call.name, call.args))
                    path = (call.args or {}).get("file_path")
                    files = touched_files(_OPERATIONS.get(call.name), path, directory)
                    calls.open(call.id, call.name, files)
                parts += call.result if isinstance(call.result, list) else ()
            if blocks and line.type == "gemini":
                yield Message("assistant", line.time, blocks)
            elif blocks:
                yield Message("user" if line.type == "user" else "system", line.time, blocks)
            for result in filter(None, (part.function_response for part in parts)):
                if is_new(f"result {result.id}"):
                    text = "\n".join(map(str, result.response.values()))
                    yield calls.result(
                        result.id, line.time, text, failed="error" in result.response
                    )

        yield from lines.pages(_Line, messages_of)


def _directory(source: Source) -> str | None:
    chats = next(folder for folder in Path(source.path).parents if folder.name == "chats")
    with contextlib.suppress(OSError, ValueError):
        return chats.with_name(".project_root").read_text("utf-8").strip() or None
    return None
