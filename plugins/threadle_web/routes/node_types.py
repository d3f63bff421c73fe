"""All that an editor needs to draw a node of any type, and to judge a wire."""

from __future__ import annotations

import contextlib
from typing import Any, get_args

from threadle import App, NodeType, Refused, Route, config
from threadle.graph.value_types import ValueType
from threadle.sdk.schemas import data_schema
from threadle.sdk.wire_rules import wire_rules
from threadle.structuring import structure
from threadle_web.routes.node_fields import NodeField, fields_of, starting_data, words

Row = dict[str, Any]
_CATEGORIES = ("Text", "Agents", "Flow", "Guards", "Code", "Sessions", "More", "Layout")
_RANKS = {name: rank for rank, name in enumerate(_CATEGORIES)}


@config
class NodeTypeRow:
    id: str
    name: str
    glyph: str
    category: str
    summary: str
    schema: dict[str, Any]
    """The JSON Schema of its `data`."""
    fields: list[NodeField]
    start: dict[str, Any]
    """A new node's `data`."""
    outputs: list[str]
    output_type: str
    output_type_key: str | None
    """The key of `data` that sets another."""
    keeps: list[str]
    """The keys of `data` that a run writes, the whole result first."""
    runs: bool
    asks_user: bool
    is_output: bool
    is_frame: bool
    per_item: bool


@config
class WireRule:
    max_in: int | None
    max_out: int | None
    fed_by: list[str] | None
    never_feeds: list[str]
    role_in: str | None
    role_out: str | None
    named_outputs: list[str]
    needs_wire: bool
    is_frame: bool


@config
class WireRules:
    fits: dict[str, list[str]]
    loop_port: str
    error_port: str
    node_types: dict[str, WireRule]


def list_node_types(app: App) -> list[Row]:
    """Every node type, with all that is needed to draw it."""
    rows = [_described(app, kind) for kind in app.registry.all(NodeType).values()]
    return sorted(rows, key=lambda row: _RANKS.get(row["category"], _RANKS["More"]))


def get_wire_rules(app: App) -> Row:
    """Which wires make sense."""
    return wire_rules(app.registry.all(NodeType))


def _described(app: App, kind: NodeType) -> Row:
    schema = data_schema(kind, app.registry)
    fields = fields_of(app, kind, schema)
    start, name = starting_data(kind, fields), kind.look.name or words(kind.id)
    typing = (f["key"] for f in fields if f.get("options") == list(get_args(ValueType)))
    return {
        "id": kind.id,
        "name": name,
        "glyph": kind.look.glyph or name[:1],
        "category": kind.look.category or _category(kind, fields),
        "summary": kind.summary,
        "schema": schema,
        "fields": fields,
        "start": start,
        "outputs": kind.outputs,
        "outputType": _output_type(kind, start),
        "outputTypeKey": next(typing, None) if kind.value_type else None,
        "keeps": kind.keeps.keys if kind.keeps else (),
        "runs": kind.run is not None,
        "asksUser": kind.asks_user,
        "isOutput": kind.is_output,
        "isFrame": kind.is_frame,
        "perItem": kind.per_item,
    }


def _category(kind: NodeType, fields: list[Row]) -> str:
    if kind.run is None:
        return "Layout"
    if kind.asks_user:
        return "Guards"
    if kind.is_output:
        return "Text"
    return "Agents" if any(field["key"] == "ref.provider" for field in fields) else "More"


def _output_type(kind: NodeType, start: Row) -> ValueType:
    with contextlib.suppress(Refused):
        if kind.value_type:
            return kind.value_type(structure(start, kind.config))
    return "text"


ROUTES = [
    Route("GET /api/node-types", list_node_types, list[NodeTypeRow]),
    Route("GET /api/wire-rules", get_wire_rules, WireRules),
]
