"""Fills the placeholders of a skill's text, in the syntax that Claude Code documents."""

from __future__ import annotations

import re
from collections.abc import Mapping
from itertools import islice

from threadle.sdk.front_matter import FrontMatter

_MOST_WORDS = 1000
_NUMBER = r"\d{1,3}(?!\w|\.\d)"
_QUOTED = re.compile(r"""\\(["' ])|"((?:\\.|[^"\\])*)"|(?<!\w)'([^']*)'""")
_WORD = re.compile(rf"(?:{_QUOTED.pattern}|\S)+")


def with_variables(text: str, variables: Mapping[str, str]) -> str:
    return re.sub(r"\$\{(\w+)\}", lambda found: variables.get(found[1], found[0]), text)


def filled(front: FrontMatter, given: str, variables: Mapping[str, str]) -> str:
    """The body with its placeholders filled, in one pass, so that nothing in the input is taken for
    a placeholder."""
    words = [_QUOTED.sub(_unquoted, word[0]) for word in islice(_WORD.finditer(given), _MOST_WORDS)]
    names = [name for name in front.words("arguments") if not name.isdigit()]
    named = "|".join(map(re.escape, sorted(names, key=len, reverse=True))) or "(?!)"
    has_all, has_numbers = False, _has_numbered_arguments(front)

    def fill(found: re.Match[str]) -> str:
        nonlocal has_all
        match found.lastgroup:
            case "escaped":
                return "$"
            case "variable":
                return with_variables(found[0], variables)
            case "all":
                has_all = True
                return given
            case "name":
                return "".join(words[names.index(found["name"]) :][:1])
        index = int(found["index"] or found["number"])
        return words[index] if index < len(words) and (found["index"] or has_numbers) else found[0]

    body = re.sub(
        rf"(?P<escaped>(?<!\\)\\\$(?=\d|ARGUMENTS|(?:{named})(?![\w\[])))"
        r"|\$(?:(?P<variable>\{\w+\})|ARGUMENTS\[(?P<index>\d{1,9})\]|(?P<all>ARGUMENTS)\b"
        rf"|(?P<number>{_NUMBER})|(?P<name>{named})(?![\w\[]))",
        fill,
        front.body.strip(),
    )
    return body if has_all or not given else f"{body}\n\nARGUMENTS: {given}"


def _has_numbered_arguments(front: FrontMatter) -> bool:
    """Whether `$1` means an argument. In a skill that was written for another CLI, `$1` is a price
    or part of a shell command."""
    prose = " ".join(front.body.split("`")[::2])
    is_declared = any(front.source(key) is not None for key in ("argument-hint", "arguments"))
    return is_declared or bool(re.search(r"(?<!\\)\$0(?!\w|\.\d)", prose))


def _unquoted(found: re.Match[str]) -> str:
    return found[1] or found[3] or re.sub(r'\\(["\\])', r"\1", found[2] or "")
