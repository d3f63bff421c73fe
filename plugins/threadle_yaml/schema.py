"""The JSON Schema of a YAML workflow, for an editor's completion and checks."""

from __future__ import annotations

from typing import Any, get_args

from threadle.app import App
from threadle.graph.model import NAME, Edge, Graph
from threadle.graph.node_type import NodeType
from threadle.graph.value_types import ValueType
from threadle.sdk.json_schema import JsonSchema, schema_of
from threadle.sdk.schemas import data_schema
from threadle.sdk.short_forms import short_forms
from threadle_yaml import keys
from threadle_yaml.node_data import default_keys

_STEPS: JsonSchema = {"$ref": "#/definitions/steps"}
_COMMON: dict[str, JsonSchema] = {
    "label": {"type": "string", "description": "Its name in the log. Its id otherwise."},
    "timeout": {"type": ["string", "number"], "description": "A time limit, such as 90s or 10m."},
    "isolation": {
        "enum": ["worktree", "sandbox", "none"],
        "description": "Whether it works in a copy, and whether it is confined to that.",
    },
    "wired": {"type": "boolean", "description": "Its wires alone say when it runs, and on what."},
}
_PARAM: JsonSchema = {
    "type": ["object", "array", "string", "null"],
    "description": "A default text, or the param's type, default and description.",
    "properties": {
        "type": {"enum": list(get_args(ValueType))},
        "default": {"description": "Without one, a run must give a value."},
        "description": {"type": "string"},
        "required": {"type": "boolean", "description": "A run is refused while it is blank."},
    },
    "additionalProperties": False,
}


def workflow_schema(app: App) -> JsonSchema:
    forms = {key: form for key, form in short_forms(app.registry).items() if key != "uses"}
    own = {key: form.schema(app.registry)["properties"] for key, form in forms.items()}
    kinds = {key: fields | _described(keys.INPUT) for key, fields in own.items()}
    kinds["workflow"] = _described(keys.SUBWORKFLOW) | {
        "workflow": {"type": ["string", "object"], "description": "Runs another workflow's file."}
    }
    kinds["uses"] = _uses(app) | _described(keys.INPUT)
    kinds["steps"] = _described(keys.BLOCK) | {"steps": _STEPS}
    kinds["steps"]["for"]["type"] = ["string", "array"]
    general = _described(keys.ANY_STEP | keys.IN_FRAME) | _COMMON
    general["after"]["type"] = ["array", "string"]
    step = {
        "type": "object",
        "properties": {key: fields[key] for key, fields in kinds.items()} | general,
        "anyOf": [{"required": [key]} for key in kinds],
        "allOf": [
            *(_given(key, _closed(general | fields)) for key, fields in kinds.items()),
            *_data_of_types(app),
        ],
    }
    options = {key: each for fields in own.values() for key, each in fields.items()} | general
    graph = schema_of(Graph)
    top = {
        **{name: _top(graph, key) for name, key in keys.TOP.items()},
        "defaults": _closed({key: options[key] for key in default_keys(forms)})
        | {"description": "Keys for every agent and program that lacks them."},
        "params": {
            "type": ["object", "null"],
            "description": "What a run may be given with --param.",
            "propertyNames": {"pattern": f"^{NAME}$"},
            "additionalProperties": _PARAM,
        },
        "steps": _STEPS,
        "wires": {"type": "array", "items": {"anyOf": [{"type": "string"}, schema_of(Edge)]}},
        **_described({"output": keys.OUTPUT}),
    }
    steps = {
        "type": ["object", "null"],
        "description": "Steps by their ids. Each waits for all above it.",
        "additionalProperties": step,
    }
    whole = _closed(top) | {"required": ["steps"], "patternProperties": {"^x-": {}}}
    whole |= {"title": "threadle workflow", "definitions": {"steps": steps}}
    return {key: _as_typed(each) for key, each in whole.items()}


def _uses(app: App) -> dict[str, JsonSchema]:
    types = app.registry.all(NodeType).values()
    known = {"enum": [each.id for each in types], "enumDescriptions": [t.summary for t in types]}
    about = "A node type, or the name of a custom node."
    return {
        "uses": {"anyOf": [known, {"type": "string"}], "description": about},
        "with": {"type": ["object", "null"], "description": "Its data, or a custom node's params."},
    }


def _data_of_types(app: App) -> list[JsonSchema]:
    rules = []
    for kind in app.registry.all(NodeType).values():
        fields = data_schema(kind, app.registry)["properties"]
        data = {"properties": {key: each for key, each in fields.items() if key != "type"}}
        is_used = {"properties": {"uses": {"const": kind.id}}, "required": ["uses"]}
        rules.append({"if": is_used, "then": {"properties": {"with": data}}})
    return rules


def _described(table: dict[str, keys.Key]) -> dict[str, JsonSchema]:
    return {name: schema_of(key.type) | {"description": key.about} for name, key in table.items()}


def _top(graph: JsonSchema, key: keys.Key) -> JsonSchema:
    """With the limits that the graph's own schema has for it."""
    for name in key.path.split("."):
        graph = graph["properties"].get(name) or schema_of(key.type)
    return graph | {"description": key.about}


def _closed(properties: dict[str, JsonSchema]) -> JsonSchema:
    return {"type": "object", "properties": properties, "additionalProperties": False}


def _given(key: str, then: JsonSchema) -> JsonSchema:
    return {"if": {"required": [key]}, "then": then}


def _as_typed(schema: Any) -> Any:
    """An editor takes `3.10` and `true` for a number and a bool, where the loader keeps text."""
    if isinstance(schema, list):
        return [_as_typed(each) for each in schema]
    if not isinstance(schema, dict):
        return schema
    schema = {key: _as_typed(each) for key, each in schema.items()}
    kinds = [schema["type"]] if isinstance(schema.get("type"), str) else schema.get("type")
    if isinstance(kinds, list) and "string" in kinds:
        schema["type"] = list(dict.fromkeys([*kinds, "number", "boolean"]))
    return schema
