"""Turns a graph's document into a YAML workflow."""

from __future__ import annotations

from collections import defaultdict
from typing import Any

from threadle.app import App
from threadle.graph.durations import duration_of
from threadle.graph.model import Document
from threadle.graph.node_type import NodeType
from threadle.sdk.short_forms import COMMON, form_of
from threadle_yaml import keys
from threadle_yaml.emitting import to_yaml
from threadle_yaml.params import written_params
from threadle_yaml.scalars import data_type
from threadle_yaml.steps import frame_type
from threadle_yaml.wires import wire_of

_DRAWN_ONLY = ("type", "size")
Step = dict[str, Any]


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
    found["params"] = written_params(document.get("params", [])) or None
    found["steps"] = _Steps(app, document["nodes"]).within(None, "")
    found["wires"] = [wire_of(edge) for edge in document["edges"]] or None
    found["output"] = document.get("output")
    return _given(found)


class _Steps:
    def __init__(self, app: App, nodes: list[Document]) -> None:
        self._registry = app.registry
        self._types = app.registry.all(NodeType)
        frames = (node for node in nodes if node["type"] == frame_type(app) and _is_step(node))
        self._blocks = {node["id"] for node in frames if not keys.get(node, "data.graphId")}
        wired = iter(sorted((node for node in nodes if not _is_step(node)), key=_reading_order))
        self._members: dict[str | None, list[Document]] = defaultdict(list)
        for node in (node if _is_step(node) else next(wired) for node in nodes):
            holder = node.get("subOf")
            self._members[holder if holder in self._blocks else None].append(node)

    def within(self, block: str | None, prefix: str) -> dict[str, Step]:
        """`prefix` is what the ids in a sub-workflow start with."""
        members = self._members[block]
        return {node["id"].removeprefix(prefix): self._step(node, prefix) for node in members}

    def _step(self, node: Document, prefix: str) -> Step:
        data = {k: v for k, v in _given(node.get("data", {})).items() if k not in _DRAWN_ONLY}
        general = _given({name: keys.get(node, key.path) for name, key in keys.STEP.items()})
        general = {k: v for k, v in general.items() if v or k in ("after", "input")}
        if node.get("subOf") in self._blocks:
            del general["frame"]
        if limit := keys.get(node, f"flow.{keys.TIMEOUT}") or self._take_timeout(
            node["type"], data
        ):
            general["timeout"] = duration_of(limit)
        first = {name: general.pop(name) for name in ("if", "after") if name in general}
        common = {key: data[key] for key in COMMON if key in data}
        if node["id"] not in self._blocks:
            return first | self._own(node, data, common) | general
        if "graphFile" in data:
            return first | {"workflow": data["graphFile"]} | general | common
        if (params := node["flow"].get("params")) is None:
            return first | general | common | {"steps": self.within(node["id"], prefix)}
        steps, output = self.within(node["id"], f"{node['id']}/"), node["flow"].get("output")
        inline = {"params": written_params(params) or None, "steps": steps, "output": output}
        return first | general | common | {"workflow": _given(inline)}

    def _take_timeout(self, type_id: str, data: Document) -> int | None:
        limit, node_type = data.get(keys.TIMEOUT), self._types.get(type_id)
        if type(limit) is not int or limit <= 0 or node_type is None:
            return None
        is_read = data_type(node_type, self._registry, keys.TIMEOUT) is not Any
        return data.pop(keys.TIMEOUT) if is_read else None

    def _own(self, node: Document, data: Document, common: Document) -> Step:
        node_type = self._types.get(node["type"])
        form = node_type and _is_step(node) and form_of(node_type, data)
        step = form.to_step(data) if form else None
        # A custom node that has a type's name cannot go by it.
        if step and step.get("uses") not in self._types:
            return step
        rest = {key: value for key, value in data.items() if key not in common}
        wired = None if _is_step(node) else True
        return _given({"uses": node["type"], "wired": wired, **common, "with": rest or None})


def _given(record: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in record.items() if value is not None}


def _is_step(node: Document) -> bool:
    return node.get("flow") is not None


def _reading_order(node: Document) -> tuple[float, float]:
    at = node.get("position")
    return (at["y"], at["x"]) if at else (0, 0)
