"""A graph file, checked and typed."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Annotated, Any, Literal

import attrs

from threadle.errors import Refused
from threadle.graph.json_file import parse_json_file
from threadle.graph.value_types import ValueType
from threadle.structuring import Above, Between, Matches, config, structure

SCHEMA = "threadle/graph@1"
SAVED_VERSION = 1
MAX_NODES = 200_000
MAX_EDGES = 1_000_000
NAME = r"[a-zA-Z0-9_-]{1,64}"
"""The shape of a graph's id and of a param's name."""

REENTER = "reenter"
"""The port whose wires lead back to the start of a loop."""
ERROR = "err"
"""The port that carries a failure's message."""

Document = dict[str, Any]
NodeStatus = Literal["idle", "queued", "running", "waiting", "success", "error"]


@config
class Position:
    x: float
    y: float


@config
class Node:
    id: str
    type: str
    data: dict[str, Any] = attrs.field(factory=dict)
    position: Position | None = None
    muted: bool = False
    bypassed: bool = False
    continue_on_error: bool = False
    retry: Annotated[int, Between(0, 10)] = 0
    sub_of: str | None = None

    @property
    def place(self) -> str:
        """How a message points to it."""
        label = self.data.get("label")
        return f'node "{self.id}"' + (f" ({label})" if label and isinstance(label, str) else "")


@config
class Edge:
    source: str
    target: str
    id: str | None = None
    source_handle: str | None = None
    target_handle: str | None = None
    data: dict[str, Any] | None = None

    @property
    def source_port(self) -> str | None:
        handle = self.source_handle
        if handle == REENTER or (self.data and self.data.get("role") == REENTER):
            return REENTER
        if handle and handle.startswith("out:"):
            return handle[4:]
        return ERROR if handle == ERROR else None

    @property
    def target_port(self) -> str | None:
        handle = self.target_handle
        return handle[3:] if handle and handle.startswith("in:") else None


@config
class Param:
    name: Annotated[str, Matches(NAME, "1 to 64 letters, digits, _ or -")]
    type: ValueType = "text"
    default: str | None = None
    description: str | None = None


@config
class GraphSettings:
    ply: Annotated[int, Between(1, 32)] = 4
    spend_tripwire_usd: Annotated[float, Above(0)] | None = None


@config
class Graph:
    name: str
    nodes: list[Node]
    edges: list[Edge]
    kind: Literal["workflow", "subgraph"] = "workflow"
    params: list[Param] = attrs.field(factory=list)
    settings: GraphSettings = attrs.field(factory=GraphSettings)
    document: Document = attrs.field(init=False)
    """The JSON that it was read from, with the keys that we do not know."""


def parse_graph(content: bytes | str, source: str) -> Graph:
    """Read a portable or a saved graph. `source` says in messages where it came from."""
    try:
        return graph_from(parse_json_file(content))
    except ValueError as error:
        problems: Sequence[str] = [str(error)]
    except Refused as refusal:
        problems = refusal.problems
    raise Refused(*(f"invalid graph JSON — {source}: {problem}" for problem in problems))


def graph_from(document: Any) -> Graph:
    if not isinstance(document, dict):
        raise Refused("a graph must be an object with name, nodes and edges")
    if document.get("$schema", SCHEMA) != SCHEMA:
        raise Refused(f'$schema: this threadle reads "{SCHEMA}", not "{document["$schema"]}"')
    if document.get("schemaVersion", SAVED_VERSION) != SAVED_VERSION:
        raise Refused(f"schemaVersion: this threadle reads {SAVED_VERSION}; upgrade it")
    for key, most in (("nodes", MAX_NODES), ("edges", MAX_EDGES)):
        if isinstance(document.get(key), list) and len(document[key]) > most:
            raise Refused(f"{key}: there are more than {most:,}; split the graph")
    graph = structure(document, Graph)
    graph.document = document
    if problems := list(_inconsistencies(graph)):
        raise Refused(*problems)
    return graph


def _inconsistencies(graph: Graph) -> Iterator[str]:
    if not graph.name.strip():
        yield "name: must not be empty"
    yield from _repeats("nodes", "id", [node.id for node in graph.nodes])
    yield from _repeats("edges", "id", [edge.id for edge in graph.edges])
    yield from _repeats("params", "name", [param.name for param in graph.params])
    for index, node in enumerate(graph.nodes):
        if node.data.get("type", node.type) != node.type:
            yield (
                f'nodes[{index}].data.type: is "{node.data["type"]}" but {node.place} is of type '
                f'"{node.type}"; make them agree'
            )
    ids = {node.id for node in graph.nodes}
    for index, edge in enumerate(graph.edges):
        if edge.source not in ids:
            yield f'edges[{index}].source: there is no node "{edge.source}"'
        if edge.target not in ids:
            yield f'edges[{index}].target: there is no node "{edge.target}"'


def _repeats(where: str, key: str, names: Sequence[str | None]) -> Iterator[str]:
    seen = set()
    for index, name in enumerate(names):
        if name is not None and name in seen:
            yield f'{where}[{index}].{key}: duplicate {key} "{name}"; give each its own'
        seen.add(name)


def reading_order(node: Node) -> tuple[float, float]:
    """Top to bottom, then left to right."""
    return (node.position.y, node.position.x) if node.position else (0, 0)
