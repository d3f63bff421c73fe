"""List prices by model, from `genai-prices` and, where that has none, from the vendors' pages.

That table takes a third of a second and 40 MiB to load, so what it says is noted for the day.
"""

from __future__ import annotations

import contextlib
import functools
import json
import re
import threading
import time
from pathlib import Path
from typing import NamedTuple

from threadle.agents.contract import Usage
from threadle.agents.model_names import is_fast, listings
from threadle.store.files import private_folder, write_atomically

WEB_SEARCH_USD = 0.01
"""At both Anthropic and OpenAI."""


class Rates(NamedTuple):
    """Dollars for a million tokens, and for one search."""

    input: float
    output: float
    cache_read: float
    cache_write: float
    cache_write_1h: float
    web_search: float = WEB_SEARCH_USD

    def times(self, factor: float) -> Rates:
        """No mode changes the price of a search."""
        return Rates._make([*(rate * factor for rate in self[:-1]), self.web_search])

    def cost(self, usage: Usage) -> float:
        fresh = usage.input * self.input + usage.output * self.output
        cached = usage.cache_read * self.cache_read + usage.cache_write * self.cache_write
        kept = usage.cache_write_1h * (self.cache_write_1h - self.cache_write)
        return (fresh + cached + kept) / 1e6 + usage.web_searches * self.web_search


_CURSOR_MODELS = {
    "auto": Rates(1.25, 6, 0.25, 1.25, 1.25),
    "composer-1": Rates(1.25, 10, 0.125, 1.25, 1.25),
    "composer-1.5": Rates(3.5, 17.5, 0.35, 3.5, 3.5),
    "composer-2": Rates(0.5, 2.5, 0.2, 0.5, 0.5),
    "composer-2-fast": Rates(1.5, 7.5, 0.35, 1.5, 1.5),
}
_MODE_FACTORS = {"fast": 2, "batch": 0.5, "regional": 1.1}
"""For a model that the table has no such rates for."""
_FIRST_FAST_MODELS = re.compile(r"claude-opus-4[-.][67]")
DEAREST_MODE = 6
"""The factor of their fast mode."""

_ANY_MODEL = "gpt-5"
_loaded = threading.Event()


class PriceTable:
    def __init__(self, home: Path) -> None:
        self._notes = home / "cache" / "prices-2.json"
        self._day = time.strftime("%Y-%m-%d")
        self._rates: dict[str, Rates | None] = {}
        with contextlib.suppress(OSError, ValueError, TypeError, LookupError, AttributeError):
            noted = json.loads(self._notes.read_bytes())[self._day]
            self._rates = {key: rates and Rates(*map(float, rates)) for key, rates in noted.items()}

    def has_at_hand(self, usage: Usage) -> bool:
        return _key(usage) in self._rates or _loaded.is_set()

    def expect_use(self) -> None:
        """Begin to load the table. With nothing noted yet, the table is sure to be needed."""
        if not self._rates:
            load_meanwhile()

    def load_if_needed(self) -> None:
        """Load the table: as `expect_use`, for a caller that would only wait otherwise."""
        if not self._rates:
            _look_up(_ANY_MODEL)

    def rates(self, usage: Usage) -> Rates | None:
        """The rates of the usage's model, in its mode and at its length of context."""
        if (key := _key(usage)) not in self._rates:
            self._rates[key] = _look_up(usage.model, usage.mode, usage.context)
            with contextlib.suppress(OSError):
                private_folder(self._notes.parent)
                write_atomically(self._notes, json.dumps({self._day: self._rates}).encode())
        return self._rates[key]


@functools.cache
def load_meanwhile() -> None:
    """The wait is best spent while an agent works."""
    threading.Thread(target=_look_up, args=(_ANY_MODEL,), name="prices", daemon=True).start()


def _key(usage: Usage) -> str:
    return f"{usage.model}|{usage.mode}|{usage.context}"


def _look_up(name: str, mode: str = "", context: int = 0) -> Rates | None:
    for model, provider, implied in listings(name):
        if model in _CURSOR_MODELS and "/" not in name:
            return _CURSOR_MODELS[model]
        if found := _listed(model, provider, context, ""):
            listed_as, rates = found
            modes = {*mode.split(), *implied.split(), *["fast"] * is_fast(name)}
            # Some fast and regional models have entries of their own.
            modes -= set(re.split(r"[-.]", listed_as))
            factor = 1.0
            for each in sorted(modes):
                variant = _listed(model, provider, context, each)
                if variant and variant != found:
                    rates = variant[1]
                elif each == "fast" and _FIRST_FAST_MODELS.search(listed_as):
                    factor *= DEAREST_MODE
                else:
                    factor *= _MODE_FACTORS.get(each, 1)
            return rates.times(factor)
    return None


def _listed(model: str, provider: str | None, context: int, mode: str) -> tuple[str, Rates] | None:
    """The table's name for the model, and its rates."""
    import genai_prices

    # Each vendor has its own word for a mode.
    asked = dict.fromkeys(("speed", "service_tier", "processing"), mode)
    size = context or 1000

    def price(**more: int) -> genai_prices.types.PriceCalculation:
        usage = genai_prices.Usage(input_tokens=size, **more)
        return genai_prices.calc_price(usage, model, provider_id=provider, price_context=asked)

    try:
        prompt = price()
        rates = (
            prompt.total_price,
            price(output_tokens=size).total_price - prompt.total_price,
            price(cache_read_tokens=size).total_price,
            price(cache_write_tokens=size).total_price,
            2 * prompt.total_price,
        )
        search = float(price(web_searches=1).total_price - prompt.total_price) or WEB_SEARCH_USD
    except (LookupError, ValueError):
        return None
    finally:
        _loaded.set()
    found = Rates._make([*(float(rate * 1_000_000 / size) for rate in rates), search])
    return (prompt.model.id, found) if found.output else None
