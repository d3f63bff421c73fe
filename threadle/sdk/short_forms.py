"""Turns a step of a workflow file into a node's data, and back, by its type's `ShortForm`."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Any

from threadle.errors import Problem, Refused
from threadle.graph.node_type import NodeType, ShortForm
from threadle.structuring import suggest

if TYPE_CHECKING:
    from threadle.registry import Registry
    from threadle.sdk.json_schema import JsonSchema

Data = dict[str, Any]
COMMON = ("label", "isolation")
"""Every step takes these, under the same names as in its data."""
_ABSENT: Any = object()


class Form:
    def __init__(self, node_type: NodeType, declared: ShortForm) -> None:
        self.node_type = node_type
        self.key = declared.key
        self.summary = declared.summary or node_type.summary
        self.takes_defaults = declared.takes_defaults
        self.implied = declared.implied
        self.fields = {**declared.fields, **{key: key for key in COMMON}}
        self.keys = tuple(dict.fromkeys([self.key, *(_head(path) for path in self.fields)]))

    def to_data(self, step: Mapping[str, Any]) -> Data:
        """Raises `Refused` for keys that the form does not have. Values are checked later."""
        data: Data = {}
        problems = []
        for path, value in self._leaves(step):
            if path in self.fields:
                _put(data, self.fields[path], value)
            else:
                problems.append(self._unknown(path))
        if problems:
            raise Refused(*problems)
        for path, value in self.implied.items():
            if _get(data, path) is _ABSENT:
                _put(data, path, value)
        return data

    def to_step(self, data: Mapping[str, Any]) -> Data | None:
        """The step's keys, or None if the form cannot say all that `data` does."""
        step: Data = {} if self.key in self.fields else {self.key: {}}
        for path, data_path in self.fields.items():
            value = _get(data, data_path)
            if value is _ABSENT or value == self.implied.get(data_path, _ABSENT):
                continue
            if "." in path and not isinstance(step.get(_head(path), {}), dict):
                return None
            _put(step, path, value)
        is_whole = self.key in step and self.to_data(step) == _without_type(data)
        return {self.key: step[self.key], **step} if is_whole else None

    def step_path(self, data_path: str) -> str:
        """Where a `Problem.path` such as `data.allowedTools[1]` is in the step."""
        inner = data_path.removeprefix("data.")
        for path, own in self.fields.items():
            if re.match(rf"{re.escape(own)}($|[.\[])", inner):
                return path + inner[len(own) :]
        return self.key

    def schema(self, registry: Registry) -> JsonSchema:
        """The schema of the step's own keys. It allows others, which the file's format may add."""
        from threadle.sdk.schemas import data_schema

        data = data_schema(self.node_type, registry)
        plain: dict[str, JsonSchema] = {}
        nested: dict[str, dict[str, JsonSchema]] = {}
        for path, data_path in self.fields.items():
            field = data
            for name in data_path.split("."):
                field = field.get("properties", {}).get(name, {})
            if data_path in self.implied:
                field = {**field, "default": self.implied[data_path]}
            if "." in path:
                nested.setdefault(_head(path), {})[path.partition(".")[2]] = field
            else:
                plain[path] = field
        for key, inner in nested.items():
            record = {"type": "object", "properties": inner, "additionalProperties": False}
            plain[key] = (
                {"anyOf": [plain[key], record]}
                if key in plain
                else {**record, "type": ["object", "null"]}
            )
        plain[self.key] = {**plain.get(self.key, {}), "description": self.summary}
        return {"type": "object", "properties": plain, "required": [self.key]}

    def _leaves(self, step: Mapping[str, Any]) -> Iterator[tuple[str, Any]]:
        for key, value in step.items():
            if isinstance(value, Mapping) and self._keys_under(key):
                yield from ((f"{key}.{inner}", each) for inner, each in value.items())
            elif value is not None or key in self.fields or key not in self.keys:
                yield key, value

    def _keys_under(self, key: str) -> list[str]:
        return [path.partition(".")[2] for path in self.fields if path.startswith(f"{key}.")]

    def _unknown(self, path: str) -> Problem:
        if path in self.keys:
            inner = ", ".join(f"{key}: …" for key in self._keys_under(path))
            return Problem.at(path, f"must be a mapping, as in {{{inner}}}")
        owner, _, word = path.rpartition(".")
        known = self._keys_under(owner) or [key for key in self.keys if key != self.key]
        why = f'"{owner or self.key}" has no key "{word}"{suggest(word, known)}'
        return Problem(f"{why} It takes: {', '.join(known)}.", path=path)


def short_forms(registry: Registry) -> dict[str, Form]:
    """The short forms, by key. Of two types that declare one key, the first has it."""
    forms: dict[str, Form] = {}
    for node_type in registry.all(NodeType).values():
        for declared in node_type.short_forms:
            forms.setdefault(declared.key, Form(node_type, declared))
    return forms


def form_of(node_type: NodeType, data: Mapping[str, Any]) -> Form | None:
    """The first of the type's forms that can say all that `data` does."""
    forms = (Form(node_type, declared) for declared in node_type.short_forms)
    return next((form for form in forms if form.to_step(data) is not None), None)


def _head(path: str) -> str:
    return path.partition(".")[0]


def _without_type(data: Mapping[str, Any]) -> Data:
    return {key: value for key, value in data.items() if key != "type"}


def _get(record: Any, path: str) -> Any:
    for name in path.split("."):
        record = record.get(name, _ABSENT) if isinstance(record, Mapping) else _ABSENT
    return record


def _put(record: Data, path: str, value: Any) -> None:
    *outer, last = path.split(".")
    for name in outer:
        record = record.setdefault(name, {})
    record[last] = value
