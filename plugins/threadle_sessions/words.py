"""Text on its way into and out of FTS5."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from typing import Any

from threadle import Message, UsageError
from threadle_sessions.database import storable

OPEN, CLOSE, _GAP = "\x01", "\x02", "\x03"
MOST_QUERY_CHARS = 1000
_RESERVED = re.compile("[\x00-\x03]")
# Chinese, Japanese and Thai have no spaces, so each of their characters is made a word.
_UNSPACED = re.compile("[\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff]")
_BEFORE_CHARS = 60
_SNIPPET_CHARS = 200


def searchable(message: Message) -> str:
    """All but what tools returned: that is most of a store, and mostly the project's own files."""
    parts = []
    for block in message.blocks:
        if block.kind == "tool_call":
            parts.append(" ".join([block.tool or "", *_arguments(block.text)]))
        elif block.kind != "tool_result":
            parts.append(block.text)
    return _prepared("\n".join(parts))


def expression(text: str) -> str:
    """Asks for each of the words. Quoted, so that nothing in them is an operator."""
    if len(text) > MOST_QUERY_CHARS:
        raise UsageError(f"a search takes at most {MOST_QUERY_CHARS} characters")
    words = dict.fromkeys(word for word in _prepared(text).split() if re.search(r"[^\W_]", word))
    return " ".join('"' + word.replace('"', '""') + '"' for word in words)


def snippet(marked: str) -> tuple[str, list[dict[str, int]]]:
    """One line from round the first match, and where in it the matches are."""
    start = max(0, marked.find(OPEN) - _BEFORE_CHARS)
    shown = marked[start : start + _SNIPPET_CHARS]
    more = "…" if start + _SNIPPET_CHARS < len(marked) else ""
    parts = re.split(f"[{OPEN}{CLOSE}]", " ".join(shown.replace(_GAP, "").split()))
    text, matches = "…" if start else "", []
    for place, part in enumerate(parts):
        if place % 2 and part:
            matches.append({"start": len(text), "end": len(text) + len(part)})
        text += part
    return text + more, matches


def _prepared(text: str) -> str:
    text = _RESERVED.sub(" ", storable(text))
    return text if text.isascii() else _UNSPACED.sub(f"{_GAP}\\g<0>{_GAP}", text)


def _arguments(text: str) -> list[str]:
    """The texts in a call's arguments. In JSON, the `n` of an escaped line break would stick to the
    next word."""
    try:
        return list(_values(json.loads(text)))
    except (ValueError, RecursionError):
        return [text]


def _values(data: Any) -> Iterator[str]:
    if isinstance(data, dict | list):
        for item in data.values() if isinstance(data, dict) else data:
            yield from _values(item)
    else:
        yield str(data)
