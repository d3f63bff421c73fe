"""What the modes that compare one number share."""

from collections.abc import Callable
from typing import Any

from threadle import RunFacts, Tripwire, Value, Verdict


def threshold_mode(
    mode: str,
    config: type,
    limit_of: Callable[[Any], float | None],
    measure: Callable[[RunFacts, Value], float],
    reason: str,
) -> Tripwire:
    """`reason` is a format for the measure, the sign and the limit."""

    async def evaluate(settings: object, facts: RunFacts, arrived: Value) -> Verdict:
        if (limit := limit_of(settings)) is None:
            return Verdict(False, "no threshold")
        measured = measure(facts, arrived)
        return Verdict(measured >= limit, reason.format(measured, "<≥"[measured >= limit], limit))

    def warning(settings: object) -> str | None:
        return "it has no threshold, so it never trips" if limit_of(settings) is None else None

    return Tripwire(mode, config, evaluate, warning)
