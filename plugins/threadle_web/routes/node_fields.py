"""Turns the JSON Schema of a node's data into the flat list of fields that a form shows."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import Any, Literal

from threadle import App, NodeType, Picker, config
from threadle.structuring import json_keys
from threadle_web.routes.pickers import ANY_PROVIDER, OWN_CHOICE, picker_for

Json = dict[str, Any]
_ON_CARD = 3
_UNITS = {" ms": " (ms)", " usd": " ($)"}


@config
class FieldPicker:
    route: str
    fills: dict[str, str]
    label: list[str]
    detail: list[str]
    rows: str | None
    extra: list[dict[str, Any]]
    narrowed_by: str | None
    palette: str | None
    defines: bool


@config
class FieldCondition:
    key: str
    value: str


@config
class PlainField:
    key: str
    """A path in `data`, such as `ref.name`."""
    label: str
    kind: Literal[
        "text", "multiline", "integer", "number", "boolean", "choice", "lines", "records", "json"
    ]
    required: bool
    description: str | None = None
    default: Any = None
    options: list[Any] | None = None
    minimum: float | None = None
    maximum: float | None = None
    exclusive_minimum: float | None = None


@config
class NodeField(PlainField):
    on_card: bool = False
    advanced: bool = False
    when: FieldCondition | None = None
    """It applies only while another key has this value."""
    picker: FieldPicker | None = None
    items: list[PlainField] | None = None
    """The fields of each of its records."""


def fields_of(app: App, kind: NodeType, schema: Json) -> list[Json]:
    fields = [field for field in _flattened(schema) if field["key"] not in ("type", "label")]
    for variant in schema.get("allOf", ()):
        ((key, rule),) = variant["if"]["properties"].items()
        when = {"key": key, "value": rule["const"]}
        fields += [field | {"when": when} for field in _flattened(variant["then"])]
    look, keys = kind.look, {field["key"] for field in fields}
    for field in fields:
        key = field["key"]
        if field["kind"] == "text" and key in (*look.multiline, *kind.templates, kind.from_file):
            field["kind"] = "multiline"
        field["label"] = look.labels.get(key, field["label"])
        field["required"] |= key == kind.from_file and "anyOf" in schema
        field["advanced"] = key in look.advanced or key == f"{kind.from_file}File"
        if picker := picker_for(app, kind, key, keys):
            names = json_keys(FieldPicker)
            field["picker"] = {names[name]: getattr(picker, name) for name in Picker._fields}
    small = (
        f for f in fields if f["kind"] not in ("json", "records", "lines") and not f["advanced"]
    )
    likely = sorted(small, key=lambda field: not (field["required"] or "picker" in field))
    card = [field["key"] for field in likely[:_ON_CARD]] if look.card is None else look.card
    return [field | {"onCard": field["key"] in card} for field in fields]


def starting_data(kind: NodeType, fields: list[Json]) -> Json:
    """The type's own, with a value for each required key that it leaves out."""
    data: Json = {}
    asks_provider = any(f["required"] and f["key"].endswith("provider") for f in fields)
    for field in fields:
        if "when" not in field and (
            field["required"] or (field["key"] == "model" and asks_provider)
        ):
            *parents, last = field["key"].split(".")
            within = data
            for parent in parents:
                within = within.setdefault(parent, {})
            within[last] = _first_value(field)
    return {"type": kind.id, **data, **kind.look.start}


def words(name: str) -> str:
    """`timeoutMs` is "Timeout (ms)", and `wait-idle` is "Wait idle"."""
    text = re.sub(r"(?<=[a-z0-9])(?=[A-Z])|[-_.]", " ", name).lower()
    for unit, shown in _UNITS.items():
        text = text.removesuffix(unit) + shown if text.endswith(unit) else text
    return text.capitalize()


def _flattened(schema: Json, prefix: str = "", needed: bool = True) -> Iterator[Json]:
    for name, part in schema.get("properties", {}).items():
        required = needed and name in schema.get("required", ())
        if part.get("properties"):
            yield from _flattened(part, f"{prefix}{name}.", required)
            continue
        field = {"key": prefix + name, "label": words(name), "kind": _kind(part)}
        kept = ("description", "default", "minimum", "maximum", "exclusiveMinimum")
        field |= {"required": required} | {key: part[key] for key in kept if key in part}
        if "enum" in part:
            field["options"] = [option for option in part["enum"] if option not in (None, "")]
        elif part.get("type") == ["boolean", "null"] and part.get("default") is None:
            # Unset is a third state, which a checkbox would show as off.
            field |= {"kind": "choice", "options": [True, False]}
        if field["kind"] == "records":
            field["items"] = list(_flattened(part["items"]))
        yield field


def _kind(schema: Json) -> str:
    if "enum" in schema:
        return "choice"
    named = schema.get("type")
    match named[0] if isinstance(named, list) else named:
        case "string":
            return "text"
        case "integer" | "number" | "boolean" as plain:
            return str(plain)
        case "array" if schema.get("items", {}).get("properties"):
            return "records"
        case "array" if schema.get("items", {}).get("type") == "string":
            return "lines"
    return "json"


def _first_value(field: Json) -> Any:
    name = field["key"].rpartition(".")[2]
    if field.get("options"):
        return field["options"][0]
    if field["kind"] in ("integer", "number"):
        return field.get("minimum", field.get("exclusiveMinimum", -1) + 1)
    empty: Json = {"boolean": False, "lines": [], "records": [], "json": {}}
    return empty.get(field["kind"], {"provider": ANY_PROVIDER, "model": OWN_CHOICE}.get(name, ""))
