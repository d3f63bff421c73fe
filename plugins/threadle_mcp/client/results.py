"""Turns all that a tool has returned into the text for a wire."""

from __future__ import annotations

import contextlib
import json
from collections.abc import Iterable
from typing import Any

from threadle import compact_json


def text_of(content: list[dict[str, Any]], structured: object) -> str:
    """`content` is the result's parts as JSON, and `structured` its `structuredContent`."""
    texts = [_text_in(part) for part in content]
    if any(text is not None for text in texts):
        pairs = zip(content, texts, strict=True)
        lines = [compact_json(part) if text is None else text for part, text in pairs]
    else:
        lines = [compact_json(content)] if content else []
    if structured is not None and not (lines and _repeats(structured, content, lines)):
        lines.append(compact_json(structured))
    return "\n".join(lines)


def _text_in(part: dict[str, Any]) -> str | None:
    text: str | None = (part["resource"] if part["type"] == "resource" else part).get("text")
    return text


def _repeats(structured: object, content: list[dict[str, Any]], lines: list[str]) -> bool:
    """Most servers give their data twice, in two shapes; some give only a summary as text."""
    known: list[object] = [content]
    for line in lines:
        with contextlib.suppress(ValueError, RecursionError):
            known.append(json.loads(line))
    return _values_in([structured]) <= _values_in(known)


def _values_in(documents: Iterable[object]) -> set[object]:
    values, rest = set[object]([None]), list(documents)
    while rest:
        if isinstance(value := rest.pop(), dict | list):
            rest.extend(value.values() if isinstance(value, dict) else value)
        else:
            values.add(value)
    return values
