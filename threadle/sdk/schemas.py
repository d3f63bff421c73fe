"""The JSON Schemas of the files that users write."""

from __future__ import annotations

from threadle.actions.extensions import WorkflowFormat
from threadle.app import App
from threadle.errors import UsageError
from threadle.extensions import FileSchema
from threadle.graph.model import SCHEMA, Graph
from threadle.graph.node_type import NodeType
from threadle.registry import Registry
from threadle.sdk.json_schema import DIALECT, JsonSchema, schema_of
from threadle.structuring import suggest

_GRAPH = "graph"


def file_schema(app: App, name: str = _GRAPH) -> JsonSchema:
    if name == _GRAPH:
        return {"$schema": DIALECT, "title": SCHEMA, **_graph_schema(app.registry)}
    formats = {
        key: each.schema for key, each in app.registry.all(WorkflowFormat).items() if each.schema
    }
    if name in formats:
        return {"$schema": DIALECT, **formats[name](app)}
    if name not in app.registry.all(FileSchema):
        known = [_GRAPH, *formats, *app.registry.all(FileSchema)]
        raise UsageError(
            f'there is no schema "{name}"{suggest(name, known)} Known: {", ".join(known)}.'
        )
    return {
        "$schema": DIALECT,
        "title": name,
        **schema_of(app.registry.all(FileSchema)[name].config),
    }


def _graph_schema(registry: Registry) -> JsonSchema:
    schema = schema_of(Graph)
    top = schema["properties"]
    node, settings = top["nodes"]["items"], top["settings"]
    settings["additionalProperties"] = False
    not_in_data = dict.fromkeys([*node["properties"], *settings["properties"]], False)
    for harmless in ("id", "type", "position"):
        del not_in_data[harmless]
    for record in (top, node["properties"]):
        record.update(dict.fromkeys(settings["properties"], False))
    top["$schema"] = {"const": SCHEMA}
    kinds = registry.all(NodeType).values()
    node["properties"]["type"] |= {
        "enum": [kind.id for kind in kinds],
        "enumDescriptions": [kind.summary for kind in kinds],
    }
    node["allOf"] = []
    for kind in kinds:
        data = data_schema(kind, registry)
        not_on_node = sorted(data["properties"].keys() - node["properties"].keys() - {"label"})
        data["properties"] = {**not_in_data, **data["properties"]}
        own = {"properties": {**dict.fromkeys(not_on_node, False), "data": data}}
        needs_data = ["data"] if data["required"] or "anyOf" in data else []
        node["allOf"].append(_when("type", kind.id, {**own, "required": needs_data}))
    return schema


def data_schema(kind: NodeType, registry: Registry) -> JsonSchema:
    data = {"properties": {}, "required": [], **schema_of(kind.config), "description": kind.summary}
    fields = data["properties"]
    fields["type"] = {"const": kind.id}
    fields.setdefault("label", {"type": "string", "description": "Its name in the log."})
    for option in kind.options(registry):
        fields |= schema_of(option.config)["properties"]
    if key := kind.from_file:
        about = f"A UTF-8 file that holds the {key}, relative to the graph file."
        fields[f"{key}File"] = {"type": "string", "description": about}
        if key in data["required"]:
            data["required"].remove(key)
            data["anyOf"] = [{"required": [key]}, {"required": [f"{key}File"]}]
    if kind.variants:
        key, configs = kind.variants.key, kind.variants.configs(registry)
        fields[key]["enum"] = list(configs)
        data["allOf"] = [_when(key, name, schema_of(config)) for name, config in configs.items()]
    return data


def _when(key: str, value: str, then: JsonSchema) -> JsonSchema:
    return {"if": {"properties": {key: {"const": value}}, "required": [key]}, "then": then}
