"""Finds the JSON in a Markdown text, such as an agent's answer, and never guesses among several."""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Iterator
from enum import IntEnum
from operator import attrgetter
from typing import NamedTuple

_OPENING = re.compile(r'(?<![\w\])])(?:\{\s*["}]|\[\]|\[\s*(?:[\[{"0-9-]|true|false|null))')
# An object as JavaScript or Python writes it. A type, as in {line: number}, gives no value.
_LOOSE_OPENING = re.compile(
    r"""\{\s*['“]?[\w-]+['”]?\s*:\s*(?:['"“\[{0-9-]|[Tt]rue|[Ff]alse|null|None)"""
)
_ANY_OPENING = re.compile(f"{_OPENING.pattern}|{_LOOSE_OPENING.pattern}")
_TOKEN = re.compile(r'"(?:[^"\\\n]|\\.)*+"?|[\[\]{}]')
_KEY = re.compile(r"""(?:"((?:[^"\\\n]|\\.)*+)"?|([\w-]++)['”]?)(\s*:)?""")
_LINE_END = re.compile(r"[ \t`]*(\n|\Z)")
_BY_RANK = attrgetter("rank")


class _Rank(IntEnum):
    """How plainly a text is marked as JSON."""

    JSON_FENCE = 0
    PLAIN_FENCE = 1
    PROSE = 2
    OTHER_SYNTAX = 3
    """The text cannot be the answer, but it may be a correction of JSON that was quoted."""
    MENTION = 4
    """The text stands in the middle of a sentence and with no key, as the [1] of a citation is."""


class _Candidate(NamedTuple):
    text: str
    rank: _Rank


class JsonInText:
    """What a block quote holds, or a code block in another language, is never taken."""

    def __init__(self, text: str) -> None:
        whole = text.lstrip("\ufeff").strip()
        is_bare = _normal(whole) is not None
        self._found = [_Candidate(whole, _Rank.JSON_FENCE)] if is_bare else _candidates(whole)

    def all(self) -> list[str]:
        """The fenced values, or if there is none, those in prose. Broken ones are among them."""
        fenced = [each for each in self._found if each.rank < _Rank.PROSE]
        return [each.text for each in fenced or self._found if each.rank != _Rank.OTHER_SYNTAX]

    def only(
        self, *, in_prose: bool = False, fits: Callable[[str], bool] | None = None
    ) -> str | None:
        """The value that the text gives, which may be broken. Raises ValueError if it has rivals.

        `fits` tells a possible answer from other JSON, such as a config file shown before it.
        """
        in_json = (each for each in self._found if each.rank != _Rank.OTHER_SYNTAX)
        allowed = [each for each in in_json if in_prose or each.rank < _Rank.PROSE]
        if not allowed:
            return None
        can_answer = {each for each in self._found if fits and fits(each.text)}
        best = min([each for each in allowed if each in can_answer] or allowed, key=_BY_RANK)
        value, keys = _normal(best.text), _keys(best.text)
        is_after = False
        for other in self._found:
            is_after |= other is best
            is_peer = other.rank == best.rank and (is_after or not _normal(other.text))
            is_alike = other in can_answer or _alike(best.text, keys, other.text)
            is_rival = is_peer or (is_alike and other.rank < _Rank.MENTION)
            if is_rival and other is not best and (not value or _normal(other.text) != value):
                shown = " and ".join(" ".join(each.text[:60].split()) for each in (best, other))
                raise ValueError(f"ambiguous, as it holds more than one JSON value: {shown}")
        return best.text


def _candidates(text: str) -> list[_Candidate]:
    """The candidates, in the order of the text."""
    from markdown_it import MarkdownIt

    # Agents indent fences freely, and put them between tags such as <answer>.
    parser = MarkdownIt("commonmark").disable(["code", "html_block", "inline"])
    lines = re.split(r"\r\n?|\n", text)
    found: list[_Candidate] = []
    unquoted: list[str] = []
    done = 0
    for token in parser.parse(text) if re.search("```|~~~|>", text) else ():
        if token.type in ("fence", "blockquote_open") and token.map and token.map[0] >= done:
            start, end = token.map
            found += _in_prose("\n".join(lines[done:start]))
            unquoted += lines[done : end if token.type == "fence" else start]
            if token.type == "fence":
                found += _in_fence(token.markup, token.info, token.content.strip())
            done = end
    found += _in_prose("\n".join(lines[done:]))
    if any(each.rank < _Rank.PROSE and _normal(each.text) for each in found):
        return found
    return _in_loose_fence("\n".join(unquoted + lines[done:])) or found


def _in_fence(markup: str, info: str, content: str) -> Iterator[_Candidate]:
    language = "".join(info.lower().split()[:1])
    if language in ("json", "jsonc", "json5"):
        yield _Candidate(content, _Rank.JSON_FENCE)
    elif _normal(content) or (not language and _OPENING.match(content)):
        yield _Candidate(content, _Rank.PROSE if language else _Rank.PLAIN_FENCE)
    elif _ANY_OPENING.match(content) or language in ("yaml", "yml"):
        yield _Candidate(content, _Rank.OTHER_SYNTAX)
    elif not language and markup == "```":
        # It may be the end of a fence that began in the middle of a line.
        yield from _in_prose(content)


def _in_loose_fence(text: str) -> list[_Candidate]:
    """A fence that shares a line with other text is no Markdown, but graphs rely on it."""
    pieces = text.split("```", 2)
    content = re.sub(r"(?i)^json", "", pieces[1]).strip() if len(pieces) == 3 else ""
    if not _normal(content):
        return []
    return [*_in_prose(pieces[0]), _Candidate(content, _Rank.JSON_FENCE), *_in_prose(pieces[2])]


def _in_prose(text: str) -> Iterator[_Candidate]:
    """The outermost stretches that open as JSON does, each to its closing bracket or the end."""
    end = 0
    while opening := _ANY_OPENING.search(text, end):
        depth, end = 0, len(text)
        for token in _TOKEN.finditer(text, opening.start()):
            depth += (token[0] in "[{") - (token[0] in "]}")
            if not depth:
                end = token.end()
                break
        stretch = text[opening.start() : end]
        stands_out = _LINE_END.match(text, end) or _keys(stretch)
        rank = _Rank.PROSE if stands_out else _Rank.MENTION
        yield _Candidate(stretch, rank if _OPENING.match(stretch) else _Rank.OTHER_SYNTAX)


def _normal(text: str) -> str | None:
    """One spelling for equal values; None if it is no JSON."""
    try:
        return json.dumps(json.loads(text), sort_keys=True)
    except (ValueError, RecursionError):
        return None


def _keys(text: str) -> set[str]:
    return {found[1] or found[2] for found in _KEY.finditer(text) if found[3]}


def _alike(text: str, keys: set[str], other: str) -> bool:
    """Whether one could be a correction of the other."""
    other_keys = _keys(other)
    if keys and other_keys:
        return bool(keys & other_keys)
    return text[:1] == other[:1] or not {text[:1], other[:1]} & {"[", "{"}
