"""Reads the keys of a step that belong to its node type, into the node's data."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

from threadle.app import App
from threadle.errors import Problem, Refused
from threadle.graph.model import Document
from threadle.graph.node_type import NodeType
from threadle.sdk.short_forms import COMMON, Form, short_forms
from threadle_yaml.faults import Faults
from threadle_yaml.scalars import data_type, field_type, plain
from threadle_yaml.tree import Entry, Item, Mapping, Scalar

Entries = dict[str, Entry]


class NodeData(NamedTuple):
    type: str
    data: Document
    entries: Entries
    """The step's keys, with those that it has from `defaults`."""
    step_path: Callable[[str], str]
    """From a path in `data` to one in the step."""


class DataReader:
    def __init__(self, app: App, faults: Faults) -> None:
        self.forms = short_forms(app.registry)
        self._by_name = self.forms.pop("uses", None)
        """The form of the type whose nodes have names of their own, as custom nodes do."""
        self._registry = app.registry
        self._types = app.registry.all(NodeType)
        self._faults = faults
        self._expected: dict[tuple[str, str], Any] = {}

    def has_key(self, type_id: str, key: str) -> bool:
        return type_id in self._types and self._type_at(type_id, key) is not Any

    def by_form(self, form: Form, own: Entries, defaults: Entries) -> NodeData | None:
        own = self._with_defaults(form, own, defaults) if form.takes_defaults else own
        step = {key: self._option(form, key, own[key].value) for key in form.keys if key in own}
        try:
            return NodeData(form.node_type.id, form.to_data(step), own, form.step_path)
        except Refused as refusal:
            for problem in map(Problem, refusal.problems):
                self._faults.add(own.get(problem.path or "", own[form.key]).key, problem)
            return None

    def by_type(self, own: Entries, defaults: Entries) -> NodeData | None:
        """For a step with `uses`."""
        name = own["uses"].value
        if not (isinstance(name, Scalar) and name.text):
            self._faults.add(own["uses"].key, '"uses" takes a node type, or a custom node\'s name.')
            return None
        given = self._faults.entries_of(own.get("with"), "keys to values")
        form = None if name.text in self._types or "wired" in own else self._by_name
        type_id = form.node_type.id if form else name.text
        if "isolation" in defaults.keys() - given.keys() and self.has_key(type_id, "isolation"):
            own = {"isolation": defaults["isolation"], **own}
        if form:
            params = {key: plain(entry.value, str) for key, entry in given.items()}
            step = {"uses": name.text, **({"with": params} if params else {}), **common(own)}
            return NodeData(type_id, form.to_data(step), own, form.step_path)
        data = {
            key: plain(entry.value, str if key in COMMON else self._type_at(type_id, key))
            for key, entry in given.items()
        }
        return NodeData(type_id, data | common(own), own, _under_with)

    def _with_defaults(self, form: Form, own: Entries, defaults: Entries) -> Entries:
        merged = {key: defaults[key] for key in (*form.keys, "retry", "timeout") if key in defaults}
        for key, entry in own.items():
            base = merged[key].value if key in merged else None
            merged[key] = entry
            # Variables add up, where any other value takes the default's place.
            if isinstance(base, Mapping) and isinstance(entry.value, Mapping):
                expected = self._type_at(form.node_type.id, form.fields.get(key, ""))
                if field_type(expected, "") is str:
                    both = entry.value._replace(entries=base.entries | entry.value.entries)
                    merged[key] = entry._replace(value=both)
        return merged

    def _option(self, form: Form, key: str, item: Item) -> Any:
        inner = [path.partition(".")[2] for path in form.fields if path.startswith(f"{key}.")]
        if inner and isinstance(item, Mapping):
            self._faults.only(item.entries, inner, f'"{key}"')
            given = (name for name in inner if name in item.entries)
            return {n: self._option(form, f"{key}.{n}", item.entries[n].value) for n in given}
        expected = (
            str if key in COMMON else self._type_at(form.node_type.id, form.fields.get(key, ""))
        )
        return plain(item, expected)

    def _type_at(self, type_id: str, path: str) -> Any:
        if (type_id, path) not in self._expected:
            first, *rest = path.split(".")
            node_type = self._types.get(type_id)
            expected = data_type(node_type, self._registry, first) if node_type else Any
            for name in rest:
                expected = field_type(expected, name)
            self._expected[type_id, path] = expected
        return self._expected[type_id, path]


def common(own: Entries) -> Document:
    return {key: plain(own[key].value, str) for key in COMMON if key in own}


def default_keys(forms: dict[str, Form]) -> list[str]:
    """What `defaults` may set."""
    found = (key for form in forms.values() if form.takes_defaults for key in form.keys[1:])
    return [*(key for key in dict.fromkeys(found) if key != "label"), "retry", "timeout"]


def _under_with(path: str) -> str:
    inner = path.removeprefix("data.")
    return inner if inner in COMMON else f"with.{inner}"
