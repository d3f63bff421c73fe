"""Where the cards of a file without positions are. That is kept in the config dir."""

from __future__ import annotations

import contextlib
import hashlib
import os
from pathlib import Path

from threadle import App, NodeType, Refused, private_folder
from threadle.graph.model import Document, Graph, graph_from
from threadle.graph.portable import without
from threadle.sdk.layout import Point, layout
from threadle.store.files import read_stored, write_stored

Arrangement = dict[str, Document]
"""By node: the `position`, and the keys of `data` that only say how it is drawn."""
_DRAWING_KEYS = ("size", "collapsed")


def read_arrangement(app: App, file: Path) -> Arrangement:
    try:
        nodes: Arrangement = read_stored(_stored_at(app, file)).get("nodes", {})
    except Refused:
        # Losing some moves is better than a workflow that does not open.
        return {}
    return nodes


def write_arrangement(app: App, file: Path, arrangement: Arrangement) -> None:
    if arrangement:
        private_folder(_stored_at(app, file).parent)
        write_stored(_stored_at(app, file), {"file": str(file), "nodes": arrangement})
    else:
        _stored_at(app, file).unlink(missing_ok=True)


def has_positions(graph: Graph) -> bool:
    return any(node.position for node in graph.nodes)


def arranged(app: App, graph: Graph, arrangement: Arrangement) -> Document:
    """The document as the canvas draws it, with a position for every node."""
    if not has_positions(graph):
        nodes = [_with(raw, arrangement.get(raw["id"], {})) for raw in graph.document["nodes"]]
        graph = graph_from({**graph.document, "nodes": nodes})
    places = _places(app, graph)
    nodes = [
        {**raw, "position": raw.get("position") or places[raw["id"]]}
        for raw in graph.document["nodes"]
    ]
    return {**graph.document, "nodes": nodes}


def separated(
    app: App, edited: Graph, current: Graph, arrangement: Arrangement
) -> tuple[Document, Arrangement]:
    """An edit of `arranged`, as what goes into the file and what is kept apart."""
    shown = {raw["id"]: raw for raw in arranged(app, current, arrangement)["nodes"]}
    written = {raw["id"]: raw for raw in current.document["nodes"]}
    records = edited.document["nodes"]
    if has_positions(current):
        unplaced = {
            node.id: shown[node.id]["position"] for node in current.nodes if not node.position
        }
        nodes = [
            without(raw, ("position",)) if unplaced.get(raw["id"]) == raw.get("position") else raw
            for raw in records
        ]
        return {**edited.document, "nodes": nodes}, {}
    parts = [_split(raw, written.get(raw["id"], {})) for raw in records]
    document = {**edited.document, "nodes": [own for own, _ in parts]}
    automatic = _places(app, graph_from(document))
    chosen = [each.get("position") for each in arrangement.values()]

    def is_moved(raw: Document) -> bool:
        if raw.get("position") in (None, automatic[raw["id"]]):
            return False
        # A step that is new, or in another block, falls in line. A renamed one stays where it was.
        was = shown.get(raw["id"], {})
        in_place = bool(was) and was.get("subOf") == raw.get("subOf")
        is_dragged = in_place and was["position"] != raw["position"]
        return "flow" not in raw or is_dragged or raw["position"] in chosen

    moved = {raw["id"] for raw in records if is_moved(raw)}
    apart: Arrangement = {}
    for raw, (_, drawing) in zip(records, parts, strict=True):
        # Wired nodes are laid out as a whole, so one move makes all of them stay.
        stays = raw["id"] in moved or (moved and "flow" not in raw)
        if kept := drawing if stays else without(drawing, ("position",)):
            apart[raw["id"]] = kept
    return document, apart


def _split(raw: Document, written: Document) -> tuple[Document, Document]:
    own, data = without(raw, ("position",)), raw.get("data", {})
    keys = tuple(key for key in _DRAWING_KEYS if key in data and key not in written.get("data", {}))
    if keys:
        own["data"] = without(data, keys)
    if own.get("data") == {} and written and "data" not in written:
        del own["data"]
    position = {"position": raw["position"]} if raw.get("position") else {}
    return own, position | {key: data[key] for key in keys}


def _with(raw: Document, drawing: Document) -> Document:
    if data := without(drawing, ("position",)):
        raw = {**raw, "data": data | raw.get("data", {})}
    return {**raw, "position": drawing.get("position")}


def _places(app: App, graph: Graph) -> dict[str, Point]:
    # Frames that hold one another cannot be laid out; the check says so.
    with contextlib.suppress(Refused):
        return layout(graph, app.registry.all(NodeType))[0]
    return {node.id: {"x": 300 * index, "y": 0} for index, node in enumerate(graph.nodes)}


def _stored_at(app: App, file: Path) -> Path:
    name = hashlib.sha256(os.fsencode(file.resolve())).hexdigest()[:16]
    return app.home / "layouts" / f"{name}.json"
