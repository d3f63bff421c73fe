"""Compares the values of expressions, and puts them into words."""

from __future__ import annotations

import operator
from collections.abc import Callable
from typing import Any

from threadle.graph.value_types import compact_json
from threadle.shortening import one_line

OPERATORS: dict[str, Callable[[Any, Any], bool]] = {
    "==": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "in": lambda part, whole: part in whole,
    "not in": lambda part, whole: part not in whole,
}
_KINDS = {str: "text", bool: "a bool", int: "a number", float: "a number", list: "a list"}


def as_text(value: Any) -> str:
    return value if isinstance(value, str) else compact_json(value)


def described(value: Any) -> str:
    return f"{_KINDS.get(type(value), 'the value')} ({one_line(compact_json(value)[:200], 60)})"


def holds(sign: str, left: Any, right: Any) -> bool:
    """Raises ValueError."""
    check_comparable(sign, left, right)
    try:
        return OPERATORS[sign](left, right)
    except TypeError:
        raise ValueError(f"{described(left)} {sign} {described(right)} has no meaning") from None


def check_comparable(sign: str, left: Any, right: Any) -> None:
    """Raises ValueError if their kinds alone would settle the answer."""
    one_is_many = isinstance(left, list | dict) != isinstance(right, list | dict)
    if one_is_many and sign in ("==", "!=") and None not in (left, right):
        why = f"it compares {described(left)} with {described(right)}"
        raise ValueError(f"{why}. To see if it is empty, write | length == 0")
    others = right if sign.endswith("in") and isinstance(right, list) else [right]
    is_scalar = isinstance(left, str | int | float) and others
    if is_scalar and all(
        isinstance(other, str | int | float) and isinstance(other, str) != isinstance(left, str)
        for other in others
    ):
        raise ValueError(
            f"it compares {described(left)} with {described(others[0])}. Convert one with | int, "
            '| float or | string, or give the step a "returns"'
        )
