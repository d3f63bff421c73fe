"""`node.json`, checked and typed."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from pathlib import PurePosixPath
from typing import Annotated, Any, Literal

from threadle import Between, Matches, Port, Refused, canonical_text, compact_json, config
from threadle.graph.value_types import ValueType
from threadle.structuring import structure

_NAME = Matches("[a-zA-Z][a-zA-Z0-9_-]*", "a letter and then letters, digits, _ or -")
_WORD = Matches(r"[^\x00]+", "text that is not empty")


@config
class OutputPort:
    name: Annotated[str, _NAME]
    type: ValueType = "text"
    max_connections: Annotated[int, Between(1, 64)] | None = None


@config
class InputPort(OutputPort):
    required: bool = True


@config
class Param:
    name: Annotated[str, _NAME]
    type: Literal["text", "int", "float", "bool", "json", "choice"]
    label: str | None = None
    description: str | None = None
    options: list[Annotated[str, _WORD]] | None = None
    min: float | None = None
    max: float | None = None
    multiline: bool = False
    default: Any = None

    @property
    def unset(self) -> str:
        """Its value where a graph gives none."""
        if self.default is not None:
            return as_text(self.default)
        return self.options[0] if self.options else ""

    def problem(self, text: str) -> str | None:
        if self.type == "choice":
            options = self.options or []
            return None if text in options else f'"{text[:40]}" is not one of {", ".join(options)}'
        try:
            usual = canonical_text(text, self.type)
        except ValueError as error:
            return str(error)
        if self.min is not None and float(usual) < self.min:
            return f"{usual} is below min {self.min}"
        if self.max is not None and float(usual) > self.max:
            return f"{usual} is above max {self.max}"
        return None


@config
class Manifest:
    """The `node.json` of a custom node."""

    id: str | None = None
    label: str | None = None
    glyph: str | None = None
    description: str | None = None
    entry: Annotated[str, _WORD] | None = None
    command: list[Annotated[str, _WORD]] | None = None
    timeout_ms: Annotated[int, Between(1, 3_600_000)] = 60_000
    env: str | None = None
    input: ValueType | None = None
    output: ValueType | None = None
    inputs: list[InputPort] | None = None
    outputs: list[OutputPort] | None = None
    params: list[Param] | None = None

    @property
    def input_ports(self) -> list[Port]:
        named = [Port(p.name, p.type, p.required, p.max_connections) for p in self.inputs or ()]
        return named or [Port(None, self.input or "text")]

    @property
    def output_ports(self) -> list[Port]:
        named = [Port(p.name, p.type, False, p.max_connections) for p in self.outputs or ()]
        return named or [Port(None, self.output or "text")]


def manifest_from(document: Any, source: str = "node.json") -> Manifest:
    """Raises `Refused` with all that is wrong."""
    try:
        manifest = structure(document, Manifest)
        for param, raw in zip(manifest.params or (), document.get("params") or (), strict=True):
            if param.type == "json" and raw.get("default", "") is None:
                param.default = "null"
        if problems := list(_inconsistencies(manifest, document)):
            raise Refused(*problems)
    except Refused as refusal:
        raise Refused(*(f"invalid {source} — {why}" for why in refusal.problems)) from None
    return manifest


def clean_id(name: str) -> str:
    return re.sub(r"[^a-z0-9-]+", "-", name.lower()).strip("-")


def as_text(value: object) -> str:
    return value if isinstance(value, str) else compact_json(value)


def _inconsistencies(manifest: Manifest, document: dict[str, Any]) -> Iterator[str]:
    for one, other in (("entry", "command"), ("input", "inputs"), ("output", "outputs")):
        if document.get(one) is not None and document.get(other) is not None:
            yield f'{other}: cannot go with "{one}"; remove one of them'
    for key in ("command", "inputs", "outputs", "params"):
        if document.get(key) == []:
            yield f"{key}: must not be empty; fill it or remove it"
    entry = PurePosixPath((manifest.entry or "").replace("\\", "/"))
    if entry.is_absolute() or ".." in entry.parts:
        yield "entry: must be a file inside the node's folder, with no .."
    yield from _repeats("inputs", manifest.inputs or ())
    yield from _repeats("outputs", manifest.outputs or ())
    yield from _repeats("params", manifest.params or ())
    for index, port in enumerate(document.get("outputs") or ()):
        if "required" in port:
            yield f"outputs[{index}].required: only an input has this; remove it"
    for index, param in enumerate(manifest.params or ()):
        if problem := _param_problem(param):
            yield f"params[{index}].{problem}"


def _repeats(key: str, entries: Sequence[OutputPort | Param]) -> Iterator[str]:
    seen = set()
    for index, entry in enumerate(entries):
        if entry.name in seen:
            yield f'{key}[{index}].name: duplicate name "{entry.name}"; give each its own'
        seen.add(entry.name)


def _param_problem(param: Param) -> str | None:
    if param.type == "choice" and not param.options:
        return "options: a choice needs a list of them"
    if param.type != "choice" and param.options is not None:
        return 'options: only the type "choice" has them'
    if param.type not in ("int", "float") and (param.min, param.max) != (None, None):
        return f"{'max' if param.min is None else 'min'}: only an int or a float has one"
    if param.min is not None and param.max is not None and param.min > param.max:
        return "min: is above max"
    if param.multiline and param.type != "text":
        return "multiline: only text can be"
    if param.type != "json" and isinstance(param.default, list | dict):
        return "default: must be text, a number, true or false"
    problem = None if param.default is None else param.problem(param.unset)
    return problem and f"default: {problem}"
