"""Turns the steps of a YAML file into nodes."""

from __future__ import annotations

import json
from collections.abc import Callable
from typing import Any, NamedTuple

from threadle.app import App
from threadle.graph.durations import seconds_in
from threadle.graph.frames import MAX_DEPTH
from threadle.graph.model import Document
from threadle.graph.node_type import NodeType
from threadle.sdk.short_forms import COMMON
from threadle.structuring import suggest
from threadle_yaml import keys
from threadle_yaml.faults import Faults
from threadle_yaml.locations import Written, YamlSource
from threadle_yaml.node_data import DataReader, Entries, NodeData, common, default_keys
from threadle_yaml.params import read_params
from threadle_yaml.scalars import plain
from threadle_yaml.tree import Entry, Item, Mapping, Scalar, Sequence

_KEYS_BY_KIND = {"steps": keys.BLOCK, "workflow": keys.SUBWORKFLOW}


class _Scope(NamedTuple):
    defaults: Entries
    block: Document | None = None
    depth: int = 0
    prefix: str = ""
    """What the ids in a sub-workflow start with."""


class StepReader:
    def __init__(self, app: App, source: YamlSource, faults: Faults) -> None:
        self.nodes: list[Document] = []
        self._source = source
        self._faults = faults
        self._data = DataReader(app, faults)
        self._kinds = [*self._data.forms, "workflow", "uses", "steps"]
        self._frame = frame_type(app)

    def read(self, steps: Entry | None, defaults: Entry | None) -> None:
        given = self._faults.entries_of(defaults, "keys to values")
        known = default_keys(self._data.forms)
        self._faults.only(given, known, '"defaults"')
        self._block(steps, _Scope({key: given[key] for key in known if key in given}))

    def _block(self, steps: Entry | None, scope: _Scope) -> None:
        entries = self._faults.entries_of(steps, "ids to steps")
        for name, entry in entries.items():
            if scope.depth > MAX_DEPTH:
                self._faults.add(entry.key, f"blocks are nested over {MAX_DEPTH} deep. Use fewer.")
            elif first := self._source.written.get(scope.prefix + name):
                line = self._source.line_of(first.entry.key)
                why = f'the step on line {line} is "{name}" too. Give each its own id.'
                self._faults.add(entry.key, why)
            else:
                self._step(entry, scope)
        if scope.block and entries and self.nodes[-1] is scope.block:
            scope.block["muted"] = True

    def _step(self, entry: Entry, scope: _Scope) -> None:
        name, own = entry.key.text, entry.value.entries if isinstance(entry.value, Mapping) else {}
        node: Document = {"id": scope.prefix + name, "type": self._frame, "data": {}, "flow": {}}
        if scope.block:
            node["subOf"] = scope.block["id"]
        if scope.prefix or ("/" in name and ("frame" in own or "originId" in (scope.block or ()))):
            node["originId"] = name.rpartition("/")[2]
        self.nodes.append(node)
        self._source.written[node["id"]] = Written(entry, own, lambda path: "")
        kind = self._kind(entry, own)
        if kind is None or not self._fill(node, entry, kind, own, scope.defaults):
            # So that the other steps can be checked, and nothing more is said of this one.
            node["muted"] = True
            return
        inner = scope._replace(block=node, depth=scope.depth + 1)
        if kind == "steps":
            # The engine hands a block's own keys down, but only to steps that lack them.
            defaults = {
                key: each for key, each in scope.defaults.items() if key not in node["data"]
            }
            self._block(own[kind], inner._replace(defaults=defaults))
        elif kind == "workflow" and isinstance(workflow := own[kind].value, Mapping):
            self._faults.only(given := workflow.entries, keys.INLINE, "a sub-workflow")
            node["flow"]["params"] = read_params(self._faults, given.get("params"))
            if "output" in given:
                node["flow"]["output"] = plain(given["output"].value, keys.OUTPUT.type)
            self._block(given.get("steps"), inner._replace(defaults={}, prefix=f"{node['id']}/"))

    def _kind(self, entry: Entry, own: Entries) -> str | None:
        """The key that says what the step does."""
        found = [key for key in own if key in self._kinds]
        if len(found) == 1:
            return found[0]
        if found:
            why = f'a step does one thing, and this has "{found[0]}" too. Make two steps of them.'
            self._faults.add(own[found[1]].key, why)
            return None
        for key in (each.key for name, each in own.items() if name not in keys.STEP):
            if not self._faults.is_full and (hint := suggest(key.text, self._kinds)) != ".":
                self._faults.add(key, f'a step has no key "{key.text}"{hint}')
                return None
        listed = f"Give it one of: {', '.join(self._kinds)}."
        self._faults.add(entry.key, f"this step does not say what to do. {listed}")
        return None

    def _fill(
        self, node: Document, entry: Entry, kind: str, own: Entries, defaults: Entries
    ) -> bool:
        """False if the step cannot be made into a node."""
        general = keys.ANY_STEP | _KEYS_BY_KIND.get(kind, keys.INPUT)
        if kind not in _KEYS_BY_KIND and "wired" in own and self._is_wired(own["wired"].value):
            del node["flow"]
            general = {name: key for name, key in general.items() if "." not in key.path}
            defaults = {}
        form = self._data.forms.get(kind)
        special = form.keys if form else (kind, *["with"] * (kind == "uses"), *COMMON)
        self._check_keys(own, kind, [*special, *general, "timeout"], is_step="flow" in node)
        if form:
            found = self._data.by_form(form, own, defaults)
        elif kind == "uses":
            found = self._data.by_type(own, defaults)
        else:
            found = self._block_data(kind, own, defaults)
        if found is None:
            return False
        node.update(type=found.type, data=found.data)
        general |= keys.IN_FRAME
        for name, each in found.entries.items():
            if name in general:
                keys.put(node, general[name].path, self._general(name, each.value))
            elif name == "timeout":
                self._timeout(node, each.value)
        self._source.written[node["id"]] = Written(entry, found.entries, found.step_path)
        return True

    def _is_wired(self, item: Item) -> bool:
        if not isinstance(value := plain(item, bool), bool):
            self._faults.add(item, "wired must be true or false.")
        return value is True

    def _block_data(self, kind: str, own: Entries, defaults: Entries) -> NodeData | None:
        link = {}
        if kind == "workflow" and "isolation" in defaults:
            own = {"isolation": defaults["isolation"], **own}
        if kind == "workflow" and not isinstance(file := own[kind].value, Mapping):
            if not (isinstance(file, Scalar) and file.text):
                self._faults.add(own[kind].key, '"workflow" takes the path of a file.')
                return None
            link = {"graphFile": file.text}
        return NodeData(self._frame, link | common(own), own, _in_block(kind))

    def _check_keys(self, own: Entries, kind: str, known: list[str], *, is_step: bool) -> None:
        rare = [*keys.IN_FRAME, *["wired"] * (kind not in _KEYS_BY_KIND)]
        unknown = {key: each for key, each in own.items() if key not in known and key not in rare}
        for key in [key for key in unknown if key in keys.BLOCK and is_step]:
            why = f'"{key}" is for a block. Put this step under "steps:" in one that has it.'
            self._faults.add(unknown.pop(key).key, why)
        owner = "a block" if kind == "steps" else f'a step with "{kind}"'
        self._faults.only(unknown, known, owner if is_step else "a wired node")

    def _general(self, name: str, item: Item) -> Any:
        if name == "after" and isinstance(item, Scalar) and item.text:
            return [item.text]
        if name == "for" and isinstance(item, Sequence):
            listed = json.dumps(plain(item, list[str | int | float]), ensure_ascii=False)
            if "{{" in listed:
                self._faults.add(item, 'write this list as an expression, in quotes: "[a, b]".')
            return listed
        return plain(item, keys.STEP[name].type)

    def _timeout(self, node: Document, item: Item) -> None:
        try:
            seconds = seconds_in(item.text if isinstance(item, Scalar) else "")
        except ValueError as error:
            self._faults.add(item, f"timeout {error}.")
            return
        is_own = self._data.has_key(node["type"], keys.TIMEOUT)
        if is_own or "flow" in node:
            node["data" if is_own else "flow"][keys.TIMEOUT] = round(seconds * 1000)
        else:
            self._faults.add(item, "a wired node of this type has no timeout. Remove it.")


def frame_type(app: App) -> str:
    return next((kind.id for kind in app.registry.all(NodeType).values() if kind.is_frame), "group")


def _in_block(kind: str) -> Callable[[str], str]:
    return lambda path: key if (key := path.removeprefix("data.")) in COMMON else kind
