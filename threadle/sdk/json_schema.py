"""JSON Schema for the classes that `structure` builds."""

from __future__ import annotations

import ast
import inspect
import itertools
import math
import textwrap
import types
from typing import Annotated, Any, Literal, Union, get_args, get_origin

import attrs

from threadle.structuring import Above, Between, Matches, json_keys

JsonSchema = dict[str, Any]
DIALECT = "http://json-schema.org/draft-07/schema#"
"""The newest that editors support in full."""
_PLAIN = {str: "string", bool: "boolean", int: "integer", float: "number"}


def schema_of(cls: Any, within: tuple[type, ...] = ()) -> JsonSchema:
    """Docstrings, those under fields too, become descriptions."""
    origin, args = get_origin(cls), get_args(cls)
    if cls in _PLAIN:
        return {"type": _PLAIN[cls]}
    if origin is Literal:
        return {"enum": list(args)}
    if origin is Annotated:
        return schema_of(args[0], within) | _limits(args[1])
    if origin is list:
        return {"type": "array", "items": schema_of(args[0], within)}
    if origin is dict:
        return {"type": "object", "additionalProperties": schema_of(args[1], within)}
    if origin in (Union, types.UnionType):
        schema, *others = (schema_of(arg, within) for arg in args if arg is not type(None))
        if others:
            return {"anyOf": [schema, *others, *[{"type": "null"}] * (type(None) in args)]}
        if "enum" in schema:
            return {**schema, "enum": [*schema["enum"], None]}
        return {**schema, "type": [schema["type"], "null"]} if "type" in schema else schema
    return _record(cls, within) if attrs.has(cls) and cls not in within else {}


def _record(cls: type[Any], within: tuple[type, ...]) -> JsonSchema:
    attrs.resolve_types(cls, include_extras=True)
    keys, described = json_keys(cls), _field_docs(cls)
    fields = [field for field in attrs.fields(cls) if field.init]
    properties = {}
    for field in fields:
        schema = properties[keys[field.name]] = schema_of(field.type, (*within, cls))
        if isinstance(field.default, str | int | float):
            schema["default"] = field.default
        if field.name in described:
            schema["description"] = described[field.name]
    required = [keys[field.name] for field in fields if field.default is attrs.NOTHING]
    about = {"description": inspect.cleandoc(cls.__doc__)} if cls.__doc__ else {}
    return {**about, "type": "object", "properties": properties, "required": required}


def _limits(rule: object) -> JsonSchema:
    match rule:
        case Between(low, high):
            return {"minimum": low} | ({"maximum": high} if high < math.inf else {})
        case Above(low):
            return {"exclusiveMinimum": low}
        case Matches(pattern, _):
            return {"pattern": f"^(?:{pattern})$"}
    return {}


def _field_docs(cls: type) -> dict[str, str]:
    try:
        (definition,) = ast.parse(textwrap.dedent(inspect.getsource(cls))).body
    except (OSError, TypeError, SyntaxError):
        return {}
    docs = {}
    for pair in itertools.pairwise(ast.iter_child_nodes(definition)):
        match pair:
            case ast.AnnAssign(ast.Name(name)), ast.Expr(ast.Constant(str(text))):
                docs[name] = inspect.cleandoc(text)
    return docs
