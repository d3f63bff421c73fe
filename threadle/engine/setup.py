"""What a node type's `prepare` can see and declare."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from threadle.app import App
from threadle.engine.agent_choice import SessionLink
from threadle.engine.local_launcher import LOCAL
from threadle.engine.options import RunOptions
from threadle.engine.plan import Action, PlannedNode, UntrustedCode
from threadle.graph.model import Graph, Node
from threadle.graph.node_type import AgentSpec, Port
from threadle.process.launcher import Launcher

T = TypeVar("T")
Fill = Callable[[str], str]


class Declarations:
    """The part of a preflight that its nodes read and add to."""

    def __init__(self, app: App, graph: Graph, options: RunOptions, resumed: bool) -> None:
        self.app = app
        self.resumed = resumed
        self.graph = graph
        self.options = options
        self.warnings: list[str] = []
        self.actions: list[Action] = []
        self.agents: list[tuple[PlannedNode, AgentSpec]] = []
        self.links: dict[PlannedNode, SessionLink] = {}
        self.sandboxed: set[PlannedNode] = set()
        self.may_not_call: set[PlannedNode] = set()
        self.unused_options: set[str] = set()
        self.is_rehearsal = False
        self.launcher: Launcher = LOCAL
        self.param_checks: list[tuple[PlannedNode, Callable[[Fill], object]]] = []
        self.shared: dict[object, Any] = {}
        self._blocked: dict[str, list[PlannedNode]] = {}

    def block(self, node: PlannedNode, why: str) -> None:
        """Nodes that share a problem share its message."""
        if node.executes:
            self._blocked.setdefault(why, []).append(node)


class Setup:
    def __init__(self, preflight: Declarations, planned: PlannedNode) -> None:
        self.app = preflight.app
        self.options = preflight.options
        self.resumed = preflight.resumed
        """The job has run before, and goes on."""
        self.graph = preflight.graph
        self.node = planned.node
        self._preflight = preflight
        self._planned = planned

    @property
    def wired_outputs(self) -> list[str]:
        """The named ports by which wires leave the node."""
        return list(dict.fromkeys(wire.port for wire in self._planned.targets if wire.port))

    @property
    def sources(self) -> list[Node]:
        """The nodes that are wired into this one."""
        return [wire.source.node for wire in self._planned.sources]

    @property
    def loops_back(self) -> bool:
        """A wire leaves the node by `reenter`."""
        return bool(self._planned.reentries)

    @property
    def is_rehearsal(self) -> bool:
        return self._preflight.is_rehearsal

    def option(self, name: str) -> Any:
        """The value of a run option that has `settle`, or None."""
        self._preflight.unused_options.discard(name)
        return self.options.extra.get(name)

    def shared(self, key: object, make: Callable[[], T]) -> T:
        """One object for all nodes of this preflight that ask with this key."""
        if key not in self._preflight.shared:
            self._preflight.shared[key] = make()
        found: T = self._preflight.shared[key]
        return found

    def warn(self, message: str) -> None:
        self._preflight.warnings.append(self.node.problem(message))

    def use_agent(
        self, spec: AgentSpec, *, link: SessionLink | None = None, for_certain: bool = True
    ) -> None:
        """Declare the agent that `step.call_agent` is to call.

        Unless it is called `for_certain`, the run may start although that agent is missing.
        """
        self._planned.costly = True
        if self._planned.script.late and "{{" in spec.provider:
            spec, for_certain = spec._replace(provider="auto", model="default"), False
        elif self._planned.script.late and "{{" in (spec.model or ""):
            spec = spec._replace(model="default")
        self._preflight.agents.append((self._planned, spec))
        if link:
            self._link(self._planned, link)
        if not for_certain:
            self._preflight.may_not_call.add(self._planned)

    def link_source(self, source: Node, link: SessionLink) -> bool:
        """Have the agent of one of `sources` work in a session.

        Of several nodes of this type that it feeds, only the first may: the others get False.
        """
        agent = next(wire.source for wire in self._planned.sources if wire.source.node is source)
        fed = (wire.target for wire in agent.targets if not wire.port)
        rivals = (n for n in fed if n.type is self._planned.type and not n.node.muted)
        if next(rivals, None) is not self._planned or self.node.bypassed:
            return False
        self._link(agent, link)
        return True

    def _link(self, planned: PlannedNode, link: SessionLink) -> None:
        self._preflight.links[planned] = link
        planned.code += (str(link),)

    def reads(self, what: str, *, code: str = "") -> None:
        """Declare private data that the node takes from this machine, at no cost.

        It is listed when a user is asked to confirm the graph. `code` is as for `executes`.
        """
        self._planned.code += (code,)
        self._preflight.actions.append(Action(self.node, f"reads {what}"))

    def executes(self, what: str, *, code: str = "", stranger: UntrustedCode | None = None) -> None:
        """Declare that the node runs a program. `code` is a hash that changes when it does.

        With `stranger`, no run starts until the user has confirmed that very content.
        """
        self._planned.costly = True
        self._planned.code += (code,)
        stranger = stranger if self._planned.executes else None
        self._preflight.actions.append(Action(self.node, what, untrusted=stranger))

    def ports(self, inputs: Sequence[Port], outputs: Sequence[Port]) -> None:
        """Declare this node's own ports, and have its wires checked against them.

        The first on each side is the main one. Here `err` is a name like any other.
        """
        planned = self._planned
        planned.own_inputs, planned.own_outputs = tuple(inputs), tuple(outputs)
        planned.outputs = tuple(port.name for port in outputs if port.name)

    def never_takes(self, port: str) -> None:
        """Declare that, with this config, nothing leaves by one of the type's ports."""
        self._planned.outputs = tuple(name for name in self._planned.outputs if name != port)

    def has_own_input(self) -> None:
        """Declare that, with this config, the type's `needs_wire` and `needs_text` do not hold."""
        self._planned.has_own_input = True

    def edits(self) -> None:
        """Declare that the node may change files, so that the steps after it depend on it."""
        self._planned.edits = True

    def is_known(self, text: str) -> bool:
        """In a check with params: whether its `fill` fills in all of the text."""
        from threadle.engine.known_params import fill_known

        return not self.node.flow or fill_known(self._planned, text)[1]

    def guards(self) -> None:
        """Declare that the node decides whether its input goes on, as one that may skip does."""
        self._planned.guards = True

    @property
    def launcher(self) -> Launcher:
        return self._preflight.launcher

    def is_sandboxed(self) -> None:
        """Declare that a wrapper confines all that the step starts."""
        self._preflight.sandboxed.add(self._planned)

    def lacks_program(self, name: str) -> str | None:
        """If the step would not find the program: where it looked, such as "PATH"."""
        return self._preflight.launcher.lacks_program(name)

    def check_with_params(self, check: Callable[[Fill], object]) -> None:
        """Have `check` called once the run's params are known, with what `step.fill` will be."""
        self._preflight.param_checks.append((self._planned, check))
