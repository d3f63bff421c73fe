"""What a node type's `prepare` can see and declare."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, TypeVar

from threadle.engine.plan import Action, PlannedNode, Stranger
from threadle.nodes import AgentSpec, Port

if TYPE_CHECKING:
    from threadle.engine.preflight import Preflight

T = TypeVar("T")
Fill = Callable[[str], str]


class Setup:
    def __init__(self, preflight: Preflight, planned: PlannedNode) -> None:
        self.app = preflight.app
        self.options = preflight.options
        self.node = planned.node
        self._preflight = preflight
        self._planned = planned

    @property
    def wired_outputs(self) -> list[str]:
        """The named ports by which wires leave the node."""
        return list(dict.fromkeys(wire.port for wire in self._planned.targets if wire.port))

    def shared(self, key: object, make: Callable[[], T]) -> T:
        """One object for all nodes of this preflight that ask with this key."""
        if key not in self._preflight.shared:
            self._preflight.shared[key] = make()
        found: T = self._preflight.shared[key]
        return found

    def warn(self, message: str) -> None:
        self._preflight.warnings.append(f"{self.node.place}: {message}")

    def use_agent(self, spec: AgentSpec) -> None:
        """Declare the agent that `step.call_agent` is to call."""
        self._planned.costly = True
        self._preflight.agents.append((self._planned, spec))

    def executes(self, what: str, *, code: str = "", stranger: Stranger | None = None) -> None:
        """Declare that the node runs a program. `code` is a hash that changes when it does.

        With `stranger`, no run starts until the user has confirmed that very content.
        """
        self._planned.costly = True
        self._planned.code += (code,)
        stranger = stranger if self._planned.executes else None
        self._preflight.actions.append(Action(self.node, what, stranger=stranger))

    def ports(self, inputs: Sequence[Port], outputs: Sequence[Port]) -> None:
        """Declare this node's own ports, and have its wires checked against them.

        The first on each side is the main one. Here `err` is a name like any other.
        """
        planned = self._planned
        planned.own_inputs, planned.own_outputs = tuple(inputs), tuple(outputs)
        planned.outputs = tuple(port.name for port in outputs if port.name)

    def check_with_params(self, check: Callable[[Fill], object]) -> None:
        """Have `check` called once the run's params are known, with what `step.fill` will be."""
        self._preflight.param_checks.append((self._planned, check))
