"""The part of a JSON Schema that `--json-schema` takes.

Claude Code exits on a later draft, an unknown keyword or a pattern that JavaScript cannot read.
What is left here allows more than the schema, never less; the caller checks the whole of it.
"""

from __future__ import annotations

import json
import re
from typing import Any

_PLAIN = {"type", "title", "description", "const", "default", "format", "uniqueItems"}
_BOUNDS = re.compile(r"(min|max)(imum|Length|Items|Properties)|exclusiveM(in|ax)imum")
_LOCAL_REFERENCE = re.compile(r"#(/(\$defs|definitions)/[\w.-]+)?", re.ASCII)
_TOOL_PARAMETER = re.compile(r"[\w.-]{1,64}", re.ASCII)
_LONGEST_ARGUMENT = 100_000


def schema_flags(schema: dict[str, Any] | None) -> list[str]:
    """The flags for a schema. It becomes the input of a tool, which the API takes only as an object
    with plain keys."""
    schema = _with_root_inlined(schema or {})
    if schema.get("type") != "object":
        return []
    top = {key: value for key, value in _relaxed(schema).items() if key not in ("anyOf", "allOf")}
    text = json.dumps(top | {"type": "object"})
    is_plain = all(map(_TOOL_PARAMETER.fullmatch, top.get("properties", ())))
    return ["--json-schema", text] if is_plain and len(text) <= _LONGEST_ARGUMENT else []


def _with_root_inlined(schema: dict[str, Any]) -> dict[str, Any]:
    """A recursive model of pydantic's, or a named one of zod's, is only a reference at the top."""
    match str(schema.get("$ref")).split("/"):
        case ["#", "$defs" | "definitions" as group, name]:
            root = schema.get(group, {}).get(name)
            return {**root, group: schema[group]} if isinstance(root, dict) else schema
    return schema


def _relaxed(schema: Any) -> Any:
    if not isinstance(schema, dict):
        return schema
    kept: dict[str, Any] = {}
    for key, value in schema.items():
        match key, value:
            case "properties" | "$defs" | "definitions", dict():
                kept[key] = {name: _relaxed(part) for name, part in value.items()}
            case "anyOf" | "oneOf" | "allOf", [_, *_]:
                kept[key.replace("oneOf", "anyOf")] = list(map(_relaxed, value))
            # Without the keyword beside it, each of these two would cover more than it did.
            case "items", dict() | bool() if "prefixItems" not in schema:
                kept[key] = _relaxed(value)
            case "additionalProperties", _ if "patternProperties" not in schema:
                kept[key] = _relaxed(value)
            case "enum" | "required", [_, *_]:
                kept[key] = list({json.dumps(each): each for each in value}.values())
            case "type", str() if schema.get("nullable") is True and value != "null":
                kept[key] = [value, "null"]
            case "$ref", str() if _LOCAL_REFERENCE.fullmatch(value):
                kept[key] = value
            case _ if key in _PLAIN or (_BOUNDS.fullmatch(key) and not isinstance(value, bool)):
                kept[key] = value
    return kept
