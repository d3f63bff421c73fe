"""A value that a JSON Schema allows, so that a dry run can go on past it."""

import math
from typing import Any
from urllib.parse import unquote

_TEXT = "[dry run]"
_MOST_REPEATS = 1000
_FULL_DEPTH = 4
"""Below so many references only what is required is filled in: types may all hold each other."""
_FORMATS = {
    "date": "2000-01-01",
    "date-time": "2000-01-01T00:00:00Z",
    "duration": "PT1S",
    "email": "dry-run@example.com",
    "hostname": "example.com",
    "ipv4": "192.0.2.1",
    "ipv6": "2001:db8::1",
    "time": "00:00:00",
    "uri": "https://example.com/",
    "uuid": "00000000-0000-4000-8000-000000000000",
}


class _Endless(Exception):
    """A part holds itself. The nearest list, choice or optional field does without it."""


def sample_of(schema: Any, root: dict[str, Any]) -> Any:
    """A `pattern` is not followed."""
    return next(iter(_if_finite(schema, root, ())), None)


def _sample(schema: Any, root: dict[str, Any], within: tuple[str, ...]) -> Any:
    """`within` are the references that led here."""
    match schema:
        case {"const": value} | {"enum": [value, *_]} | {"examples": [value, *_]}:
            return value
        case {"$ref": str(reference), **rest}:
            if reference in within:
                raise _Endless
            return _sample(_merged(_target(reference, root), rest), root, (*within, reference))
        case {"allOf": [first, *others], **rest}:
            return _sample(_merged(first, {**rest, "allOf": others}), root, within)
        case {"anyOf": [_, *_] as choices, **rest} | {"oneOf": [_, *_] as choices, **rest}:
            # Null comes last: what follows can do more with a value.
            is_deep = len(within) >= _FULL_DEPTH
            for choice in sorted(choices, key=lambda each: (each == {"type": "null"}) != is_deep):
                for value in _if_finite(_merged(choice, rest), root, within):
                    return value
            raise _Endless
        case {"type": [_, *_] as types}:
            return _sample({**schema, "type": min(types, key="null".__eq__)}, root, within)
        case {"type": "object"} | {"properties": _}:
            return _object(schema, root, within)
        case {"type": "array"}:
            return _array(schema, root, within)
        case {"type": "integer" | "number"}:
            return _number(schema)
        case {"type": "boolean"}:
            return True
        case {"type": "string"}:
            text = _FORMATS.get(str(schema.get("format")), _TEXT)
            least = min(int(schema.get("minLength", 0)), _MOST_REPEATS)
            return text.ljust(least, ".")[: schema.get("maxLength")]
    return None


def _if_finite(schema: Any, root: dict[str, Any], within: tuple[str, ...]) -> list[Any]:
    try:
        return [_sample(schema, root, within)]
    except _Endless:
        return []


def _target(reference: str, root: dict[str, Any]) -> Any:
    found: Any = root
    for step in unquote(reference).partition("#")[2].split("/")[1:]:
        key = step.replace("~1", "/").replace("~0", "~")
        found = found[int(key)] if isinstance(found, list) else (found or {}).get(key)
    return found


def _merged(one: Any, other: dict[Any, Any]) -> dict[str, Any]:
    one = one if isinstance(one, dict) else {}
    both = {**other, **one}
    for key in ("required", "allOf"):
        if key in one and key in other:
            both[key] = one[key] + other[key]
    if "properties" in both:
        both["properties"] = other.get("properties", {}) | one.get("properties", {})
    return both


def _object(schema: dict[str, Any], root: dict[str, Any], within: tuple[str, ...]) -> Any:
    required = schema.get("required", ())
    parts = dict.fromkeys(required, schema.get("additionalProperties"))
    found = {}
    for key, part in (parts | schema.get("properties", {})).items():
        if key not in required and len(within) >= _FULL_DEPTH:
            continue
        if values := _if_finite(part, root, within):
            found[key] = values[0]
        elif key in required and within:
            raise _Endless
    return found


def _array(schema: dict[str, Any], root: dict[str, Any], within: tuple[str, ...]) -> Any:
    items = schema.get("items")
    if fixed := schema.get("prefixItems") or (isinstance(items, list) and items):
        return [_sample(part, root, within) for part in fixed]
    least = max(schema.get("minItems", 0), len(within) < _FULL_DEPTH)
    count = int(min(least, schema.get("maxItems", least), _MOST_REPEATS))
    return _if_finite(items, root, within) * count if count else []


def _number(schema: dict[str, Any]) -> float:
    """1, if the limits allow it."""
    low, high = schema.get("minimum", -math.inf), schema.get("maximum", math.inf)
    # Draft 4 has a flag where later ones have the number.
    above, below = (
        limit
        if schema.get(key) is True
        else schema[key]
        if type(schema.get(key)) in (int, float)
        else none
        for key, limit, none in (
            ("exclusiveMinimum", low, -math.inf),
            ("exclusiveMaximum", high, math.inf),
        )
    )
    step = schema.get("multipleOf", 1)
    least, most = max(low, above), min(high, below)
    edges = [edge // step * step for edge in (least, most) if math.isfinite(edge)]
    tries = [step, *(edge + n * step for edge in edges for n in (0, 1, -1)), (least + most) / 2]
    return next((n for n in tries if low <= n <= high and above < n < below), step)
