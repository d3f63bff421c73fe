"""A graph file, checked and typed."""

from __future__ import annotations

import copy
from collections.abc import Callable, Iterator, Sequence
from typing import Annotated, Any, Literal, NamedTuple

import attrs

from threadle.errors import Problem, Refused
from threadle.graph.json_file import parse_json_file, version_problem
from threadle.graph.source import SourceMap
from threadle.graph.value_types import ValueType
from threadle.structuring import Above, Between, Matches, config, json_keys, structure

SCHEMA = "threadle/graph@1"
SAVED_VERSION = 1
MAX_NODES = 200_000
MAX_EDGES = 1_000_000
MAX_NODES_WITH_STEPS = 50_000
NAME = r"[a-zA-Z0-9_-]{1,64}"
"""The shape of a graph's id and of a param's name."""

REENTER = "reenter"
"""The port whose wires lead back to the start of a loop."""
ERROR = "err"
"""The port that carries a failure's message."""

SAVED_ONLY = ("id", "schemaVersion", "createdAt", "updatedAt", "origin", "confirmedAt", "copyOf")
RUN_STATE = ("lastRunId", "lastDurationMs")
LINK_KEYS = ("graphId", "graphFile")
"""In a frame's data: the saved graph, or the file, that its members come from."""

Document = dict[str, Any]
NodeStatus = Literal["idle", "queued", "running", "waiting", "success", "error"]


@config
class Position:
    x: float
    y: float


@config
class Flow:
    """What makes a node a step. A frame that has it is a block."""

    if_: str | None = None
    """An expression. If it is false, the step is skipped."""
    after: list[str] | None = None
    """The steps that it waits for, beside those that it refers to; by default, all above it."""
    input: str | None = None
    """A template, whose text the node gets as a wire would bring it."""
    timeout_ms: Annotated[int, Above(0)] | None = None
    repeat: int | str | None = None
    """The most rounds of a block."""
    until: str | None = None
    """An expression that must hold for the rounds to end."""
    for_: str | None = None
    """An expression that gives a list. The block runs for each element."""
    as_: str | None = None
    """The element's name, in place of item."""
    parallel: int | str | None = None
    """How many elements are worked on at once."""
    with_: dict[str, Any] | None = None
    """The values of a sub-workflow's params."""
    params: list[Param] | None = None
    """The params that a sub-workflow declares. Linking sets this and `output`."""
    output: str | dict[str, str] | None = None


@config
class Node:
    id: str
    type: str
    data: dict[str, Any] = attrs.field(factory=dict)
    position: Position | None = None
    muted: bool = False
    """It does not run, and what it alone feeds starves."""
    bypassed: bool = False
    """It passes its first input on."""
    continue_on_error: bool = False
    """If it fails, only its own branch ends."""
    retry: Annotated[int, Between(0, 10)] = 0
    """How many more attempts follow a failure."""
    sub_of: str | None = None
    """The id of the frame that it is in."""
    origin_id: str | None = None
    """For a member of a linked frame: its id in the sub-workflow."""
    flow: Flow | None = None

    @property
    def label(self) -> str:
        """How a message names the node: by its id, and the label in its data."""
        label = self.data.get("label")
        return f'node "{self.id}"' + (f" ({label})" if label and isinstance(label, str) else "")

    def with_data(self, data: dict[str, Any]) -> Node:
        changed = copy.copy(self)
        changed.data = data
        return changed

    def problem(self, why: str) -> Problem:
        return Problem.within(self.label, why, self.id)


@config
class Edge:
    source: str
    target: str
    id: str | None = None
    source_handle: str | None = None
    """out:PORT, such as out:pass. Without it, the main output."""
    target_handle: str | None = None
    """in:PORT. Without it, the main input."""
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
    required: bool = False
    """A run is refused while it is blank."""


@config
class GraphSettings:
    ply: Annotated[int, Between(1, 32)] = 4
    """How many agents and programs may run at once."""
    spend_tripwire_usd: Annotated[float, Above(0)] | None = None
    """The run stops when it has cost this many dollars."""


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
    source: SourceMap | None = attrs.field(init=False, default=None)
    """Where its parts are written, if its file's format can tell."""


FLOW_KEYS = frozenset(json_keys(Flow).values())
GRAPH_KEYS = frozenset(json_keys(Graph).values()) - {"document", "source"}
SETTINGS_KEYS = frozenset(json_keys(GraphSettings).values())
NODE_KEYS = frozenset(json_keys(Node).values())
EDGE_KEYS = frozenset(json_keys(Edge).values())
# The format has these in `data` for a canvas or for old files. A run may have no use for them.
_UNREAD_DATA = frozenset(
    ("type", "label", "size", "color", "snapshot", "portLabels", "description", "autoInvoke")
) | {"shadowedBy", "resolved", "askForApproval", "harnessExtras", "museReminders"}


