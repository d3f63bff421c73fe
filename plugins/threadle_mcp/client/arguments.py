"""Makes a tool's arguments from texts, by the tool's schema."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any

from threadle import StepError, canonical_text, parse_json, suggest
from threadle.graph.value_types import ValueType

Schema = Mapping[str, Any]

VALUE_TYPES: dict[str, ValueType] = {
    **{"integer": "int", "number": "float", "boolean": "bool"},
    **dict.fromkeys(("object", "array", "null"), "json"),
}
_KINDS = {bool: "boolean", int: "integer", float: "number", str: "string", dict: "object"}
_DEEPEST = 8


def properties(schema: Schema) -> dict[str, Schema]:
    found = schema.get("properties")
    listed = found.items() if isinstance(found, dict) else ()
    return {name: each if isinstance(each, dict) else {} for name, each in listed}


def required(schema: Schema) -> list[str]:
    return list(map(str, found)) if isinstance(found := schema.get("required"), list) else []


def kinds_of(part: object, root: Schema, depth: int = 0) -> list[str]:
    """The JSON types that a part of a schema allows; none if it does not say."""
    if not isinstance(part, dict) or depth > _DEEPEST:
        return []
    if declared := part.get("type"):
        return list(map(str, declared)) if isinstance(declared, list) else [str(declared)]
    if isinstance(values := [part["const"]] if "const" in part else part.get("enum"), list):
        return [_kind(value) for value in values]
    if isinstance(path := part.get("$ref"), str) and path.startswith("#/"):
        target: object = root
        for key in path[2:].split("/"):
            target = target.get(key) if isinstance(target, dict) else None
        return kinds_of(target, root, depth + 1)
    lists = (part[key] for key in ("anyOf", "oneOf", "allOf") if isinstance(part.get(key), list))
    return [kind for each in lists for arm in each for kind in kinds_of(arm, root, depth + 1)]


def input_name(schema: Schema) -> str:
    """The argument for a wire's text, where the node names none and sets none."""
    names = properties(schema)
    only = required(schema) or list(names)
    return only[0] if "input" not in names and len(only) == 1 else "input"


def arguments_for(
    schema: Schema, given: Mapping[str, object], warn: Callable[[str], None]
) -> dict[str, Any]:
    declared, arguments = properties(schema), {}
    for name, value in given.items():
        kinds = kinds_of(declared.get(name), schema)
        if declared and name not in declared:
            warn(f'it declares no argument "{name}"{suggest(name, declared)}')
        if not isinstance(value, str):
            arguments[name] = value
        elif "string" in kinds or not kinds:
            # Half of a surrogate pair has no form in UTF-8.
            text = value.encode(errors="replace").decode()
            arguments[name] = text if kinds else _by_its_look(text)
        elif value.strip():
            arguments[name] = _converted(name, value, kinds)
    if missing := [name for name in required(schema) if name not in arguments]:
        raise StepError(
            f"it needs a value for {', '.join(missing)}. Set that in params, or name it as "
            "argPort to take it from the wire.",
            retry=False,
        )
    return arguments


def _converted(name: str, text: str, kinds: list[str]) -> object:
    for kind in (kind for kind in VALUE_TYPES if kind in kinds):
        try:
            spelt = canonical_text(text, VALUE_TYPES[kind])
            value = int(spelt) if kind == "integer" else parse_json(spelt)
        except ValueError:
            continue
        if VALUE_TYPES[kind] != "json" or _kind(value) == kind:
            return value
    wanted = " or ".join(dict.fromkeys(kind for kind in kinds if kind != "null")) or "null"
    raise StepError(f'its argument "{name}" takes a JSON {wanted}, not "{text[:40]}"', retry=False)


def _by_its_look(text: str) -> object:
    try:
        value = parse_json(text)
    except ValueError:
        return text
    return value if _kind(value) in ("integer", "number", "object", "array") else text


def _kind(value: object) -> str:
    return "null" if value is None else _KINDS.get(type(value), "array")
