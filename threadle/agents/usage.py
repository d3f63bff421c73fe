"""Adds up what the responses of one call used."""

from __future__ import annotations

from collections.abc import Iterable

from threadle.agents.contract import Spent, Usage

CONTEXT_LIMITS = {512_000: "", 272_000: "", 200_000: "", 100_000: "haiku"}
"""The prompt sizes above which vendors charge more, highest first; a sum never spans one.

Each is for the models whose name holds its text, so that the others' sums stay few.
"""

_COUNTS = ("input", "output", "cache_read", "cache_write", "cache_write_1h", "web_searches")
_MOST = 1 << 40


def spent_so_far(parts: Iterable[Usage]) -> list[Spent]:
    """The sum as an event; no event if it is empty, as that would say that the call was free.

    Tokens are kept apart where their rates may differ, and if they came with dollars. A cost of
    zero counts as unknown: that is what CLIs report for a model they have no price for.
    """
    totals: dict[tuple[str, str, int, bool], Usage] = {}
    for part in map(_plausible, parts):
        if part.usd or not part.is_empty:
            key = (part.model, part.mode, part.context, bool(part.usd))
            if before := totals.get(key):
                counts = {name: getattr(before, name) + getattr(part, name) for name in _COUNTS}
                totals[key] = part._replace(usd=part.usd and part.usd + (before.usd or 0), **counts)
            else:
                totals[key] = part
    return [Spent(tuple(totals.values()))] if totals else []


def _plausible(part: Usage) -> Usage:
    """A figure that is none counts as not given: a NaN or a negative one would lift the ceiling."""

    def figure(value: float | None) -> float:
        return value if isinstance(value, int | float) and 0 < value < _MOST else 0

    fresh, output, read, written = (int(figure(count)) for count in part[1:5])
    model = part.model if isinstance(part.model, str) else "default"
    limits = (limit for limit, named in CONTEXT_LIMITS.items() if named in model.lower())
    return Usage(
        model=model,
        input=fresh,
        output=output,
        cache_read=read,
        cache_write=written,
        usd=figure(part.usd) or None,
        cache_write_1h=min(int(figure(part.cache_write_1h)), written),
        web_searches=int(figure(part.web_searches)),
        mode=part.mode if isinstance(part.mode, str) else "",
        context=next((limit + 1 for limit in limits if figure(part.context) > limit), 0),
    )
