"""Turns Python types into JSON Schema, and JSON into their objects."""

from __future__ import annotations

import json
import types
from collections.abc import Callable
from pathlib import PurePath
from typing import Annotated, Any, Union, get_args, get_origin, get_type_hints

_JSON_TYPES = ("object", "array", "string", "integer", "number", "boolean", "null")
_SCHEMA_KEYS = {"$ref", "$schema", "anyOf", "oneOf", "allOf", "enum", "const", "properties"}
_BY_NAME = ("properties", "patternProperties", "$defs")
_DATA = ("default", "const", "enum", "examples")


def keys_for(returns: Any) -> dict[str, Any]:
    """The step's `returns` or its `schema`, whichever can say this."""
    if isinstance(returns, dict):
        kind = returns.get("type")
        is_schema = (kind[0] if isinstance(kind, list) and kind else kind) in _JSON_TYPES
        return {"schema" if is_schema or _SCHEMA_KEYS & returns.keys() else "returns": returns}
    if isinstance(returns, str | list):
        return {"returns": returns}
    schema = _schema_of(returns)
    # Providers want to see at the top that it is an object.
    if name := schema.pop("$ref", "").rpartition("/")[2]:
        schema = {**schema["$defs"][name], **schema}
        if f'/{name}"' not in json.dumps(schema):
            del schema["$defs"][name]
    return {"schema": _untitled({key: each for key, each in schema.items() if each != {}})}


def value_of(returns: Any, found: object) -> Any:
    """Raises `ValueError` if the class refuses what its schema allowed."""
    return found if isinstance(returns, dict | str | list) else _convert(found, returns)


def sample_returned_by(function: Callable[..., Any]) -> object:
    """JSON data that fits its annotation. Raises `TypeError` if it has none that says enough."""
    from threadle.sdk.samples import sample_of

    try:
        schema = _schema_of(function if isinstance(function, type) else hint_of(function, "return"))
    except (KeyError, NameError):
        raise TypeError("it has no annotation") from None
    return sample_of(schema, schema)


def hint_of(function: Callable[..., Any], name: str) -> Any:
    """One annotation alone, since another may name what only a type checker imports."""
    written = getattr(function, "__annotations__", {})[name]
    holder = type("_", (), {"__annotations__": {name: written}})
    known = getattr(function, "__globals__", {})
    return get_type_hints(holder, {}, known, include_extras=True)[name]


def argument_from(text: str, hint: Any) -> Any:
    """A param's text as a value of the type. Raises `ValueError`."""
    if get_origin(hint) is Annotated and isinstance(get_args(hint)[-1], str):
        hint = get_args(hint)[0]
    if get_origin(hint) in (Union, types.UnionType):
        given = [each for each in get_args(hint) if each is not type(None)]
        hint = given[0] if len(given) == 1 else hint
    if hint in (str, Any, object, type(None)):
        return text
    if isinstance(hint, type) and issubclass(hint, PurePath):
        return hint(text)
    if hint is bool:
        text = text.strip().lower()
    try:
        return _convert(json.loads(text), hint)
    except ValueError:
        return _convert(text, hint, strict=False)


def _schema_of(hint: Any) -> dict[str, Any]:
    if _has_pydantic(hint):
        import pydantic

        return pydantic.TypeAdapter(hint).json_schema()
    import msgspec

    try:
        return msgspec.json.schema(hint, schema_hook=_path_schema)
    except (TypeError, NameError) as error:
        raise TypeError(f"returns={hint!r} cannot be said in JSON Schema: {error}") from None


def _convert(found: object, hint: Any, *, strict: bool = True) -> Any:
    if type(found) is hint:
        return found
    if _has_pydantic(hint):
        import pydantic

        return pydantic.TypeAdapter(hint).validate_json(json.dumps(found))
    import msgspec

    try:
        return msgspec.convert(found, hint, strict=strict, dec_hook=_path_from)
    except msgspec.ValidationError as error:
        raise ValueError(str(error)) from None


def _has_pydantic(hint: Any) -> bool:
    return hasattr(hint, "__pydantic_validator__") or any(map(_has_pydantic, get_args(hint)))


def _path_schema(hint: type) -> dict[str, Any]:
    if issubclass(hint, PurePath):
        return {"type": "string"}
    raise NotImplementedError


def _path_from(hint: type, found: Any) -> object:
    return hint(found) if issubclass(hint, PurePath) else found


def _untitled(schema: Any) -> Any:
    """A title is only a class's name, and renaming that is no new request."""
    if isinstance(schema, list):
        return [_untitled(each) for each in schema]
    if not isinstance(schema, dict):
        return schema
    clean = {}
    for key, inner in schema.items():
        if key in _BY_NAME:
            clean[key] = {name: _untitled(each) for name, each in inner.items()}
        elif key != "title":
            clean[key] = inner if key in _DATA else _untitled(inner)
    return clean
