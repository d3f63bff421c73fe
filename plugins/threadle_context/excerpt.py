"""A transcript as Markdown. No I/O."""

from __future__ import annotations

import itertools
import re
import time
from collections.abc import Iterable, Iterator

from threadle import BLANK_LINE, Message, MessageBlock
from threadle_context.node_types import Extraction

_CALL_CHARS = 160
TRUNCATED = "[…truncated]"


def excerpt(messages: Iterable[Message], wanted: Extraction) -> str:
    if wanted.range:
        first, last = (min(index, 1 << 40) for index in wanted.range)
        messages = itertools.islice(messages, first, last + 1)
    sections, size = [], -len(BLANK_LINE)
    for section in _sections(messages, wanted):
        sections.append(section)
        size += len(BLANK_LINE) + len(section)
        if wanted.max_chars and size > wanted.max_chars:
            return BLANK_LINE.join(sections)[: wanted.max_chars] + BLANK_LINE + TRUNCATED
    return BLANK_LINE.join(sections)


def both_ends(text: str, most: int) -> str:
    """The text's start and end, at most about `most` characters: the goal is at the start, and the
    state at the end."""
    if len(text) <= most:
        return text
    start = most // 8
    gap = f"[… {len(text) - most:,} characters from the middle are left out]"
    return BLANK_LINE.join([text[:start], gap, text[start - most :]])


def fenced(text: str) -> str:
    """The text, in a fence that nothing in the text can close."""
    fence = "`" * max([3, *(len(ticks) + 1 for ticks in re.findall("`+", text))])
    body = text.removesuffix("\n")
    return f"{fence}\n{body}\n{fence}"


def _sections(messages: Iterable[Message], wanted: Extraction) -> Iterator[str]:
    roles = {*wanted.roles, "system", *(["tool"] if wanted.include_tool_calls == "full" else [])}
    for message in messages:
        if message.role in roles:
            parts = [part for block in message.blocks if (part := _shown(block, wanted))]
            if parts:
                yield BLANK_LINE.join([f"## {message.role}{_when(message.time)}", *parts])


def _when(epoch_ms: int | None) -> str:
    if epoch_ms is None:
        return ""
    return time.strftime(" — %Y-%m-%d %H:%M:%S", time.gmtime(epoch_ms / 1000))


def _shown(block: MessageBlock, wanted: Extraction) -> str | None:
    text = block.text.strip()
    match block.kind, wanted.include_tool_calls:
        case "text", _:
            return text
        case "thinking", _ if wanted.include_thinking and text:
            return "> thinking: " + text.replace("\n", "\n> ")
        case "tool_call", "names":
            return f"> tool: {block.tool}({' '.join(text[:_CALL_CHARS].splitlines())})"
        case "tool_call", "full":
            return f"> tool: {block.tool}{BLANK_LINE}{fenced(text)}"
        case "tool_result", calls if calls == "full" or "tool" in wanted.roles:
            return f"> result{BLANK_LINE}{fenced(text)}"
    return None
