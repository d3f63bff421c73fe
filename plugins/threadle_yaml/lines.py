"""Finds the lines and the comments that belong to the parts of a YAML text."""

from __future__ import annotations

import bisect
import re
from typing import NamedTuple

import yaml

_COMMENT = re.compile(r"(?<!\S)#[^\r\n]*")
_QUIET_LINE = re.compile(r"( *)[ \t]*(#.*)?\r?\n")


class Span(NamedTuple):
    start: int
    end: int


class Lines:
    """Of a text that ends with a line break."""

    def __init__(self, text: str) -> None:
        self.text = text
        self.comments = comments_in(text)

    def start(self, at: int) -> int:
        return self.text.rfind("\n", 0, at) + 1

    def end(self, at: int) -> int:
        return self.text.index("\n", at) + 1

    def column(self, at: int) -> int:
        return at - self.start(at)

    def trimmed(self, end: int) -> int:
        """A block of text takes the blank lines after it for its own. This is before them."""
        while self.text[end - 1].isspace():
            end -= 1
        return end

    def with_notes_below(self, end: int, indent: int) -> int:
        """The end of that line, or of the comments after it that are indented further."""
        at = end = self.end(self.trimmed(end))
        while (line := _QUIET_LINE.match(self.text, at)) and (not line[2] or len(line[1]) > indent):
            at = line.end()
            end = at if line[2] else end
        return end

    def with_notes_above(self, start: int, indent: int, limit: int) -> int:
        """The start of that line, or of the comments directly above it that are in line with it."""
        start = self.start(start)
        while start > limit and self.text.startswith(" " * indent + "#", self.start(start - 1)):
            start = self.start(start - 1)
        return start

    def comments_within(self, start: int, end: int) -> list[Span]:
        first, last = (bisect.bisect_left(self.comments, (at,)) for at in (start, end))
        return self.comments[first:last]


def comments_in(text: str) -> list[Span]:
    """A `#` inside a value starts no comment, so only what lies between values is searched."""
    between, at = [], 0
    for token in yaml.scan(text, yaml.CSafeLoader):
        if isinstance(token, yaml.ScalarToken) and token.start_mark and token.end_mark:
            start, end = token.start_mark.index, token.end_mark.index
            if token.style in ("|", ">"):
                start = text.find("\n", start, end) + 1 or end
            between.append((at, start))
            at = end
    between.append((at, len(text)))
    return [Span(*found.span()) for span in between for found in _COMMENT.finditer(text, *span)]
