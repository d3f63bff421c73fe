"""The templates of steps: text in which only `{{ }}` is special."""

from __future__ import annotations

import functools
import re
from collections.abc import Callable, Iterator
from typing import Any

from threadle.errors import Problem, Refused
from threadle.graph.expressions import FILTERS, KEYWORDS, Expression, Reference, read, refuse
from threadle.graph.model import NAME

__all__ = ["FILTERS", "Expression", "Reference"]

RESERVED = KEYWORDS | {"params", "job", "item", "round", "previous", "feedback", "range"}
ESCAPE = 'For the braces themselves, write {{ "{{" }}.'

_OPENING = re.compile(rf"\$\{{\{{+|\{{\{{(?:param:({NAME})\}}\}})?")
_TEXTS_KEPT = 4096


def split(text: str, markers: tuple[str, ...] = ()) -> list[str | Expression]:
    """Its plain text and its expressions, in order. Raises `Refused`, with the offset.

    A marker, such as `input` for `{{input}}`, stays in the plain text.
    """
    pieces, problems = parse(text, markers) if "{{" in text else ([text] if text else [], [])
    if problems:
        raise Refused(*problems)
    return list(pieces)


@functools.lru_cache(_TEXTS_KEPT)
def parse(text: str, markers: tuple[str, ...]) -> tuple[list[str | Expression], list[Problem]]:
    """As `split`, but it reads on past what is wrong, and returns that too."""
    problems: list[Problem] = []
    pieces: list[str | Expression] = []
    kept = ("$", *(f"{{{{{marker}}}}}" for marker in markers))
    done = at = 0
    while (opening := _OPENING.search(text, at)) and len(problems) < Refused.MOST_SHOWN:
        start, at = opening.span()
        if text.startswith(kept, start):
            continue
        if name := opening[1]:
            param = Reference(("params", name), (start + 2, opening.start(1)))
            expression = Expression(opening[0], f"param:{name}", start, (param,), None)
        else:
            try:
                expression = read(text, start, in_braces=True)
            except Refused as refusal:
                why = Problem(refusal.problems[0])
                is_slip = why.startswith(("there is no", "write "))
                problems.append(why if is_slip else Problem(f"{why}. {ESCAPE}", offset=why.offset))
                continue
        pieces += [text[done:start], expression]
        done = at = start + len(expression.text)
    return [piece for piece in (*pieces, text[done:]) if piece], problems


@functools.lru_cache(_TEXTS_KEPT)
def condition(text: str) -> Expression:
    """The expression of an `if`, an `until` or a `for`, which may be in braces."""
    start = len(text) - len(text.lstrip())
    if not text.startswith("{{", start):
        return read(text, 0, in_braces=False)
    expression = read(text, start, in_braces=True)
    if text[start + len(expression.text) :].strip():
        refuse("it must be one expression: leave out the braces", start)
    return expression


def texts_in(value: object, path: str) -> Iterator[tuple[str, str]]:
    """Each text with `{{` in a JSON value, after its path."""
    if isinstance(value, str) and "{{" in value:
        yield path, value
    elif isinstance(value, dict):
        for key, inner in value.items():
            yield from texts_in(inner, f"{path}.{key}")
    elif isinstance(value, list):
        for index, inner in enumerate(value):
            yield from texts_in(inner, f"{path}[{index}]")


def filled(value: Any, fill: Callable[[str], str]) -> Any:
    """A JSON value with each of its texts filled in."""
    if isinstance(value, dict):
        return {key: filled(inner, fill) for key, inner in value.items()}
    if isinstance(value, list):
        return [filled(inner, fill) for inner in value]
    return fill(value) if isinstance(value, str) and "{{" in value else value
