"""The calls that leave no row in a transcript, such as compaction, web searches and titles.

As it exits, Claude Code notes what the session has used so far, subagents included. What that has
grown by, beyond the responses that have rows, is the unlisted calls. Too low a figure is better
than a response counted twice, so whatever does not add up is left out.
"""

from __future__ import annotations

import math
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

import msgspec

from threadle import Charge
from threadle.sdk.transcripts.records import StoredRecord, TokenCount

# The totals name a model as it was asked for, and a row as it answered.
_VARIANT = re.compile(r"(-\d{8})?(\[\w+\])?$")

_Counts = Counter[tuple[str, int]]
"""By model, and place among the fields of `ModelTotals`."""
_TOKEN_KINDS = 4


class ModelTotals(StoredRecord, rename="camel"):
    input_tokens: TokenCount = 0
    output_tokens: TokenCount = 0
    cache_read_input_tokens: TokenCount = 0
    cache_creation_input_tokens: TokenCount = 0
    for_an_hour: TokenCount = msgspec.field(default=0, name="cacheCreationEphemeral1hInputTokens")
    web_search_requests: TokenCount = 0


class Attempt(NamedTuple):
    """One process's work in a session. Times are epoch milliseconds."""

    began: int
    ended: int
    responses: int
    """How many the transcript has by its end."""
    totals: Mapping[str, ModelTotals]


def unlisted_charges(
    session: str,
    attempts: Sequence[Attempt],
    listed: Sequence[Charge],
    of_subagents: Callable[[], Sequence[Charge]],
    *,
    began_here: bool,
    later: int | None,
) -> Iterator[Charge]:
    """A fork's first totals hold its origin's, so they only count if it surely `began_here`.

    `later` is when an attempt began that has not ended yet.
    """
    before, first = _Counts(), 0
    ends = [*(attempt.began for attempt in attempts[1:]), later or math.inf]
    for number, (attempt, end) in enumerate(zip(attempts, ends, strict=True)):
        totals = _counted(
            (model, msgspec.structs.astuple(used)) for model, used in attempt.totals.items()
        )
        own, left = listed[first : attempt.responses], totals.copy()
        left.subtract(before + _counted(map(_use, own)))
        before, first = totals, attempt.responses
        if not (number or began_here):
            continue
        theirs = []
        if +left:
            start = attempt.began if number else 0
            theirs = [c for c in of_subagents() if start <= c.time < end]
            left.subtract(_counted(map(_use, theirs)))
        # Not every version has totals of the other kinds.
        if any(kind < _TOKEN_KINDS for _, kind in -left):
            # After a crash, or with two processes at once, later totals cannot be trusted either.
            return
        modes = {charge.model: charge.mode for charge in own}
        modes = {_VARIANT.sub("", model): mode for model, mode in modes.items()}
        # Release 0.1.0 stored advisors' tokens in these sums, so even an empty one is given.
        advisors = {_VARIANT.sub("", c.model) for c in (*own, *theirs) if "#" in c.id}
        for model in sorted({model for model, _ in +left} | advisors):
            fresh, output, read, written, hour, searches = (
                max(left[model, kind], 0) for kind in range(6)
            )
            yield Charge(
                id=f"unlisted:{session}:{number}:{model}",
                time=attempt.ended,
                model=model,
                input=fresh,
                output=output,
                cache_read=read,
                cache_write=written,
                cache_write_1h=min(hour, written),
                web_searches=searches,
                mode=modes.get(model, ""),
                is_sum=True,
            )


def _use(charge: Charge) -> tuple[str, Sequence[int]]:
    return charge.model, (*charge[3:7], charge.cache_write_1h, charge.web_searches)


def _counted(uses: Iterable[tuple[str, Sequence[int]]]) -> _Counts:
    by_model: dict[str, list[Sequence[int]]] = {}
    for model, tokens in uses:
        by_model.setdefault(model, []).append(tokens)
    counts = _Counts()
    for model, rows in by_model.items():
        for kind, column in enumerate(zip(*rows, strict=True)):
            counts[_VARIANT.sub("", model), kind] += sum(column)
    return counts
