"""Splits a command line into words, as a shell would, with each `{{ }}` kept whole."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from threadle import Problem, Refused

_SHELL_SYNTAX = "|&;<>*$`\n"
_STARTS_SHELL_SYNTAX = "~#"
"""Only at the start of a word: a home folder and a comment."""
_ASSIGNMENT = re.compile(r"\s*[A-Za-z_]\w*=")


class Slot(NamedTuple):
    """Stands for a value in a word."""

    template: str
    is_param: bool = False


Word = tuple[str | Slot, ...]


def split_line(pieces: Sequence[str | Slot], path: str) -> list[Word]:
    """Raises `Refused` for what only a shell would understand."""
    words: list[Word] = []
    word: list[str | Slot] | None = None
    quote, opened, is_escaped = "", 0, False
    units = list(_units(pieces))
    while units and str(units[-1][1]).isspace():
        units.pop()

    def refused(offset: int, why: str) -> Refused:
        return Refused(Problem(Problem.at(path, why), offset=offset))

    if pieces and isinstance(pieces[0], str) and _ASSIGNMENT.match(pieces[0]):
        raise refused(0, "no shell reads this line, so it sets no variable. Put that in `env`.")
    for at, (offset, unit) in enumerate(units):
        following = units[at + 1][1] if at + 1 < len(units) else ""
        if is_escaped:
            is_escaped = False
            if unit == "\n":
                continue
        elif isinstance(unit, Slot):
            pass
        elif unit == "\\" and quote != "'" and (not quote or following in tuple('"\\$`\n')):
            is_escaped = bool(following)
            if is_escaped:
                continue
        elif unit == quote or (not quote and unit in "'\""):
            quote, opened, word = "" if quote else unit, offset, word or []
            continue
        elif not quote and unit in _SHELL_SYNTAX and (words or word is not None or unit != "\n"):
            raise refused(offset, _why_not(unit + unit * (following == unit and unit in "|&>")))
        elif not quote and word is None and unit in _STARTS_SHELL_SYNTAX:
            raise refused(offset, _why_not(unit))
        elif not quote and unit.isspace():
            words += [] if word is None else [_joined(word)]
            word = None
            continue
        word = word or []
        word.append(unit)
    if quote:
        raise refused(opened, f"this {quote} is never closed")
    return words if word is None else [*words, _joined(word)]


def _units(pieces: Sequence[str | Slot]) -> Iterator[tuple[int, str | Slot]]:
    """Each character and each slot, with its offset in the line."""
    offset = 0
    for piece in pieces:
        yield from [(offset, piece)] if isinstance(piece, Slot) else enumerate(piece, offset)
        offset += len(piece.template if isinstance(piece, Slot) else piece)


def _joined(units: list[str | Slot]) -> Word:
    runs: list[list[str] | Slot] = []
    for unit in units:
        if isinstance(unit, Slot):
            runs.append(unit)
        elif runs and isinstance(runs[-1], list):
            runs[-1].append(unit)
        else:
            runs.append([unit])
    return tuple(run if isinstance(run, Slot) else "".join(run) for run in runs)


def _why_not(syntax: str) -> str:
    if syntax == "\n":
        return (
            "this is one command, and no shell reads its second line. Use `shell` for several, "
            "or end the line with \\ to go on with the same one."
        )
    return (
        f"no shell reads this line, so {syntax} would do nothing. Use `shell` in place of `run`, "
        "or put it in quotes to pass it to the program as it is."
    )
