"""What a node type's `prepare` can see and declare."""

from __future__ import annotations

from typing import TYPE_CHECKING

from threadle.engine.plan import Action, PlannedNode
from threadle.nodes import AgentSpec

if TYPE_CHECKING:
    from threadle.engine.preflight import Preflight


class Setup:
    def __init__(self, preflight: Preflight, planned: PlannedNode) -> None:
        self.app = preflight.app
        self.options = preflight.options
        self.node = planned.node
        self._preflight = preflight
        self._planned = planned

    def warn(self, message: str) -> None:
        self._preflight.warnings.append(f"{self.node.place}: {message}")

    def use_agent(self, spec: AgentSpec) -> None:
        """Declare the agent that `step.call_agent` is to call."""
        self._planned.costly = True
        self._preflight.agents.append((self._planned, spec))

    def executes(self, what: str, *, code: str = "") -> None:
        """Declare that the node runs a program. `code` is a hash that changes when it does."""
        self._planned.costly = True
        self._planned.code += (code,)
        self._preflight.actions.append(Action(self.node, what))
