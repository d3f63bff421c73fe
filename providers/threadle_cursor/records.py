"""A stored message, in the words of a transcript or of a chat."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from typing import Any, Literal

import msgspec

from threadle import Message, MessageBlock, TouchedFile
from threadle.sdk.transcripts.json_lines import StoredLine
from threadle.sdk.transcripts.records import StoredRecord, call_block, touched_files

Role = Literal["user", "assistant", "system", "tool"]

_OPERATIONS: dict[str, Literal["read", "write", "edit", "delete", "patch"]] = {
    "read": "read",
    "readfile": "read",
    "write": "write",
    "edit": "edit",
    "multiedit": "edit",
    "strreplace": "edit",
    "delete": "delete",
    "applypatch": "patch",
}
_TARGETS = ("path", "file_path", "target_file", "patch", "input")
_INJECTED = re.compile(
    r"\s*<(agent_\w+|attached_files|git_status|rules|system_\w+|timestamp|user_info)>"
)


class _Part(StoredRecord, rename="camel"):
    type: str = "text"
    text: str = ""
    thinking: str = ""
    name: str = ""
    input: Any = None
    tool_name: str = ""
    args: Any = None
    result: Any = None


class Body(StoredRecord):
    content: str | list[_Part]


class ChatMessage(Body):
    role: Role


class Line(StoredLine):
    type: Literal["turn_ended"] | None = None
    role: Role | None = None
    message: Body | None = None

    def __post_init__(self) -> None:
        if not (self.type or (self.role and self.message)):
            raise ValueError("it has no role and message")

    def messages(self) -> Iterator[Message]:
        return messages_of(self.role, self.message) if self.role and self.message else iter(())


def messages_of(role: Role, body: Body) -> Iterator[Message]:
    """Cursor keeps no times, and often no results, so a call counts as touching its file."""
    if role == "system":
        return
    blocks: list[MessageBlock] = []
    files: list[TouchedFile] = []
    for part in [_Part(text=body.content)] if isinstance(body.content, str) else body.content:
        tool = part.name or part.tool_name
        if part.type in ("tool_use", "tool-call"):
            arguments = part.args if part.input is None else part.input
            blocks.append(call_block(tool, arguments))
            files += _files(tool, arguments)
        elif part.type == "tool-result":
            blocks.append(MessageBlock("tool_result", _as_text(part.result), tool or None))
        elif part.type in ("thinking", "reasoning"):
            blocks.append(MessageBlock("thinking", part.thinking or part.text))
        else:
            text = _prompt(part.text) if role == "user" else part.text.removesuffix("[REDACTED]")
            blocks.append(MessageBlock("text", text.strip()))
    if blocks := [block for block in blocks if block.text or block.kind == "tool_result"]:
        yield Message(role, None, blocks, tuple(files))


def first_prompt(messages: Iterable[Message]) -> str | None:
    return next((message.blocks[0].text for message in messages if message.role == "user"), None)


def _prompt(text: str) -> str:
    _, wrapped, query = text.partition("<user_query>")
    if wrapped:
        return query.rsplit("</user_query>", 1)[0]
    return "" if _INJECTED.match(text) else text


def _files(tool: str, arguments: Any) -> list[TouchedFile]:
    if isinstance(arguments, dict):
        arguments = next((arguments[key] for key in _TARGETS if key in arguments), None)
    return touched_files(_OPERATIONS.get(tool.lower().replace("_", "")), arguments)


def _as_text(result: Any) -> str:
    if result is None or isinstance(result, str):
        return result or ""
    return msgspec.json.encode(result).decode()
