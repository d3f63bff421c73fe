"""Changes a JSON file to hold another value, and keeps the text of all that is the same."""

from __future__ import annotations

import difflib
import json
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from threadle.sdk.encodings import encoding_of

_DECODER = json.JSONDecoder()
_BETWEEN = re.compile(r"[\s,:\ufeff]*")


class _Item(NamedTuple):
    """A member of an object, or an element of an array, whose key is its index."""

    key: Any
    value: Any
    start: int
    value_start: int
    end: int


def patch_json(content: bytes, value: Any) -> bytes:
    encoding = encoding_of(content)
    text = content.decode(encoding, "surrogatepass")
    start = _skip(text, 0)
    old, end = _DECODER.raw_decode(text, start)
    patched = _Patcher(text).value(_Item(None, old, start, start, end), value, inline=False)
    # A lone surrogate has no encoded form; its backslash escape is the JSON one.
    return (text[:start] + patched + text[end:]).encode(encoding, "backslashreplace")


class _Patcher:
    def __init__(self, text: str) -> None:
        self.text = text
        self.newline = "\r\n" if "\r\n" in text else "\n"
        indented = re.search(r"\n([ \t]+)\S", text)
        self.unit = indented[1] if indented else "  "

    def value(self, old: _Item, new: Any, *, inline: bool) -> str:
        """`inline` says that what holds the value is written on one line."""
        text, start, end = self.text, old.value_start, old.end
        if _same(old.value, new):
            return text[start:end]
        if not (old.value and new and type(old.value) is type(new) in (dict, list)):
            return self._fresh(new, None if inline else self._indent(old.start))
        items = list(self._items(start))
        opening, closing = text[start : items[0].start], text[items[-1].end : end]
        inline = "\n" not in opening
        usual = "," + (" " if inline else self.newline + self._indent(items[0].start))
        # A list that has a record on each line gets its new records on one line too.
        rows = isinstance(new, list) and "\n" not in text[items[0].start : items[0].end]
        indent = None if inline or rows else self._indent(items[0].start)
        parts = [opening]
        for position, (index, key, value) in enumerate(_paired(items, new)):
            if position:
                parts.append(text[items[index - 1].end : items[index].start] if index else usual)
            if index is None:
                name = "" if isinstance(new, list) else f"{self._fresh(key, None)}: "
                parts.append(name + self._fresh(value, indent))
            else:
                item = items[index]
                parts.append(text[item.start : item.value_start])
                parts.append(self.value(item, value, inline=inline))
        return "".join(parts) + closing

    def _items(self, start: int) -> Iterator[_Item]:
        text, at, index = self.text, _skip(self.text, start + 1), 0
        while text[at] not in "]}":
            key, value_start = index, at
            if text[start] == "{":
                key, key_end = _DECODER.raw_decode(text, at)
                value_start = _skip(text, key_end)
            value, end = _DECODER.raw_decode(text, value_start)
            yield _Item(key, value, at, value_start, end)
            at, index = _skip(text, end), index + 1

    def _indent(self, at: int) -> str:
        line = self.text[self.text.rfind("\n", 0, at) + 1 : at]
        return line[: len(line) - len(line.lstrip(" \t"))]

    def _fresh(self, value: Any, indent: str | None) -> str:
        if indent is None:
            return json.dumps(value, ensure_ascii=False)
        lines = json.dumps(value, ensure_ascii=False, indent=self.unit)
        return lines.replace("\n", self.newline + indent)


def _paired(items: list[_Item], new: Any) -> list[tuple[int | None, Any, Any]]:
    """What to write, in order: the index of the item that each takes its text from, key, value."""
    if isinstance(new, dict):
        known = {item.key: index for index, item in enumerate(items)}
        keys = [*(key for key in known if key in new), *(key for key in new if key not in known)]
        return [(known.get(key), key, new[key]) for key in keys]
    was, now = [_identity(item.value) for item in items], [_identity(value) for value in new]
    places = {identity: index for index, identity in enumerate(was)}
    sources = {index: places[identity] for index, identity in enumerate(now) if identity in places}
    # What is left, such as a renamed node, is taken for a change of what stood in its place.
    for tag, first, last, start, end in difflib.SequenceMatcher(None, was, now).get_opcodes():
        if tag in ("equal", "replace"):
            for source, index in zip(range(first, last), range(start, end), strict=False):
                sources.setdefault(index, source)
    return [(sources.get(index), index, value) for index, value in enumerate(new)]


def _identity(value: Any) -> str:
    name = value.get("id") or value.get("name") if isinstance(value, dict) else None
    return json.dumps(name or value, sort_keys=True)


def _same(old: Any, new: Any) -> bool:
    """A browser does not tell 1.0 from 1, and Python does not tell 1 from true."""
    if isinstance(old, dict) and isinstance(new, dict):
        return old.keys() == new.keys() and all(_same(old[key], new[key]) for key in old)
    if isinstance(old, list) and isinstance(new, list):
        return len(old) == len(new) and all(map(_same, old, new))
    return bool(old == new) and isinstance(old, bool) == isinstance(new, bool)


def _skip(text: str, at: int) -> int:
    found = _BETWEEN.match(text, at)
    return found.end() if found else at
