"""Reads the front matter of a skill or an agent.

Each field is parsed apart: `description: Use when: …` is no YAML, but the agents accept it.
"""

from __future__ import annotations

import re
import textwrap
from collections.abc import Mapping
from typing import NamedTuple

OPENING = re.compile(r"[\s\ufeff]*---[^\r\n]*(?:\r\n?|\n)")
_CLOSINGS = (
    re.compile(r"(?<=[\r\n])---[^\r\n]*\r?\n?"),
    re.compile("---"),  # Claude Code ends the front matter at three dashes anywhere.
    re.compile(r"(?<=[\r\n])\.\.\.[ \t]*(?:\r\n?|\n|\Z)"),
)
_FIELD = re.compile(r"""^["']?([\w-]+)["']?[ \t]*:(.*(?:\n(?:[ \t#-].*)?$)*)""", re.M)
_MOST_PARSED = 20_000


class Parts(NamedTuple):
    """Joined, they are the text as it was."""

    opening: str
    head: str
    closing: str
    body: str


class FrontMatter(NamedTuple):
    fields: Mapping[str, str]
    """What stands after each key's colon, unparsed."""
    body: str
    has_unread: bool = False
    """Part of it is no `key: value`, and could stand for any field."""

    @classmethod
    def of(cls, text: str) -> FrontMatter:
        if not (parts := split(text)):
            return cls({}, text)
        head = textwrap.dedent(re.sub(r"\r\n?", "\n", parts.head))
        unread = any(line.strip()[:1] not in ("", "#") for line in _FIELD.sub("", head).split("\n"))
        return cls(dict(_FIELD.findall(head)), parts.body, unread)

    def source(self, key: str) -> str | None:
        """The field as it is written, whatever the case of its key."""
        return {name.lower(): written for name, written in self.fields.items()}.get(key)

    def text(self, key: str) -> str:
        parsed = self._parsed(key)
        return " ".join((parsed if isinstance(parsed, str) else self.source(key) or "").split())

    def words(self, key: str) -> list[str]:
        """A key's words, from a list, or from text with commas or spaces outside brackets."""
        listed = parsed if isinstance(parsed := self._parsed(key), list) else [self.text(key)]
        text = " ".join(each for each in listed if isinstance(each, str))
        return re.findall(r"[^\s,()]+(?:\((?:[^()]|\([^()]*\))*\))?", text)

    def _parsed(self, key: str) -> object:
        written = self.source(key)
        return written and (as_mapping(f"key: {written}") or {}).get("key")


def split(text: str) -> Parts | None:
    opening = OPENING.match(text)
    ends = (each.search(text, opening.end()) for each in _CLOSINGS if opening)
    if not (opening and (closing := next(filter(None, ends), None))):
        return None
    head = text[opening.end() : closing.start()]
    return Parts(opening[0], head, closing[0], text[closing.end() :])


def as_mapping(text: str, *, typed: bool = False) -> dict[str, object] | None:
    """The parsed text, or None if `text` is no YAML mapping. Unless `typed`, every scalar is
    text."""
    import yaml

    loader = yaml.SafeLoader if typed else yaml.BaseLoader
    try:
        loaded = yaml.load(text, loader) if len(text) <= _MOST_PARSED else None
    except (yaml.YAMLError, AttributeError, ValueError, OverflowError, RecursionError):
        return None
    return loaded if isinstance(loaded, dict) else None
