"""Turns what a call reports into dollars. An unknown cost is never zero."""

from __future__ import annotations

from collections.abc import Sequence

from threadle.agents.contract import Usage
from threadle.agents.price_table import DEAREST_MODE, WEB_SEARCH_USD, PriceTable, Rates
from threadle.agents.settings import AgentSettings
from threadle.agents.usage import CONTEXT_LIMITS
from threadle.app import App
from threadle.store.events import Spend

HIGH_END = Rates(input=15, output=75, cache_read=1.5, cache_write=18.75, cache_write_1h=30)
"""The dearest of the table's general models, for a model that it does not know."""


class Pricer:
    context_limits = CONTEXT_LIMITS

    def __init__(self, app: App) -> None:
        self.table = PriceTable(app.home)
        self._settings = app.settings.section(AgentSettings)

    def spend_of(self, usage: Sequence[Usage] | None) -> Spend:
        """One call's spend. None is a call that reported nothing."""
        if usage is None or (usage and all(m.usd is None and m.is_empty for m in usage)):
            return Spend(self._settings.unpriced_call_usd, 0, 1, 1, 1)
        usd, unpriced, estimated = 0.0, False, False
        for model in usage:
            if model.usd is not None:
                usd += model.usd
            elif not model.is_empty:
                rates = self._rates(model)
                usd += (rates or HIGH_END).cost(model)
                unpriced, estimated = unpriced or rates is None, True
        return Spend(usd, sum(model.tokens for model in usage), 1, int(unpriced), int(estimated))

    def is_quick(self, usage: Sequence[Usage]) -> bool:
        """Whether `spend_of` can answer without loading the table."""
        return all(
            model.usd is not None
            or (self._own_rates(model) and not (model.mode or model.context))
            or self.table.has_at_hand(model)
            for model in usage
        )

    def _rates(self, usage: Usage) -> Rates | None:
        """The user's price is for standard requests. Others raise it as they do the list price."""
        own = self._own_rates(usage)
        if own is None:
            return self.table.rates(usage)
        if usage.mode or usage.context:
            listed, standard = self.table.rates(usage), self.table.rates(Usage(usage.model))
            if listed and standard:
                rates = zip(own, listed, standard, strict=True)
                return Rates._make(rate * now / base if base else rate for rate, now, base in rates)
        return own

    def _own_rates(self, usage: Usage) -> Rates | None:
        prices, name = self._settings.prices, usage.model.rpartition("/")[2]
        price = prices.get(usage.model) or prices.get(name) or prices.get(name.partition("[")[0])
        if price is None:
            return None
        read = price.input if price.cache_read is None else price.cache_read
        write = price.input if price.cache_write is None else price.cache_write
        search = WEB_SEARCH_USD if price.input or price.output else 0
        return Rates(price.input, price.output, read, write, write, search)


def most_usd(usage: Sequence[Usage]) -> float:
    """A high guess that needs no table."""
    return sum(
        HIGH_END.cost(model) * (DEAREST_MODE if model.mode else 1) * (2 if model.context else 1)
        if model.usd is None
        else model.usd
        for model in usage
    )
