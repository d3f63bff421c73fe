"""The types that a text can be held to. The rules are JavaScript's, as graph files expect."""

from __future__ import annotations

import json
import math
import re
from collections.abc import Callable
from typing import Any, Literal, NoReturn, get_args

from threadle.graph.json_in_text import JsonInText

ValueType = Literal["text", "int", "float", "bool", "json"]
FITS: dict[str, list[str]] = {
    kind: list(dict.fromkeys([kind, "text", *(["float"] if kind == "int" else [])]))
    for kind in get_args(ValueType)
}
"""For each type of value, the types of input that are sure to take it."""


WHITESPACE = (
    " \t\n\r\v\f\xa0\u1680\u2000\u2001\u2002\u2003\u2004\u2005\u2006\u2007\u2008\u2009\u200a"
    "\u2028\u2029\u202f\u205f\u3000\ufeff"
)


def js_trim(text: str) -> str:
    return text.strip(WHITESPACE)


def utf16_length(text: str) -> int:
    """The text's length in UTF-16 units, which every threshold in a graph file counts."""
    return len(text) if text.isascii() else len(text.encode("utf-16-le", "surrogatepass")) // 2


def canonical_text(text: str, value_type: ValueType) -> str:
    """The usual spelling of `text` as that type. Raises ValueError, saying why, if it is none."""
    return text if value_type == "text" else _CANONICAL[value_type](js_trim(text))


def parse_json(text: str | bytes, each_object: Callable[[Any], Any] | None = None) -> Any:
    """Strict JSON, without the NaN and Infinity that Python lets by. Raises ValueError."""
    try:
        return json.loads(
            text, object_hook=each_object, parse_constant=_no_constant, parse_float=_json_number
        )
    except RecursionError:
        raise ValueError("it is nested too deeply") from None


def compact_json(value: object) -> str:
    text = json.dumps(value, separators=(",", ":"), ensure_ascii=False)
    if not re.search(r"[0-9]e[+-]", text):
        return text
    # Python turns to an exponent sooner than JavaScript does: 0.00001 would become 1e-05.
    string_or_number = r'"(?:[^"\\]++|\\.)*+"|(?<![0-9.])([0-9.]++e[+-][0-9]+)'
    return re.sub(string_or_number, lambda found: _float(found[1]) if found[1] else found[0], text)


def _no_constant(name: str) -> NoReturn:
    raise ValueError(f"{name} is not a JSON value")


def _json_number(text: str) -> float:
    number = float(text)
    if not math.isfinite(number):
        raise ValueError(f"the number {text[:40]} is too large")
    return int(number) if number.is_integer() and abs(number) <= 2**53 else number


def _not_a(what: str, text: str) -> ValueError:
    return ValueError(f'not {what}: "{text[:40]}"')


def _int(text: str) -> str:
    if not re.fullmatch(r"[+-]?[0-9]+", text):
        raise _not_a("an int", text)
    return text


def _float(text: str) -> str:
    number = math.inf
    if re.fullmatch(r"(?i)[+-]?([0-9]+(\.[0-9]*)?|\.[0-9]+)(e[+-]?[0-9]+)?", text):
        number = float(text)
    elif re.fullmatch(r"(?i)0x[0-9a-f]{1,255}|0o[0-7]{1,340}|0b[01]{1,1020}", text):
        number = float(int(text, 0))
    if not math.isfinite(number):
        raise _not_a("a float", text)
    if number == 0:
        return "0"
    if 1e-6 <= abs(number) < 1e21:
        from decimal import Decimal

        return format(Decimal(repr(number)), "f").removesuffix(".0")
    return re.sub(r"e([+-])0", r"e\1", repr(number))


def _bool(text: str) -> str:
    try:
        return {"true": "true", "1": "true", "false": "false", "0": "false"}[text.lower()]
    except KeyError:
        raise _not_a("a bool (true/false/1/0)", text) from None


def _json(text: str) -> str:
    try:
        return compact_json(parse_json(text))
    except ValueError as error:
        why = error
    if ("```" in text or "~~~" in text) and (fenced := JsonInText(text).only()) is not None:
        try:
            return compact_json(parse_json(fenced))
        except ValueError as error:
            why = error
    raise ValueError(f"not valid JSON: {why}")


_CANONICAL: dict[str, Callable[[str], str]] = {
    "int": _int,
    "float": _float,
    "bool": _bool,
    "json": _json,
}
