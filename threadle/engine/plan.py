"""A graph made ready to run: checked configs, resolved wires and loops."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from types import MappingProxyType
from typing import Any, NamedTuple

from threadle.engine.agent_choice import AgentChoice
from threadle.engine.options import RunOptions
from threadle.engine.script import NO_SCRIPT, Use
from threadle.graph.model import Graph, Node, Stray
from threadle.graph.node_type import NodeType, Port
from threadle.process.launcher import Launcher, Provider
from threadle.store.events import NodeState

_MOST_PLY = 32


class Wire(NamedTuple):
    source: PlannedNode
    target: PlannedNode
    port: str | None
    target_port: str | None


class PlannedNode:
    # Most nodes keep most of these defaults, so they cost nothing to make.
    config: Any = None
    outputs: tuple[str, ...] = ()
    own_inputs: tuple[Port, ...] = ()
    own_outputs: tuple[Port, ...] = ()
    """The ports that `prepare` declared. The first on each side is the main one."""
    costly = False
    has_own_input = False
    guards = False
    """The node's main port is an arm, which it does not take if it fails."""
    agent: AgentChoice | None = None
    code: tuple[str, ...] = ()
    """Hashes of what its result depends on beyond the graph."""
    loop: Loop | None = None
    """The innermost one that it is in."""
    reentries: tuple[Wire, ...] = ()
    in_scope = True
    needed = True
    """False for a node that a partial run can do without."""
    seed: NodeState | None = None
    """The earlier result that a partial run takes for it."""
    passed_before = False
    """In a partial run: it costs nothing, so an earlier result counts only for the same input."""
    frame: PlannedNode | None = None
    """The innermost block or for-each frame that it is in."""
    members: list[PlannedNode] = []  # noqa: RUF012 (replaced, never changed)
    """Of a block or a for-each frame: the nodes and frames directly in it."""
    entering: list[Wire]
    leaving: list[Wire]
    """Of a for-each frame: the wires that cross its border."""
    script = NO_SCRIPT
    waits: Sequence[PlannedNode] = ()
    """Of a step: the nodes of its block that it waits for, beside those wired into it."""
    edits = False
    rank = 0
    """Of two ready nodes, the lower starts first."""
    order = 0
    """Higher than that of each of its sources."""

    def __init__(self, node: Node, node_type: NodeType) -> None:
        self.id = node.id
        self.node = node
        self.type = node_type
        self.sources: list[Wire] = []
        self.targets: list[Wire] = []
        self.before, self.after = self.sources, self.targets
        """The wires that order it. Here a for-each frame stands in for its members."""
        self.releases: list[PlannedNode] = []
        """Told when it ends, once for each wire. Those beyond its loop are the loop's to tell."""

    @property
    def executes(self) -> bool:
        node = self.node
        return self.needed and not (node.muted or node.bypassed or self.seed)

    @property
    def pure(self) -> bool:
        return self.type.pure and not self.costly

    @property
    def acts(self) -> bool:
        """Whether the node costs, asks, loops or may change something, so an arm not taken keeps it
        idle."""
        if self.node.muted or self.node.bypassed:
            return False
        return self.costly or bool(self.reentries) or not (self.type.pure or self.type.read_only)

    @property
    def may_edit(self) -> bool:
        return self.agent.effective_access != "read" if self.agent else self.edits

    @property
    def has_input(self) -> bool:
        return bool(self.sources) or bool(self.node.flow and self.node.flow.input is not None)

    @property
    def in_sub_workflow(self) -> bool:
        block = self.frame
        return block is not None and (block.script.params is not None or block.in_sub_workflow)

    @property
    def title(self) -> str:
        if self.node.flow is not None:
            return str(self.node.data.get("label") or self.id)
        if self.type.title and self.config is not None:
            return self.type.title(self.config) or self.id
        return str(self.node.data.get("label") or "for each") if self.members else self.type.id

    def wired(self, port: str) -> bool:
        return port in self._wired_ports

    @cached_property
    def _wired_ports(self) -> set[str | None]:
        return {wire.port for wire in (*self.reentries, *self.targets)}


class Loop:
    def __init__(self, closer: PlannedNode, body: set[PlannedNode]) -> None:
        self.closer = closer
        """The node that re-enters. All others in the body lead to it, so it ends each round."""
        self.body = body
        self.parent: Loop | None = None
        self.releases: list[PlannedNode] = []
        self.inner_wires = {node: sum(wire.source in body for wire in node.before) for node in body}


class UntrustedCode(NamedTuple):
    """Code that the user has not installed, and so must confirm."""

    why: str
    digest: str
    """A hash, in hex, of all that the confirmation covers."""


class Action(NamedTuple):
    """Something that a graph would execute, as shown before a user confirms it."""

    node: Node
    what: str
    elevated: bool = False
    untrusted: UntrustedCode | None = None


class Plan(NamedTuple):
    graph: Graph
    options: RunOptions
    nodes: list[PlannedNode]
    """The nodes, by rank; without what is only drawn."""
    params: Mapping[str, str]
    ceiling: float | None
    stand_in: Provider | None
    inert: bool
    actions: list[Action]
    warnings: list[str]
    problems: list[str]
    """A plan with any may not run."""
    malformed: list[str]
    """The problems that are wrong fields in the file."""
    strays: list[Stray]
    """The other keys that nothing reads."""
    launcher: Launcher
    """Starts the agent calls and commands."""
    uses: Sequence[Use] | None
    """The references in its templates. None if the graph has no steps."""
    prepare_again: Callable[[PlannedNode, dict[str, Any]], PlannedNode]
    """Gives a step with these settings filled in. Raises `StepError`."""
    kept: Mapping[str, Any] = MappingProxyType({})
    """Other jobs' step records that a partial run may take, by fingerprint."""
    by_id: Mapping[str, PlannedNode] = MappingProxyType({})

    @property
    def has_steps(self) -> bool:
        return self.uses is not None

    @property
    def is_dynamic(self) -> bool:
        """Whether it runs the user's code to learn what its steps are."""
        return any(node.type.dynamic for node in self.nodes)

    def owner_of(self, node_id: str) -> PlannedNode | None:
        """The node with this id, or the one that has asked for a step with it; if that executes."""
        askers = (n for n in self.nodes if n.type.dynamic and node_id.startswith(f"{n.id}."))
        node = self.by_id.get(node_id) or next(askers, None)
        return node if node and node.executes else None

    @property
    def ply(self) -> int:
        ply = self.graph.settings.ply
        if "ply" in self.graph.document.get("settings", ()):
            return ply
        flows = (node.node.flow for node in self.nodes) if self.has_steps else ()
        widths = (flow.parallel for flow in flows if flow and isinstance(flow.parallel, int))
        return self.launcher.capacity or min(max([ply, *widths]), _MOST_PLY)
