"""Adds up what a call has used, from the agent's own store or else from what it reports."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any

from threadle import Charge, SessionReader, Source, Spent, Usage
from threadle.agents.stored import Bookmark
from threadle.agents.usage import spent_so_far


class Meter:
    def __init__(self, model: str | None, started: float) -> None:
        self.model = model or "default"
        self._since_ms = int(started * 1000)
        self._turns: list[Usage] = []
        self._usd_before = self._usd = 0.0
        self._charges: dict[str, Charge] = {}
        self._bookmarks: dict[str, Bookmark] = {}

    def add_turn(self, usage: Mapping[str, Any], *, is_total: bool) -> None:
        names = ("input", "output", "thought", "cachedRead", "cachedWrite", "total")
        fresh, output, thought, read, written, total = (
            int(usage.get(f"{name}Tokens") or 0) for name in names
        )
        # Agents differ in whether the input includes the cached tokens, and the total tells.
        if total < fresh + output + read + written and read + written <= fresh:
            fresh -= read + written
        turn = Usage(self.model, fresh, output + thought, read, written)
        self._turns = [turn] if is_total else [*self._turns, turn]

    def set_cost(self, cost: Mapping[str, Any], *, is_earlier: bool) -> None:
        """An agent gives the cost of the whole session, earlier calls included."""
        if cost.get("currency") == "USD":
            self._usd = float(cost["amount"])
            self._usd_before = self._usd if is_earlier else self._usd_before

    def read(self, reader: SessionReader, sources: Iterable[Source], until: float) -> None:
        for source in sources:
            scan = reader.scan(source, self._bookmarks.get(source.path))
            self._bookmarks[source.path] = scan.bookmark
            own = (each for each in scan.charges if self._since_ms <= each.time <= until * 1000)
            self._charges |= {charge.id: charge for charge in own}

    def spent(self) -> list[Spent]:
        # The store has each response as it comes, with its model, and those of subagents.
        stored = [
            Usage(*each[2:7], context=sum((each.input, each.cache_read, each.cache_write)))
            for each in self._charges.values()
        ]
        parts = max(stored, self._turns, key=lambda parts: sum(p.tokens - p.output for p in parts))
        if (usd := self._usd - self._usd_before) > 0:
            fresh, output, read, written = map(
                sum, zip(*(p[1:5] for p in parts), (0,) * 4, strict=True)
            )
            parts = [Usage(self.model, fresh, output, read, written, usd)]
        return spent_so_far(parts)
