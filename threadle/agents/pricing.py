"""Turns what a call reports into dollars. An unknown cost is never zero."""

from __future__ import annotations

import contextlib
import functools
import threading
from collections.abc import Sequence

from threadle.agents.contract import Usage
from threadle.agents.settings import AgentSettings, Price
from threadle.engine.events import Spend

HIGH_END = Price(input=15, output=75, cache_read=1.5, cache_write=18.75)
"""The dearest of the table's general models, for a model that it does not know."""

_table_ready = threading.Event()


def spend_of(usage: Sequence[Usage] | None, settings: AgentSettings) -> Spend:
    """One call's spend. None is a call that reported nothing."""
    if usage is None or (usage and all(m.usd is None and not m.tokens for m in usage)):
        return Spend(settings.unpriced_call_usd, 0, 1, 1, 1)
    usd, unpriced, estimated = 0.0, False, False
    for model in usage:
        if model.usd is not None:
            usd += model.usd
        elif model.tokens:
            names = (model.model, model.model.rpartition("/")[2])
            own = next((settings.prices[name] for name in names if name in settings.prices), None)
            price = own or _listed_price(names[1])
            usd += _cost(model, price or HIGH_END)
            unpriced, estimated = unpriced or price is None, True
    return Spend(usd, sum(model.tokens for model in usage), 1, unpriced + 0, estimated + 0)


def most_usd(usage: Sequence[Usage]) -> float:
    """A high guess that needs no table."""
    return sum(_cost(model, HIGH_END) if model.usd is None else model.usd for model in usage)


def table_is_ready() -> bool:
    return _table_ready.is_set()


@functools.cache
def load_table_meanwhile() -> None:
    """The table takes a third of a second to load, which is best spent while an agent works."""
    threading.Thread(target=_listed_price, args=("gpt-5",), name="prices", daemon=True).start()


def _cost(usage: Usage, price: Price) -> float:
    read = price.input if price.cache_read is None else price.cache_read
    write = price.input if price.cache_write is None else price.cache_write
    fresh = usage.input * price.input + usage.output * price.output
    return (fresh + usage.cache_read * read + usage.cache_write * write) / 1e6


@functools.cache
def _listed_price(model: str) -> Price | None:
    import genai_prices

    # Small probes give the base rates: a call's summed tokens would land in a long-context tier.
    def rate(**tokens: int) -> float:
        usage = genai_prices.Usage(**tokens)
        return float(genai_prices.calc_price(usage, model).total_price) * 1000

    price = None
    with contextlib.suppress(LookupError, ValueError):
        price = Price(
            rate(input_tokens=1000),
            rate(output_tokens=1000),
            rate(input_tokens=1000, cache_read_tokens=1000),
            rate(input_tokens=1000, cache_write_tokens=1000),
        )
    _table_ready.set()
    return price if price and price.output else None
