"""Tells which schemas OpenAI's strict mode takes. It refuses a request with any other."""

from typing import Any

_KEYWORDS = {"type", "description", "title", "enum", "properties", "required", "items", "anyOf"}
_KEYWORDS |= {"additionalProperties", "minimum", "maximum", "minItems", "maxItems"}


def is_strict(schema: dict[str, Any]) -> bool:
    return schema.get("type") == "object" and "anyOf" not in schema and _fits(schema, 0)


def _fits(schema: Any, depth: int) -> bool:
    if not isinstance(schema, dict) or not schema.keys() <= _KEYWORDS or depth > 5:
        return False
    kinds = schema.get("type") or ()
    fields = schema.get("properties", {})
    closed = schema.get("additionalProperties") is False and "properties" in schema
    if "object" in kinds and not (closed and set(schema.get("required", ())) == fields.keys()):
        return False
    items = [schema.get("items")] if "array" in kinds else []
    parts = [*fields.values(), *items, *schema.get("anyOf", ())]
    return bool(kinds or "anyOf" in schema) and all(_fits(part, depth + 1) for part in parts)