class Stray(NamedTuple):
    """A key that nothing reads."""

    within: Literal["graph", "settings", "node", "data", "data.ref", "edge"]
    key: str
    json_path: str = ""
    """The path of the key's record: in the node, or else in the file."""
    node: Node | None = None
    data_keys: frozenset[str] = frozenset()

    @property
    def is_a_remark(self) -> bool:
        return self.key.startswith(("_", "$", "x-", "//")) or self.key in ("comment", "description")


def stray_keys(
    graph: Graph, data_keys_of: Callable[[str], frozenset[str] | None]
) -> Iterator[Stray]:
    """`data_keys_of` gives the keys that a node type reads; None for an unknown type."""
    document = graph.document
    also = ["output"] if any(node.flow for node in graph.nodes) else []
    for key in sorted(document.keys() - GRAPH_KEYS - {"$schema", "viewport", *SAVED_ONLY, *also}):
        yield Stray("graph", key)
    for key in sorted(document.get("settings", {}).keys() - SETTINGS_KEYS):
        yield Stray("settings", key, "settings")
    for index, edge in enumerate(document["edges"]):
        if not edge.keys() <= EDGE_KEYS:
            yield from (Stray("edge", k, f"edges[{index}]") for k in edge if k not in EDGE_KEYS)
    on_node = NODE_KEYS | {"status", *RUN_STATE}
    by_type = {name: data_keys_of(name) for name in {node.type for node in graph.nodes}}
    for node, record in zip(graph.nodes, document["nodes"], strict=True):
        if (own := by_type[node.type]) is None:
            continue
        for key in record:
            if key not in on_node:
                yield Stray("node", key, "", node, own)
        for key in node.data:
            # Any step may say it, though one that touches no files has no use for it.
            is_common = key == "isolation" and node.flow is not None
            if key not in own and key not in _UNREAD_DATA and not is_common:
                yield Stray("data", key, "data", node, own)
        if isinstance(ref := node.data.get("ref"), dict):
            for key in ref:
                if key in own or key in NODE_KEYS - {"id", "type"}:
                    yield Stray("data.ref", key, "data.ref", node, own)


def parse_graph(content: bytes | str, source: str) -> Graph:
    """Read a portable or a saved graph. `source` says in messages where it came from."""
    try:
        return graph_from(parse_json_file(content))
    except ValueError as error:
        problems: Sequence[str] = [error.args[0]]
    except Refused as refusal:
        problems = refusal.problems
    raise Refused(*(Problem.within(f"invalid graph JSON — {source}", why) for why in problems))


def graph_from(document: Any) -> Graph:
    if not isinstance(document, dict):
        raise Refused("a graph must be an object with name, nodes and edges")
    if document.get("$schema", SCHEMA) != SCHEMA:
        raise Refused(f'$schema: this threadle reads "{SCHEMA}", not "{document["$schema"]}"')
    if problem := version_problem(document, SAVED_VERSION):
        raise Refused(problem)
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
    if len(graph.nodes) > MAX_NODES_WITH_STEPS and any(node.flow for node in graph.nodes):
        yield f'nodes: a graph with steps may have {MAX_NODES_WITH_STEPS:,}; use a "for" block'
    yield from _repeats("nodes", "id", [node.id for node in graph.nodes])
    yield from _repeats("edges", "id", [edge.id for edge in graph.edges])
    yield from _repeats("params", "name", [param.name for param in graph.params])
    for index, node in enumerate(graph.nodes):
        if node.data.get("type", node.type) != node.type:
            yield Problem.at(
                f"nodes[{index}].data.type",
                f'is "{node.data["type"]}" but {node.label} is of type "{node.type}"; '
                "make them agree",
            )
    ids = {node.id for node in graph.nodes}
    for index, edge in enumerate(graph.edges):
        if edge.source not in ids:
            yield Problem.at(f"edges[{index}].source", f'there is no node "{edge.source}"')
        if edge.target not in ids:
            yield Problem.at(f"edges[{index}].target", f'there is no node "{edge.target}"')


def _repeats(where: str, key: str, names: Sequence[str | None]) -> Iterator[str]:
    seen = set()
    for index, name in enumerate(names):
        if name is not None and name in seen:
            yield Problem.at(
                f"{where}[{index}].{key}", f'duplicate {key} "{name}"; give each its own'
            )
        seen.add(name)


def reading_order(node: Node) -> tuple[float, float]:
    """Top to bottom, then left to right."""
    return (node.position.y, node.position.x) if node.position else (0, 0)
