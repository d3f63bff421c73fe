"""Turns a graph's document into a YAML workflow."""

from __future__ import annotations

from collections import defaultdict
from typing import Any

from threadle import NodeType
from threadle.app import App
from threadle.graph.durations import duration_of
from threadle.graph.model import Document
from threadle.sdk.short_forms import COMMON, form_of
from threadle_yaml import keys
from threadle_yaml.emitting import to_yaml
from threadle_yaml.scalars import data_type
from threadle_yaml.steps import frame_type
from threadle_yaml.wires import wire_of

_DRAWN_ONLY = ("type", "size")


def write(app: App, document: Document) -> str:
    """The text of a new file, with a blank line round each section and each outermost step."""
    workflow = to_workflow(app, document)
    parts = [to_yaml({key: value for key, value in workflow.items() if key in keys.TOP})]
    for section in (key for key in keys.SECTIONS if key in workflow):
        if section == "steps" and workflow["steps"]:
            steps = (to_yaml({key: step}, 2) for key, step in workflow["steps"].items())
            parts.append("steps:\n" + "\n".join(steps))
        else:
            parts.append(to_yaml({section: workflow[section]}))
    return "\n".join(parts)


def to_workflow(app: App, document: Document) -> dict[str, Any]:
    """JSON data in the shape of the YAML file. Positions decide the order of wired nodes."""
    found = {name: keys.get(document, key.path) for name, key in keys.TOP.items()}
    if found["kind"] == "workflow":
        del found["kind"]
    found["params"] = {each["name"]: _param(each) for each in document.get("params", ())} or None
    found["steps"] = _Steps(app, document["nodes"]).within(None)
    found["wires"] = [wire_of(edge) for edge in document["edges"]] or None
    found["output"] = document.get("output")
    return {key: value for key, value in found.items() if value is not None}


def _param(param: Document) -> Any:
    given = {key: param.get(key) for key in ("type", "default", "description")}
    if given["type"] == "text":
        del given["type"]
    if bool(param.get("required")) != (given["default"] is None):
        given["required"] = bool(param.get("required"))
    given = {key: value for key, value in given.items() if value is not None}
    return given["default"] if list(given) == ["default"] else given or {"type": "text"}


class _Steps:
    def __init__(self, app: App, nodes: list[Document]) -> None:
        self._types = app.registry.all(NodeType)
        self._registry = app.registry
        self._frame = frame_type(app)
        self._blocks = {n["id"] for n in nodes if n["type"] == self._frame and _is_step(n)}
        wired = iter(sorted((node for node in nodes if not _is_step(node)), key=_reading_order))
        self._members: dict[str | None, list[Document]] = defaultdict(list)
        for node in (node if _is_step(node) else next(wired) for node in nodes):
            self._members[node.get("subOf") if node.get("subOf") in self._blocks else None] += [
                node
            ]

    def within(self, block: str | None) -> dict[str, Any]:
        return {node["id"]: self._step(node) for node in self._members[block]}

    def _step(self, node: Document) -> dict[str, Any]:
        data = {k: v for k, v in node.get("data", {}).items() if v is not None}
        data = {key: value for key, value in data.items() if key not in _DRAWN_ONLY}
        general = {name: keys.get(node, key.path) for name, key in keys.STEP.items()}
        if node.get("subOf") in self._blocks or _is_step(node):
            del general["frame"]
        general = {
            name: value
            for name, value in general.items()
            if value or (name == "after" and value is not None)
        }
        if limit := keys.get(node, f"flow.{keys.TIMEOUT}"):
            general["timeout"] = duration_of(limit)
        elif (
            self._has_timeout(node["type"])
            and type(limit := data.get(keys.TIMEOUT)) is int
            and limit > 0
        ):
            general["timeout"] = duration_of(data.pop(keys.TIMEOUT))
        first = {name: general.pop(name) for name in ("if", "after") if name in general}
        if node["id"] not in self._blocks:
            wired = {} if _is_step(node) else {"wired": True}
            own = self._own(node, data)
            return first | dict([next(iter(own.items()))]) | wired | own | general
        common = {key: data[key] for key in COMMON if key in data}
        if "graphFile" in data:
            return first | {"workflow": data["graphFile"]} | general | common
        return first | general | common | {"steps": self.within(node["id"])}

    def _has_timeout(self, type_id: str) -> bool:
        node_type = self._types.get(type_id)
        return bool(node_type and data_type(node_type, self._registry, keys.TIMEOUT) is not Any)

    def _own(self, node: Document, data: Document) -> dict[str, Any]:
        node_type = self._types.get(node["type"])
        form = node_type and _is_step(node) and form_of(node_type, data)
        step = form.to_step(data) if form else None
        # A custom node that has a type's name cannot go by it.
        if step and step.get("uses") not in self._types:
            return step
        common = {key: data[key] for key in COMMON if key in data}
        rest = {key: value for key, value in data.items() if key not in COMMON}
        return {"uses": node["type"], **common, **({"with": rest} if rest else {})}


def _is_step(node: Document) -> bool:
    return node.get("flow") is not None


def _reading_order(node: Document) -> tuple[float, float]:
    at = node.get("position")
    return (at["y"], at["x"]) if at else (0, 0)
