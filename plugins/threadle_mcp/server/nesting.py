"""Keeps a workflow that an agent has called from calling workflows in turn."""

from __future__ import annotations

from typing import NamedTuple

from threadle import Refused
from threadle.process.variables import inherited_variable

_DEPTH, _STACK = "THREADLE_MCP_DEPTH", "THREADLE_MCP_STACK"
PARENT_NODE = "THREADLE_PARENT_NODE"
NODE_META = "threadle/parentNode"
"""A job's nodes share one server, so each request says which of them its spend is booked to."""


class Nesting(NamedTuple):
    """The nesting of this process. Calls side by side do not add to it."""

    depth: int
    stack: tuple[str, ...]

    def variables_for(self, workflow: str) -> dict[str, str]:
        """The environment for the children of one call. Raises `Refused` if it may not run here."""
        if workflow in self.stack:
            raise Refused(f"{workflow} is already running further up this chain of calls")
        if self.depth >= 1:
            raise Refused(
                "this call comes from a workflow that was itself called over MCP, and those may "
                f"not call others ({_DEPTH} is {self.depth})"
            )
        return {_DEPTH: str(self.depth + 1), _STACK: ",".join([*self.stack, workflow])}


def inherited_nesting() -> Nesting:
    depth = (inherited_variable(_DEPTH) or "").strip() or "0"
    stack = tuple(filter(None, map(str.strip, (inherited_variable(_STACK) or "").split(","))))
    return Nesting(int(depth) if depth.isdecimal() else 1, stack)
