"""Gives an expression its value, within limits of time and size."""

from __future__ import annotations

import functools
import itertools
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from threadle.errors import StepError
from threadle.graph import filters
from threadle.graph.comparing import as_text, described, holds
from threadle.graph.expressions import UNDEFINED, Expression, Reference, as_argument, refuse
from threadle.graph.templates import ESCAPE
from threadle.graph.value_types import compact_json, parse_json
from threadle.shortening import one_line

if TYPE_CHECKING:
    import minijinja

FUEL = 2_000_000
"""minijinja charges for instructions and for the size of what they make."""


class Absent(NamedTuple):
    """This stands in place of a value that is missing."""

    why: str


Lookup = Callable[[Reference], Any]
"""Gives the value at a reference's path, or `Absent`."""


def evaluate(expression: Expression, lookup: Lookup) -> Any:
    """A JSON value. Raises `StepError`."""

    def value(index: int, *computed: Any) -> Any:
        reference = expression.references[index]
        found = field_of(lookup(reference), computed)
        if reference.guarded:
            return [] if isinstance(found, Absent) else [found]
        if isinstance(found, Absent):
            raise ValueError(f'{found.why}. Guard it with an "if", or with | default("…")')
        return found

    try:
        return value(0) if expression.code is None else _by_library(expression.code, value)
    except (ValueError, TypeError, AttributeError) as error:
        why = f"{one_line(expression.text, 120)} has no value: {error}"
        raise StepError(why, retry=False) from None


def field_of(value: Any, path: Sequence[Any]) -> Any:
    for key in path:
        if isinstance(value, Absent):
            break
        try:
            value = value[key]
        except (LookupError, TypeError):
            part = "field" if isinstance(key, str) else "element"
            value = Absent(f"{described(value)} has no {part} {compact_json(key)[:60]}")
    return value


def check_syntax(expression: Expression) -> None:
    """Raises `Refused`, with the offset."""
    if expression.code is None:
        return
    import minijinja

    try:
        _environment().undeclared_variables_in_str(f"{{{{ {expression.source} }}}}")
    except minijinja.TemplateError as error:
        before = expression.source.encode()[: max((error.range or (0, 0))[0] - 3, 0)]
        first = expression.start + expression.text.index(expression.source)
        why = (error.detail or error.message).replace("end of variable block", "end")
        advice = f" {ESCAPE}" * expression.text.startswith("{{")
        refuse(
            f"this is no expression: {why}.{advice}", first + len(before.decode(errors="ignore"))
        )


def _by_library(code: str, value: Callable[..., Any]) -> Any:
    import minijinja

    try:
        result = _environment().eval_expr(as_argument(code), _value=value)
    except minijinja.TemplateError as error:
        if error.kind == "OutOfFuel":
            raise ValueError("it takes too long or makes too much. Use a program for it") from None
        raise ValueError(error.detail or error.message) from None
    return _received(result)


@functools.cache
def _environment() -> minijinja.Environment:
    import minijinja

    return minijinja.Environment(
        fuel=FUEL,
        undefined_behavior="strict",
        globals={"_compare": _compare, "_text": lambda argument: as_text(_received(argument))},
        filters={"_filter": _filter},
    )


def _received(argument: str) -> Any:
    value = parse_json(str(argument))
    if value == UNDEFINED:
        raise ValueError('there is no such field or element. Guard it with | default("…")')
    return value


def _filter(argument: str, name: str, arguments: str) -> Any:
    unnamed, named = _received(arguments)
    value, unnamed, named = filters.checked(name, _received(argument), unnamed, named)
    if name in filters.OWN:
        return filters.OWN[name](value, *unnamed, **named)
    code = as_argument(f"value | {name}(*unnamed{', **named' * bool(named)})")
    return _received(_environment().eval_expr(code, value=value, unnamed=unnamed, named=named))


def _compare(*chain: str) -> bool:
    """Values with signs between them, as in 1 < n < 5."""
    values = map(_received, chain[::2])
    pairs = zip(chain[1::2], itertools.pairwise(values), strict=True)
    return all(holds(sign, left, right) for sign, (left, right) in pairs)
