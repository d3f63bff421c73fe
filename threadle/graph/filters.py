"""Checks what a filter is given, where the library would make a wrong result of it in silence."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from threadle.graph.comparing import OPERATORS, as_text, check_comparable, described
from threadle.graph.expressions import LIST_FILTERS, SIGNS_OF_TESTS, TEXT_FILTERS

_ATTRIBUTE_COMES_FIRST = ("selectattr", "rejectattr", "groupby")
_SELECTING = ("select", "reject", "selectattr", "rejectattr")


def checked(
    name: str, value: Any, unnamed: list[Any], named: dict[str, Any]
) -> tuple[Any, list[Any], dict[str, Any]]:
    """The value and the arguments to call the filter with. Raises ValueError."""
    if name in LIST_FILTERS:
        return _checked_list(name, value, unnamed, named)
    if name == "truncate":  # Jinja takes these by position too, and the library does not.
        unnamed, named = (
            [],
            dict(zip(("length", "killwords", "end"), unnamed, strict=False)) | named,
        )
    if name == "format":
        unnamed = [each if type(each) in (int, float) else as_text(each) for each in unnamed]
    return as_text(value) if name in TEXT_FILTERS else value, unnamed, named


def _checked_list(
    name: str, value: Any, unnamed: list[Any], named: dict[str, Any]
) -> tuple[Any, list[Any], dict[str, Any]]:
    if not isinstance(value, list | dict):
        raise ValueError(
            f"{name} takes a list, not {described(value)}. For the lines of a text, add | lines; "
            'for JSON, give the step a "returns"'
        )
    attribute, test = named.get("attribute"), unnamed
    if name in _ATTRIBUTE_COMES_FIRST and unnamed:
        attribute, *test = unnamed
    elements = list(value)
    if (
        attribute is not None
        and "default" not in named
        and test not in (["defined"], ["undefined"])
    ):
        elements = [_attribute(each, str(attribute)) for each in elements]
    if name in _SELECTING and test[1:] and (sign := _sign_of(test[0])):
        # One of each kind tells as much as all, which could take as long as their product.
        right = _one_of_each_kind(test[1]) if isinstance(test[1], list) else test[1]
        for element in _one_of_each_kind(elements):
            check_comparable(sign, element, right)
    if name == "join":
        named = {key: each for key, each in named.items() if key != "attribute"}
        return [as_text(each) for each in elements], unnamed, named
    return value, unnamed, named


def _sign_of(test: Any) -> str | None:
    return test if str(test) in OPERATORS else SIGNS_OF_TESTS.get(str(test))


def _one_of_each_kind(values: list[Any]) -> list[Any]:
    return list({type(each): each for each in values}.values())


def _attribute(element: Any, path: str) -> Any:
    found = element
    for key in path.split("."):
        try:
            found = found[int(key) if isinstance(found, list) else key]
        except (LookupError, TypeError, ValueError):
            raise ValueError(
                f'{described(element)} has no field "{path[:60]}". If only some have it, first '
                f'write | selectattr("{path[:60]}", "defined")'
            ) from None
    return found


def _lines(text: Any) -> list[str]:
    if not isinstance(text, str):
        raise ValueError(f"lines takes text, not {described(text)}")
    return [line.removesuffix("\r") for line in text.split("\n") if line.strip()]


def _bool(value: Any) -> bool:
    if not isinstance(value, str):
        return bool(value)
    if (word := value.strip().lower()) not in ("true", "false"):
        raise ValueError(f'{described(value)} is no bool. Compare it, as in x != ""')
    return word == "true"


OWN: dict[str, Callable[..., Any]] = {"lines": _lines, "bool": _bool}
"""The filters that the library has no part in."""
