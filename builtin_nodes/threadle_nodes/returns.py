"""The type language of `returns`: `text`, `int`, `float`, `bool`, `a | b`, `[T]` and `{f: T}`."""

from __future__ import annotations

import itertools
import re
from collections.abc import Iterator
from typing import Any

from threadle import Problem, Refused, compact_json, shortened, suggest

Schema = dict[str, Any]

_PLAIN = {"text": "string", "int": "integer", "float": "number", "bool": "boolean"}
_OTHER_NAMES = {
    **{kind: name for name, kind in _PLAIN.items()},
    **{"str": "text", "list": "[text]", "array": "[text]", "object": "{field: text}"},
}
_FITS: dict[str, tuple[tuple[type, ...], str]] = {
    "string": ((str,), "text"),
    "integer": ((int,), "a whole number"),
    "number": ((int, float), "a number"),
    "boolean": ((bool,), "true or false"),
    "array": ((list,), "a list"),
    "object": ((dict,), "an object"),
}
_FORMS = "A type is text, int, float, bool, [TYPE], {field: TYPE}, or a choice such as a | b."
_MOST_LEVELS = 16
_MOST_PROBLEMS = 8


def schema_of(returns: object, path: str = "data.returns", level: int = 0) -> Schema:
    """The JSON Schema that means the same. Raises `Refused`."""
    if level > _MOST_LEVELS:
        raise Refused(Problem.at(path, f"it is nested more than {_MOST_LEVELS} levels deep"))
    match returns:
        case str() if returns.strip() in _PLAIN:
            return {"type": _PLAIN[returns.strip()]}
        case str() if "|" in returns:
            return {"type": "string", "enum": _words(returns, path)}
        case str():
            meant = _OTHER_NAMES.get(returns.strip().lower())
            hint = f" — write {meant}." if meant else suggest(returns, _PLAIN)
            why = f'there is no type "{shortened(returns, 40)}"{hint} {_FORMS}'
        case [item]:
            return {"type": "array", "items": schema_of(item, f"{path}[0]", level + 1)}
        case list():
            why = "a list names one type, as in [text]. For a choice of words, write a | b."
        case dict() if returns:
            fields = {k: schema_of(v, f"{path}.{k}", level + 1) for k, v in returns.items()}
            closed = {"required": list(fields), "additionalProperties": False}
            return {"type": "object", "properties": fields, **closed}
        case _:
            why = f"it names no type. {_FORMS}"
    raise Refused(Problem.at(path, why))


def problems(schema: Schema, found: object) -> str:
    """What is wrong with a value, for a schema from `schema_of`. More fields do no harm."""
    return "; ".join(itertools.islice(_problems(schema, found, "$"), _MOST_PROBLEMS))


def _words(choice: str, path: str) -> list[str]:
    words = [word.strip() for word in choice.split("|")]
    if not all(re.fullmatch(r"[^\[\]{}]+", word) for word in words):
        raise Refused(Problem.at(path, "a choice has a word on each side of |, as in a | b"))
    if all(word in (*_PLAIN, "null", "none") for word in words):
        why = "| chooses among words, not among types. For that, give a JSON Schema instead."
        raise Refused(Problem.at(path, why))
    return list(dict.fromkeys(words))


def _problems(schema: Schema, found: Any, path: str) -> Iterator[str]:
    classes, meaning = _FITS[schema["type"]]
    if "enum" in schema:
        meaning = f"one of {', '.join(schema['enum'])}"
    if type(found) not in classes or found not in schema.get("enum", [found]):
        yield f"{path} must be {meaning}, not {shortened(compact_json(found), 60)}"
    elif isinstance(found, list):
        for index, item in enumerate(found):
            yield from _problems(schema["items"], item, f"{path}[{index}]")
    elif isinstance(found, dict):
        for name, field in schema["properties"].items():
            if name in found:
                yield from _problems(field, found[name], f"{path}.{name}")
            else:
                yield f"{path}.{name} is missing"
