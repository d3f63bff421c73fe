"""Turns the steps of a YAML file into nodes."""

from __future__ import annotations

import json
from collections.abc import Callable
from typing import Any

from threadle.app import App
from threadle.errors import Problem, Refused
from threadle.graph.durations import seconds_in
from threadle.graph.frames import MAX_DEPTH
from threadle.graph.model import Document
from threadle.graph.node_type import NodeType
from threadle.sdk.short_forms import COMMON, Form, short_forms
from threadle.structuring import suggest
from threadle_yaml import keys
from threadle_yaml.faults import Faults
from threadle_yaml.keys import TIMEOUT
from threadle_yaml.locations import Written, YamlSource
from threadle_yaml.scalars import data_type, field_type, plain
from threadle_yaml.tree import Entry, Item, Mapping, Scalar, Sequence

Entries = dict[str, Entry]


class StepReader:
    def __init__(self, app: App, source: YamlSource, faults: Faults, nodes: list[Document]) -> None:
        self.nodes = nodes
        self._registry = app.registry
        self._types = app.registry.all(NodeType)
        self._source = source
        self._faults = faults
        self._forms = short_forms(app.registry)
        self._by_name = self._forms.pop("uses", None)
        """The form of the type whose nodes have names of their own, as custom nodes do."""
        self._kinds = [*self._forms, "workflow", "uses", "steps"]
        self._frame = frame_type(app)
        self._expected: dict[tuple[str, str], Any] = {}

    def read(self, steps: Entry | None, defaults: Entry | None) -> None:
        given = self._faults.entries_of(defaults, "keys to values")
        known = default_keys(self._forms)
        self._faults.only(given, known, '"defaults"')
        self._block(steps, {key: given[key] for key in known if key in given}, [])

    def _block(self, steps: Entry | None, defaults: Entries, around: list[str]) -> None:
        for node_id, entry in self._faults.entries_of(steps, "ids to steps").items():
            if (
                first := self._source.locate(node_id, None)
                if node_id in self._source.written
                else None
            ):
                why = f'the step on line {first.line} is "{node_id}" too. Give each its own id.'
                self._faults.add(entry.key, why)
                continue
            own = entry.value.entries if isinstance(entry.value, Mapping) else {}
            node: Document = {"id": node_id, "type": self._frame, "data": {}, "flow": {}}
            if around:
                node["subOf"] = around[-1]
            self.nodes.append(node)
            self._source.written[node_id] = Written(entry, own, lambda path: "")
            if kind := self._kind(entry, own):
                self._step(node, entry, kind, own, defaults)
            if kind == "steps" and len(around) >= MAX_DEPTH:
                self._faults.add(
                    entry.key, f"blocks are nested over {MAX_DEPTH} deep. Flatten them."
                )
            elif kind == "steps":
                handed = {key: own[key] for key in ("isolation",) if key in own}
                self._block(own["steps"], defaults | handed, [*around, node_id])

    def _kind(self, entry: Entry, own: Entries) -> str | None:
        """The key that says what the step does."""
        found = [key for key in own if key in self._kinds]
        # One form's key may be an option of another.
        options = {
            key for kind in found if kind in self._forms for key in self._forms[kind].keys[1:]
        }
        found = [key for key in found if key not in options] or found
        if len(found) > 1:
            why = f'a step does one thing, and this has "{found[0]}" too. Make two steps of them.'
            self._faults.add(own[found[1]].key, why)
        elif not found:
            listed = f"Give it one of: {', '.join(self._kinds)}."
            slips = (
                (own[key].key, suggest(key, self._kinds)) for key in own if key not in keys.STEP
            )
            if slip := next((each for each in slips if each[1] != "."), None):
                self._faults.add(slip[0], f'a step has no key "{slip[0].text}"{slip[1]}')
            else:
                self._faults.add(entry.key, f"this step does not say what to do. {listed}")
        return found[0] if len(found) == 1 else None

    def _step(
        self, node: Document, entry: Entry, kind: str, own: Entries, defaults: Entries
    ) -> None:
        is_wired = "wired" in own and plain(own["wired"].value, bool) is True
        general = keys.ANY_STEP | {"steps": keys.BLOCK, "workflow": keys.SUBWORKFLOW}.get(
            kind, keys.INPUT
        )
        if is_wired:
            del node["flow"]
            general = {k: key for k, key in general.items() if not key.path.startswith("flow.")}
            general, defaults = general | keys.WIRED, {}
        form = self._forms.get(kind)
        special = form.keys if form else (kind, *(["with"] if kind == "uses" else []), *COMMON)
        self._check_keys(own, kind, [*special, *general, "timeout", "wired"])
        step_path: Callable[[str], str]
        if form:
            taken = defaults if form.takes_defaults else {}
            own = {
                key: taken[key] for key in (*form.keys, "retry", "timeout") if key in taken
            } | own
            node.update(type=form.node_type.id, data=self._by_form(form, own))
            step_path = form.step_path
        elif kind == "uses":
            own = self._uses(node, own, defaults)
            step_path = _under_with if node["type"] == plain(own[kind].value, str) else _in_params
        else:
            own = {key: defaults[key] for key in ("isolation",) if key in defaults} | own
            node["data"] = self._common(own)
            if kind == "workflow":
                node["data"]["graphFile"] = plain(own[kind].value, str)
            step_path = lambda path: path[5:] if path[5:] in COMMON else kind  # noqa: E731
        for name in own:
            if name in general:
                keys.put(node, general[name].path, self._general(name, own[name].value))
        if "timeout" in own:
            self._timeout(node, own["timeout"].value)
        self._source.written[node["id"]] = Written(entry, own, step_path)

    def _timeout(self, node: Document, item: Item) -> None:
        node_type = self._types.get(node["type"])
        is_own = node_type and self._type_at(node_type, TIMEOUT) is not Any
        try:
            seconds = seconds_in(item.text if isinstance(item, Scalar) else "")
        except ValueError as error:
            self._faults.add(item, f"timeout {error}")
            return
        if is_own or "flow" in node:
            node["data" if is_own else "flow"][TIMEOUT] = round(seconds * 1000)
        else:
            self._faults.add(item, "a wired node of this type has no timeout. Remove it.")

    def _check_keys(self, own: Entries, kind: str, known: list[str]) -> None:
        for key in own.keys() - known:
            if key in keys.BLOCK and "wired" not in own:
                why = f'"{key}" is for a block. Put this step under "steps:" in one that has it.'
                self._faults.add(own[key].key, why)
                known = [*known, key]
        owner = "a block" if kind == "steps" else f'a step with "{kind}"'
        self._faults.only(own, known, "a wired node" if "wired" in own else owner)

    def _general(self, name: str, item: Item) -> Any:
        if name == "after" and isinstance(item, Scalar) and item.text:
            return [item.text]
        if name == "for" and isinstance(item, Sequence):
            listed = json.dumps(plain(item, list[str | int | float]), ensure_ascii=False)
            if "{{" in listed:
                self._faults.add(
                    item, 'write this list as one expression, as in "[plan, params.x]".'
                )
            return listed
        return plain(item, keys.STEP[name].type)

    def _by_form(self, form: Form, own: Entries) -> Document:
        step: Document = {}
        for key in form.keys:
            if key not in own:
                continue
            inner = [path.partition(".")[2] for path in form.fields if path.startswith(f"{key}.")]
            if inner and isinstance(item := own[key].value, Mapping):
                self._faults.only(item.entries, inner, f'"{key}"')
                given = ((name, each) for name, each in item.entries.items() if name in inner)
                step[key] = {n: self._value(form, f"{key}.{n}", each.value) for n, each in given}
            else:
                step[key] = self._value(form, key, own[key].value)
        try:
            return form.to_data(step)
        except Refused as refusal:
            for problem in map(Problem, refusal.problems):
                self._faults.add(own.get(problem.path or "", own[form.key]).key, problem)
            return {}

    def _value(self, form: Form, path: str, item: Item) -> Any:
        return plain(item, self._type_at(form.node_type, form.fields.get(path, "")))

    def _type_at(self, node_type: NodeType, path: str) -> Any:
        if (node_type.id, path) not in self._expected:
            first, *rest = path.split(".")
            expected = str if first in COMMON else data_type(node_type, self._registry, first)
            for name in rest:
                expected = field_type(expected, name)
            self._expected[node_type.id, path] = expected
        return self._expected[node_type.id, path]

    def _uses(self, node: Document, own: Entries, defaults: Entries) -> Entries:
        """Fills in the node. Returns the step's keys, with those that it has from `defaults`."""
        name = own["uses"].value
        if not (isinstance(name, Scalar) and name.text):
            self._faults.add(
                own["uses"].key, '"uses" takes the name of a node type or custom node.'
            )
            return own
        given = self._faults.entries_of(own.get("with"), "keys to values")
        own = {k: defaults[k] for k in ("isolation",) if k in defaults and k not in given} | own
        node_type = self._types.get(name.text)
        if node_type:
            data = {key: plain(e.value, self._type_at(node_type, key)) for key, e in given.items()}
            node.update(type=node_type.id, data=data | self._common(own))
        elif self._by_name and "wired" not in own:
            params = {key: plain(entry.value, str) for key, entry in given.items()}
            step = {"uses": name.text, **({"with": params} if params else {}), **self._common(own)}
            node.update(type=self._by_name.node_type.id, data=self._by_name.to_data(step))
        else:
            data = {key: plain(entry.value) for key, entry in given.items()}
            node.update(type=name.text, data=data | self._common(own))
        return own

    def _common(self, own: Entries) -> Document:
        return {key: plain(own[key].value, str) for key in COMMON if key in own}


def frame_type(app: App) -> str:
    return next((kind.id for kind in app.registry.all(NodeType).values() if kind.is_frame), "group")


def default_keys(forms: dict[str, Form]) -> list[str]:
    """What `defaults` may set."""
    found = (key for form in forms.values() if form.takes_defaults for key in form.keys[1:])
    return [*(key for key in dict.fromkeys(found) if key != "label"), "retry", "timeout"]


def _under_with(path: str) -> str:
    inner = path.removeprefix("data.")
    return inner if inner in COMMON else f"with.{inner}"


def _in_params(path: str) -> str:
    inner = path.removeprefix("data.")
    head, _, rest = inner.partition(".")
    return inner if inner in COMMON else "uses" if head == "ref" else f"with.{rest}"
