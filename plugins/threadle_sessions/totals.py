"""Adds up tokens, and prices them as the settings now say."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any

from threadle import Usage
from threadle.agents.pricing import Pricer

SUMS = (
    "model, sum(input), sum(output), sum(cache_read), sum(cache_write), sum(usd), "
    "sum(cache_write_1h), sum(web_searches), mode, context"
)
APART = "model, mode, context, usd IS NULL"
"""Tokens are summed apart where their rates may differ, and if they came with dollars."""


def totals(pricer: Pricer, sums: Iterable[Sequence[Any]]) -> dict[str, Any]:
    """Each of `sums` has the fields of `SUMS`, then the number of calls that reported nothing."""
    used, usd, estimate, unknown, silent = [], 0.0, False, set(), 0
    for *fields, calls in sums:
        silent += calls
        if not (usage := Usage(*fields)).is_empty or usage.usd:
            spend = pricer.spend_of([usage])
            used.append(usage)
            usd += spend.usd
            estimate |= bool(spend.estimated_calls)
            if spend.unpriced_calls:
                unknown.add(usage.model)
    return {
        "inputTokens": sum(usage.input for usage in used),
        "outputTokens": sum(usage.output for usage in used),
        "cacheCreationTokens": sum(usage.cache_write for usage in used),
        "cacheReadTokens": sum(usage.cache_read for usage in used),
        "costUsd": round(usd + silent * pricer.spend_of(None).usd, 8),
        "estimate": estimate or silent > 0,
        "unknownModels": sorted(unknown),
        "callsWithoutUsage": silent,
    }
