"""Saves an edited graph into the YAML text that it came from, changing only what differs."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any

from threadle import App, NodeType, Refused
from threadle.graph.model import Document
from threadle.graph.source import WorkflowFile
from threadle.sdk.encodings import encoding_of
from threadle.sdk.short_forms import form_of
from threadle_yaml import keys
from threadle_yaml.lines import comments_in
from threadle_yaml.reading import read_file
from threadle_yaml.scalars import plain
from threadle_yaml.text_patching import STEPS, patch_text, same
from threadle_yaml.tree import Item, Mapping, NotYaml, parse
from threadle_yaml.writing import to_workflow

Data = dict[str, Any]
_MOST_PASSES = 4
"""A change to an anchor or a block reaches other steps too, and a further pass sets them right."""


def patch(app: App, file: WorkflowFile, document: Document) -> bytes:
    """Raises `Refused` unless the new text means `document`, and has every comment of the old."""
    _, _, problems = read_file(app, file)
    if problems:
        raise Refused(*problems)
    encoding = encoding_of(file.content)
    marked = file.content.decode(encoding)
    text = marked.removeprefix("\ufeff")
    try:
        patched = _patched(app, text, file.path, document)
    except NotYaml:
        patched = None
    if patched is None:
        raise Refused(
            "this edit cannot be written into the file. Undo it, and make it in the text."
        )
    return (marked.removesuffix(text) + patched).encode(encoding)


def _patched(app: App, text: str, path: Path, document: Document) -> str | None:
    defaults = list(_entries(_entries(parse(text)).get("defaults")))
    wanted, patched = _spelled_out(app, document, defaults), text
    for _ in range(_MOST_PASSES):
        now = _spelled_out(app, _read(app, patched, path), defaults)
        # A step that says nothing of these gets them from the file or from its block.
        _drop_inherited(now, wanted, parse(patched), {*defaults, "isolation"})
        if same(now, wanted):
            return None if _comments(text) - _comments(patched) else patched
        patched = patch_text(patched, now, wanted)
    return None


def _read(app: App, text: str, path: Path) -> Document:
    try:
        document, _, problems = read_file(app, WorkflowFile(path, text.encode()))
    except Refused as refusal:
        problems = tuple(refusal.problems)
    if problems:
        raise Refused(f"with this edit the file would not load. Undo or mend it.\n{problems[0]}")
    return document


def _spelled_out(app: App, document: Document, defaults: Collection[str]) -> Data:
    """As `to_workflow`, but a step also names each usual value that `defaults` would replace."""
    nodes = {node["id"]: node for node in document["nodes"]}
    types = app.registry.all(NodeType)
    whole = {key: _with_implied(types.get(node["type"]), node) for key, node in nodes.items()}
    workflow = to_workflow(app, {**document, "nodes": list(whole.values())})
    for step_id, step in _steps(workflow):
        node = nodes[step_id]
        node_type = types.get(node["type"])
        form = node_type and form_of(node_type, whole[step_id].get("data", {}))
        if form and form.takes_defaults and form.key in step:
            paths = {key: f"data.{path}" for key, path in form.fields.items()} | {"retry": "retry"}
            given = ((key, keys.get(node, paths[key])) for key in defaults if key in paths)
            step.update({key: value for key, value in given if value is not None} | step)
    return workflow


def _with_implied(node_type: NodeType | None, node: Document) -> Document:
    """A new step may leave out what its short form implies, so that the file's defaults apply."""
    for form in node_type.short_forms if node_type and "flow" in node else ():
        data: Data = {}
        for path, value in form.implied.items():
            keys.put(data, path, value)
        if node_type and data and form_of(node_type, whole := data | node.get("data", {})):
            return {**node, "data": whole}
    return node


def _drop_inherited(now: Data, wanted: Data, root: Item, inherited: set[str]) -> None:
    """Leaves in `now` what the text itself has to change."""
    goals, written = dict(_steps(wanted)), dict(_written_steps(root))
    for step_id, step in _steps(now):
        goal, own = goals.get(step_id, step), written[step_id]
        for key in inherited - goal.keys() - own.keys():
            step.pop(key, None)
        if "uses" in own and "uses" not in step and not same(step, goal):
            # It is written the long way, so its lines are those of the long way.
            step.clear()
            step.update({key: plain(item) for key, item in own.items()})


def _steps(block: Data) -> Iterator[tuple[str, Data]]:
    for step_id, step in block.get(STEPS, {}).items():
        yield step_id, step
        yield from _steps(step)


def _written_steps(block: Item) -> Iterator[tuple[str, dict[str, Item]]]:
    for step_id, step in _entries(_entries(block).get(STEPS)).items():
        yield step_id, _entries(step)
        yield from _written_steps(step)


def _entries(item: Item | None) -> dict[str, Item]:
    return (
        {k: entry.value for k, entry in item.entries.items()} if isinstance(item, Mapping) else {}
    )


def _comments(text: str) -> Counter[str]:
    return Counter(text[start:end] for start, end in comments_in(text))
