"""Checks the fields that templates use against the shapes of results, as JSON Schemas give them."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from threadle.engine.outline import Outline, Site, item_name
from threadle.engine.plan import PlannedNode
from threadle.engine.script import Use
from threadle.errors import Problem, Refused
from threadle.graph.expressions import refuse
from threadle.structuring import suggest

Shape = Mapping[str, Any]

TEXT: Shape = {"type": "string"}
_OF_TYPE: dict[str, Shape] = {
    "text": TEXT,
    "int": {"type": "integer"},
    "float": {"type": "number"},
    "bool": {"type": "boolean"},
    "json": {},
}
_IN_WORDS = {
    "string": "text",
    "integer": "a number",
    "number": "a number",
    "boolean": "a bool",
    "array": "a list",
    "object": "an object",
}
_OPEN = ("$ref", "allOf", "anyOf", "oneOf", "patternProperties", "additionalProperties", "then")
_WANTED = {
    "flow.if": ("boolean", 'a bool. Compare it, as in x != ""'),
    "flow.until": ("boolean", 'a bool. Compare it, as in x == "done"'),
    "flow.for": ("array", "a list. For the lines of a text, add | lines"),
}
_FULL_DEPTH = 8


def own_shape(node: PlannedNode) -> Shape:
    """The shape of the result of a node that is no block."""
    kind = node.type
    if node.config is None:
        return {}
    if kind.returns and (shape := kind.returns(node.config)) is not None:
        return shape
    return _OF_TYPE[kind.value_type(node.config)] if kind.value_type else TEXT


def made_up(shape: Any, depth: int = 0) -> Any:
    """A made-up value, for a dry run, in which no program gives its result."""
    match shape if depth < _FULL_DEPTH else None:
        case {"enum": [first, *_]}:
            return first
        case {"properties": dict(fields)}:
            return {name: made_up(each, depth + 1) for name, each in fields.items()}
        case {"type": "array"}:
            return [made_up(shape.get("items"), depth + 1)]
        case {"type": "integer" | "number"}:
            return 1
        case {"type": "boolean"}:
            return True
    return "[dry run]"


class FieldCheck:
    """The check of references to fields. It needs the nodes' configs and the blocks' members."""

    def __init__(self, outline: Outline) -> None:
        self._outline = outline
        self._lists: dict[PlannedNode | None, Shape] = {}
        for node, site, use in outline.uses:
            with outline.reporting(node, use.path):
                shape = self._shape_of(site, use)
                _check_use(shape, use)
                if use.path in _WANTED and use.expression.path:
                    _must_be(shape, use)
                    if use.path == "flow.for":
                        self._lists[node] = shape

    def _shape_of(self, site: Site, use: Use) -> Shape:
        path, starts = use.reference.path, use.reference.starts
        first = 2 if path[0] == "previous" else 1
        shape = (
            self._result(self._outline.nodes[use.target]) if use.target else self._own(site, use)
        )
        for at in range(first, len(path)):
            owner = ".".join(map(str, path[:at]))
            shape = _field(
                shape, path[at], owner, starts[at], is_step=bool(use.target) and at == first
            )
        return shape

    def _own(self, site: Site, use: Use) -> Shape:
        match use.reference.path[0]:
            case "params":
                params = self._outline.params_at(site)
                return _object({param.name: _OF_TYPE[param.type] for param in params})
            case "job":
                return _object({"id": TEXT, "scratch": TEXT})
            case "round":
                return _OF_TYPE["int"]
            case "feedback":
                return TEXT
            case name:
                block = next(each for each in site.blocks() if item_name(each) == name)
                return _shape(self._lists.get(block, {}).get("items"))

    def _result(self, node: PlannedNode) -> Shape:
        flow = node.node.flow
        if not node.type.is_frame:
            shape = own_shape(node)
            # A wired node may give a list of items.
            return {} if shape is TEXT and (node.sources or not flow) else shape
        if flow and isinstance(flow.output, dict):
            return _object({name: {} for name in flow.output})
        last = max(node.members, key=lambda each: each.script.index, default=None)
        always_runs = last and last.node.flow and last.node.flow.if_ is None
        shape = self._result(last) if last and always_runs and flow and not flow.output else {}
        return {"type": "array", "items": shape} if item_name(node) else shape


def _object(fields: Mapping[str, Shape]) -> Shape:
    return {"type": "object", "properties": fields}


def _shape(part: object) -> Shape:
    return part if isinstance(part, dict) else {}


def _field(shape: Shape, key: str | int, owner: str, at: int, *, is_step: bool) -> Shape:
    kind, fields = str(shape.get("type")), _shape(shape.get("properties"))
    if isinstance(key, int) and kind in ("array", "string"):
        return {} if "prefixItems" in shape else _shape(shape.get("items"))
    if key in fields:
        return _shape(fields[str(key)])
    if kind in _IN_WORDS and kind != "object":
        fix = {"array": " Take an element first, as in [0].", "string": ""}.get(kind, "")
        fix = ' Give the step a "returns".' if is_step and kind == "string" else fix
        fix = " For its length, write | length." if key == "length" else fix
        refuse(f'{owner} is {_IN_WORDS[kind]}, so it has no field "{key}".{fix}', at)
    if "properties" in shape and not any(shape.get(word) not in (None, False) for word in _OPEN):
        what = "there is no param" if owner == "params" else f"{owner} has no field"
        has = f"It has {', '.join(list(fields)[:20])}." if fields else "None is declared."
        near = suggest(str(key), fields)
        refuse(f'{what} "{key}"{near if near != "." else f". {has}"}', at)
    return {}


def _check_use(shape: Shape, use: Use) -> None:
    """Refuses what would give a result, but always the same one."""
    reference = use.reference
    name = ".".join(map(str, reference.path))
    if isinstance(choices := shape.get("enum"), list):
        words = [each for each in choices if isinstance(each, str)]
        for text, at in reference.compared_with:
            if text not in words:
                near = suggest(text, words)
                listed = f". It is one of: {', '.join(map(str, choices[:20]))}."
                refuse(f'{name} is never "{text[:60]}"{listed if near == "." else near}', at)
    for path, at in reference.attributes if shape.get("type") == "array" else ():
        element = _shape(shape.get("items"))
        for key in path.split("."):
            field = int(key) if key.isdecimal() and len(key) < 10 else key
            element = _field(element, field, f"an element of {name}", at, is_step=False)


def _must_be(shape: Shape, use: Use) -> None:
    (wanted, advice), kind = _WANTED[use.path], str(shape.get("type"))
    if kind in _IN_WORDS and kind != wanted:
        if wanted == "boolean" and kind != "string":
            advice = f"a bool. Compare it, as in x{' | length' * (kind in ('array', 'object'))} > 0"
        why = f"{use.expression.source} is {_IN_WORDS[kind]}, but it must give {advice}"
        raise Refused(Problem(why, offset=use.reference.start))
