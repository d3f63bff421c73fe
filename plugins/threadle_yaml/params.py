"""A workflow's params, from YAML and back."""

from __future__ import annotations

from typing import Any

from threadle.graph.model import Document
from threadle.graph.value_types import compact_json
from threadle_yaml.faults import Faults
from threadle_yaml.scalars import plain
from threadle_yaml.tree import Entry, Mapping, Scalar

_KEYS = ("type", "default", "description", "required")


def read_params(faults: Faults, section: Entry | None) -> list[Document]:
    return [_read(faults, each) for each in faults.entries_of(section, "names to params").values()]


def written_params(params: list[Document]) -> dict[str, Any]:
    return {param["name"]: _written(param) for param in params}


def _read(faults: Faults, entry: Entry) -> Document:
    param: Document = {"name": entry.key.text}
    given = {"default": entry}
    if isinstance(entry.value, Mapping):
        faults.only(given := entry.value.entries, _KEYS, "a param")
    for key, expected in (("type", str), ("description", str), ("required", bool)):
        if key in given:
            param[key] = plain(given[key].value, expected)
    default = given["default"].value if "default" in given else None
    if isinstance(default, Scalar):
        # As text, "false" would count as true in an expression.
        if "type" not in param and isinstance(plain(default), bool):
            param["type"] = "bool"
        value = plain(default, bool if param.get("type") == "bool" else str | None)
        if value is not None:
            param["default"] = compact_json(value) if isinstance(value, bool) else default.text
    elif default:
        param |= {"type": param.get("type", "json"), "default": compact_json(plain(default))}
    if "default" not in param:
        param.setdefault("required", True)
    return param


def _written(param: Document) -> Any:
    given = {key: param.get(key) for key in _KEYS}
    given["type"] = None if given["type"] == "text" else given["type"]
    is_required = bool(given["required"])
    given["required"] = None if is_required == (given["default"] is None) else is_required
    given = {key: value for key, value in given.items() if value is not None}
    return given["default"] if list(given) == ["default"] else given or {"type": "text"}
