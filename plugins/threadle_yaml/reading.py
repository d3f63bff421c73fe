"""Turns a YAML file into a graph's document."""

from __future__ import annotations

from typing import Any

from threadle.actions.formats import shown_path
from threadle.app import App
from threadle.errors import Refused
from threadle.graph.model import Document, Edge
from threadle.graph.source import Loaded, WorkflowFile
from threadle_yaml import keys
from threadle_yaml.faults import Faults
from threadle_yaml.locations import YamlSource
from threadle_yaml.params import read_params
from threadle_yaml.scalars import plain
from threadle_yaml.steps import StepReader
from threadle_yaml.tree import Entry, Mapping, NotYaml, Scalar, Sequence, decode, parse_past_faults
from threadle_yaml.wires import edge_of

MAX_BYTES = 32 << 20
_EXAMPLE = 'It needs "steps:", and below that each step by its id, as in "hello: {run: echo hi}".'


def read_file(app: App, file: WorkflowFile) -> Loaded:
    shown = shown_path(file.path)
    if len(file.content) > MAX_BYTES:
        raise Refused(f"{shown} is over {MAX_BYTES >> 20} MiB. Split it into several files.")
    try:
        text = decode(file.content)
    except UnicodeDecodeError as error:
        before = error.object[: error.start].decode(error.encoding, "replace")
        source = YamlSource(shown, error.object.decode(error.encoding, "replace"))
        why = "this is not UTF-8. Save the file as UTF-8."
        raise Refused(source.problem(len(before), why)) from None
    return read(app, text, shown, file.path.stem)


def read(app: App, text: str, file: str, name: str) -> Loaded:
    """`file` is for messages, and `name` for a workflow that has none."""
    source = YamlSource(file, text)
    try:
        source.root, found = parse_past_faults(text)
    except NotYaml as error:
        raise Refused(*(source.problem(*fault) for fault in error.faults)) from None
    faults = Faults(source, found)
    if not isinstance(source.root, Mapping):
        faults.add(source.root, f"this is no workflow. {_EXAMPLE}")
        raise Refused(*faults.problems())
    document = _workflow(StepReader(app, source, faults), faults, source.root)
    return Loaded({"name": name, **document}, source, faults.problems())


def _workflow(reader: StepReader, faults: Faults, root: Mapping) -> Document:
    top = root.entries
    if "nodes" in top and "steps" not in top:
        faults.add(top["nodes"].key, f'"nodes" is for a .json file, and this is YAML. {_EXAMPLE}')
        raise Refused(*faults.problems())
    # As in Compose files, a key that starts with x- is a place for anchors.
    own = {key: entry for key, entry in top.items() if not key.startswith("x-")}
    if faults.only(own, [*keys.TOP, *keys.SECTIONS], "a workflow") and "steps" not in top:
        faults.add(root, f"this workflow has no steps. {_EXAMPLE}")
    document: Document = {}
    for name, key in keys.TOP.items():
        if name in top:
            keys.put(document, key.path, plain(top[name].value, key.type))
    if params := read_params(faults, top.get("params")):
        document["params"] = params
    reader.read(top.get("steps"), top.get("defaults"))
    document |= {"nodes": reader.nodes, "edges": _edges(faults, top.get("wires"))}
    if "output" in top:
        document["output"] = plain(top["output"].value, keys.OUTPUT.type)
    return document


def _edges(faults: Faults, entry: Entry | None) -> list[Document]:
    if entry is None:
        return []
    if not isinstance(entry.value, Sequence):
        faults.add(entry.key, 'wires must be a list, with lines such as "- plan -> build".')
        return []
    edges: list[Any] = []
    for item in entry.value.items:
        edge = edge_of(item.text) if isinstance(item, Scalar) else plain(item, Edge)
        if edge is None:
            faults.add(item, 'write a wire as "plan -> build", or with ports "a.pass -> b.left".')
        edges.append(edge)
    return [] if None in edges else edges
