"""Gives linked frames the members that their sources have now."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

from threadle.errors import Refused
from threadle.graph.frames import frames_around
from threadle.graph.model import LINK_KEYS, Document, Graph, Node
from threadle.graph.node_type import NodeType
from threadle.graph.portable import authored, without

Record = dict[str, Any]
PADDING = {"x": 30, "y": 50}
"""From a frame's corner to that of its members."""


class Refreshed(NamedTuple):
    document: Document
    warnings: list[str]


def refresh(
    graph: Graph, sources: Mapping[str, Graph], node_types: Mapping[str, NodeType]
) -> Refreshed:
    """`sources` are by frame id. Their own links have been followed, and no frame is in another."""
    around = frames_around(graph, {node.id for node in graph.nodes})
    records = dict(zip(around, graph.document["nodes"], strict=True))
    carried: dict[str, dict[str, Node]] = {frame: {} for frame in sources}
    for node in graph.nodes:
        for frame in filter(sources.__contains__, around[node.id]):
            carried[frame].setdefault(records[node.id].get("originId") or node.id, node)

    taken = set(records)
    filled: dict[str, _Filling] = {}
    frame_of: dict[str, str] = {}
    for frame, source in sources.items():
        old = {origin: records[node.id] for origin, node in carried[frame].items()}
        filled[frame] = filling = _Filling(records[frame], old, source, node_types, taken)
        # One with no originId that the source lacks was put there by hand, and stays.
        theirs = (r for origin, r in old.items() if origin in filling.ids or r.get("originId"))
        frame_of.update((record["id"], frame) for record in theirs)

    nodes = []
    for record in records.values():
        if record["id"] not in frame_of:
            nodes.append(_calling(record, sources.get(record["id"])))
        if record["id"] in filled:
            nodes += filled[record["id"]].members
    gone = frame_of.keys() - {record["id"] for record in nodes}
    edges, cut = _rewired(graph.document["edges"], filled, frame_of, gone)
    document = {**graph.document, "nodes": nodes, "edges": edges}
    shared = (source for frame, source in sources.items() if records[frame].get("flow") is None)
    if params := _params([graph, *dict.fromkeys(shared)]):
        document["params"] = params
    warnings = [
        f'node "{frame_of[member]}": its sub-workflow no longer has "{member}", so a wire between '
        f'that and "{other}" is dropped. Wire the frame itself.'
        for member, other in cut
    ]
    return Refreshed(document, warnings)


def _calling(frame: Record, source: Graph | None) -> Record:
    """A linked block keeps its sub-workflow's params and output to itself."""
    if source is None or frame.get("flow") is None:
        return frame
    flow = {**without(frame["flow"], ("output",)), "params": source.document.get("params", [])}
    if "output" in source.document and any(node.flow for node in source.nodes):
        flow["output"] = source.document["output"]
    return {**frame, "flow": flow}


def unused_name(wanted: str, taken: set[str]) -> str:
    """A free name, which is added to `taken`."""
    name, number = wanted, 1
    while name in taken:
        name = f"{wanted}-{(number := number + 1)}"
    taken.add(name)
    return name


def corner(records: Iterable[Record]) -> dict[str, float] | None:
    """Where a frame round these nodes begins."""
    placed = [record["position"] for record in records if record.get("position")]
    if not placed:
        return None
    return {axis: min(at[axis] for at in placed) - gap for axis, gap in PADDING.items()}


class _Filling:
    """The members of one frame, and the wires between them."""

    def __init__(
        self,
        frame: Record,
        old: Mapping[str, Record],
        source: Graph,
        node_types: Mapping[str, NodeType],
        taken: set[str],
    ) -> None:
        self._frame = frame
        known = ((node.id, node_types.get(node.type)) for node in source.nodes)
        drawn = {node: kind.is_frame for node, kind in known if kind and not kind.run}
        nodes = authored(source, node_types)["nodes"]
        originals = [record for record in nodes if drawn.get(record["id"], True)]
        self._corner = corner(originals)
        self.ids: dict[str, str] = {
            origin: old[origin]["id"] if origin in old else unused_name(self._own(origin), taken)
            for origin in (record["id"] for record in originals)
        }
        self.members = [self._member(r, old.get(r["id"]), r["id"] in drawn) for r in originals]
        self.edges = [
            {**edge, "source": self.ids[edge["source"]], "target": self.ids[edge["target"]]}
            | ({"id": self._own(edge["id"])} if edge.get("id") else {})
            for edge in source.document["edges"]
            if edge["source"] in self.ids and edge["target"] in self.ids
        ]

    def _own(self, name: str) -> str:
        return f"{self._frame['id']}/{name}"

    def _member(self, original: Record, old: Record | None, is_frame: bool) -> Record:
        data = original.get("data", {})
        if self._frame.get("flow") is not None or "flow" in original or "flow" in (old or ()):
            old = None
        # A member that the graph has already keeps its own flags and position, unless it is a step.
        return (old or self._moved(original)) | {
            "id": self.ids[original["id"]],
            "type": original["type"],
            # What an inner frame holds is for the source to say, not for a second link.
            "data": without(data, LINK_KEYS) if is_frame else data,
            "subOf": self.ids.get(original.get("subOf", ""), self._frame["id"]),
            "originId": original["id"],
        }

    def _moved(self, original: Record) -> Record:
        at, frame, origin = original.get("position"), self._frame.get("position"), self._corner
        if not (at and frame and origin):
            return original
        return {**original, "position": {a: at[a] - origin[a] + frame[a] for a in PADDING}}


def _rewired(
    old: list[Record], filled: Mapping[str, _Filling], frame_of: Mapping[str, str], gone: set[str]
) -> tuple[list[Record], list[tuple[str, str]]]:
    """The edges, and the ends of those that are cut."""
    places: list[list[Record]] = []
    inner_places: dict[str, list[list[Record]]] = defaultdict(list)
    cut = []
    for edge in old:
        source, target = edge["source"], edge["target"]
        if source in frame_of and frame_of[source] == frame_of.get(target):
            places.append([])
            inner_places[frame_of[source]].append(places[-1])
        elif target in gone:
            cut.append((target, source))
        elif source in gone:
            # Without the wire, its target would run with no such input, or behind no gate.
            raise Refused(
                f'node "{frame_of[source]}": its sub-workflow no longer has "{source}", which '
                f'feeds "{target}". Remove that wire, or start it at the frame itself.'
            )
        else:
            places.append([edge])
    taken = {edge["id"] for place in places for edge in place if edge.get("id")}
    # The order of edges is the order of inputs, so the new ones go where the old ones were.
    for frame, filling in filled.items():
        if not (own := inner_places[frame]):
            own.append([])
            places.append(own[0])
        for index, edge in enumerate(filling.edges):
            named = {**edge, "id": unused_name(edge["id"], taken)} if edge.get("id") else edge
            own[min(index, len(own) - 1)].append(named)
    return [edge for place in places for edge in place], cut


def _params(graphs: list[Graph]) -> list[Record]:
    """The first graph that declares a name decides its type and default."""
    params: dict[str, Record] = {}
    for graph in graphs:
        for param in graph.document.get("params", ()):
            params.setdefault(param["name"], param)
    return list(params.values())
