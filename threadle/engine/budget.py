"""One account of what a job has used, over parallel nodes, retries, resumes and nested runs."""

from __future__ import annotations

from collections import defaultdict
from typing import NamedTuple

from threadle.store.events import Spend


class Limits(NamedTuple):
    usd: float | None = None
    tokens: int | None = None
    calls: int | None = None


class Budget:
    def __init__(self, limits: Limits, parent: str | None = None) -> None:
        """`parent` is its job's id, if this is the budget of a job that started the run."""
        self.limits = limits
        self.spend = Spend()
        self.by_node: dict[str, Spend] = defaultdict(Spend)
        self.by_call: dict[object, Spend] = defaultdict(Spend)
        self._whose = f" of the parent job {parent}" if parent else ""

    @property
    def usd_left(self) -> float | None:
        return None if self.limits.usd is None else self.limits.usd - self.spend.usd

    def charge(self, call: object, node: str, so_far: Spend) -> Spend:
        """Set what one call has used; it replaces that call's earlier figure. Returns the rise."""
        change = so_far.plus(self.by_call[call], -1)
        self.by_call[call] = so_far
        self.by_node[node] = self.by_node[node].plus(change)
        self.spend = self.spend.plus(change)
        return change

    def crossed(self) -> str | None:
        """Why calls under way must stop."""
        usd, tokens, _ = self.limits
        if usd is not None and self.spend.usd >= usd:
            spent = f"{self.spend.usd:.2f}" if usd >= 0.1 else f"{self.spend.usd:.4f}"
            return (
                f"$ spend ceiling{self._whose}: ${spent} ≥ ${usd:g} — run stopped. "
                "To go on, resume with a higher ceiling (in a terminal: --max-spend)."
            )
        if tokens is not None and self.spend.tokens >= tokens:
            return (
                f"token limit{self._whose}: {self.spend.tokens} ≥ {tokens} — run stopped. "
                "To go on, resume with a higher token limit (in a terminal: --max-tokens)."
            )
        return None

    def forbids_a_call(self) -> str | None:
        calls = self.limits.calls
        if calls is not None and self.spend.calls >= calls:
            return (
                f"call limit{self._whose}: {self.spend.calls} of {calls} made — run stopped. "
                "To go on, resume with a higher call limit (in a terminal: --max-calls)."
            )
        return self.crossed()
