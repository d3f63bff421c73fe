import json
import sys

import pytest

from threadle import App, Usage, spent_so_far
from threadle.agents.pricing import Pricer, most_usd

MILLION = 1_000_000


def spend_of(usage, **settings):
    (app := App()).home.mkdir(exist_ok=True)
    (app.home / "settings.json").write_text(json.dumps(settings))
    return Pricer(app).spend_of(usage)


def priced(*usage, **settings):
    spend = spend_of(usage, **settings)
    return pytest.approx(spend.usd), spend.unpriced_calls, spend.estimated_calls


def test_the_providers_own_figure_is_taken():
    assert priced(Usage("a", MILLION, usd=0.5), Usage("b", usd=0.25)) == (0.75, 0, 0)


@pytest.mark.parametrize("model", ["claude-sonnet-4-5", "anthropic/claude-sonnet-4-5"])
@pytest.mark.parametrize(
    ("kind", "usd"), [("input", 3), ("output", 15), ("cache_read", 0.3), ("cache_write", 3.75)]
)
def test_a_known_model_is_priced_at_its_base_rate(model, kind, usd):
    assert priced(Usage(model, **{kind: MILLION})) == (usd, 0, 1)


@pytest.mark.parametrize(
    ("model", "usd"),
    [
        ("claude-sonnet-4-5[1m]", 3),
        ("global.anthropic.claude-sonnet-4-5-20250929-v1:0[1m]", 3),
        ("us.anthropic.claude-sonnet-4-5-20250929-v1:0", 3.3),
        ("ca.anthropic.claude-sonnet-4-6", 3.3),
        ("arn:aws:bedrock:eu-west-1:1:inference-profile/eu.anthropic.claude-opus-4-6-v1", 5.5),
        ("us.anthropic.claude-opus-4-1-20250805-v1:0", 15),
        ("openai.gpt-5.5", 5.5),
        ("vertex_ai/claude-haiku-4-5@20251001", 1),
        ("claude-opus-4@20250514", 15),
        ("azure/gpt-5.4", 2.5),
        ("prod-gpt-5.5", 5),
        ("claude-opus-5-5-fast", 8),
        ("openrouter/anthropic/claude-sonnet-4.5", 3),
        ("openai/gpt-5.4:nitro", 2.5),
        ("anthropic--claude-4.5-sonnet", 3),
        ("Auto", 1.25),
        ("Claude 4.5 Sonnet", 3),
        ("sonnet-4.5-thinking", 3),
        ("Opus 4.7 1M High Thinking", 5),
        ("claude-4.6-opus-high-thinking-fast", 30),
        ("claude-opus-4-8[context=1m,fast=false]", 5),
        ("Codex 5.3 Extra High Fast", 3.5),
        ("gpt-5.5-high-fast", 12.5),
        ("gpt-5.4-mini-high", 0.75),
        ("gemini-3.1-pro", 2),
        ("Composer 2 Fast", 1.5),
        ("composer-2.5[fast=true]", 3),
        ("grok-code-fast-1", 0.2),
    ],
)
def test_a_model_is_known_under_other_names(model, usd):
    assert priced(Usage(model, MILLION)) == (usd, 0, 1)


@pytest.mark.parametrize(
    ("model", "terms", "usd"),
    [
        ("gpt-5.5", {"mode": "fast"}, 12.5 + 75),
        ("gpt-5.5", {"mode": "flex"}, 2.5 + 15),
        ("gpt-5.5", {"context": 272_000}, 5 + 30),
        ("gpt-5.5", {"context": 272_001}, 10 + 45),
        ("claude-opus-5-5", {"mode": "fast regional", "web_searches": 100}, (8 + 40) * 1.1 + 1),
        ("claude-opus-4-6", {"mode": "fast"}, 30 + 150),
        ("claude-opus-4-1", {"mode": "batch"}, 7.5 + 37.5),
        ("claude-sonnet-4-5", {"mode": "batch", "context": 200_001}, 3 + 11.25),
        ("claude-sonnet-4-5", {"cache_write": 2 * MILLION, "cache_write_1h": MILLION}, 18 + 9.75),
        ("claude-sonnet-4-5", {"mode": "unheard-of"}, 3 + 15),
    ],
)
def test_how_tokens_were_bought_sets_their_price(model, terms, usd):
    assert priced(Usage(model, MILLION, MILLION, **terms)) == (usd, 0, 1)


def test_long_context_rates_go_by_the_request_and_not_by_the_sum():
    short, long = (Usage("gpt-5.5", size, context=size) for size in (200_000, 300_000))
    (spent,) = spent_so_far([short, long, short, short._replace(mode="fast"), long])
    assert priced(*spent.usage) == (0.4 * 5 + 0.6 * 10 + 0.2 * 12.5, 0, 1)


def test_a_mode_raises_the_users_price_as_it_does_the_list_price():
    prices = {"gpt-5.5": {"input": 2, "output": 4}, "local": {"input": 0, "output": 0}}
    assert priced(Usage("gpt-5.5[1m]", MILLION, mode="fast"), prices=prices) == (5, 0, 1)
    assert priced(Usage("local", 1, web_searches=9, mode="fast"), prices=prices) == (0, 0, 1)


@pytest.mark.parametrize("model", ["never-heard-of-it", "", "openrouter/auto"])
def test_an_unknown_model_is_priced_high(model):
    assert priced(Usage(model, MILLION, MILLION)) == (90, 1, 1)


def test_a_call_with_no_usage_costs_the_flat_figure():
    assert spend_of(None).usd > 0
    spend = spend_of(None, unpricedCallUsd=2)
    assert (spend.usd, spend.unpriced_calls, spend.dollars) == (2, 1, "≈$2.0000")


def test_usage_with_neither_tokens_nor_dollars_is_not_free():
    assert priced(Usage("m"), unpricedCallUsd=2) == (2, 1, 1)
    assert priced() == (0, 0, 0)


def test_the_users_price_beats_the_table_and_may_be_zero():
    prices = {"local": {"input": 0, "output": 0}, "gpt-5": {"input": 2, "output": 4}}
    assert priced(Usage("ollama/local", MILLION), prices=prices) == (0, 0, 1)
    assert priced(Usage("gpt-5", output=MILLION, cache_read=MILLION), prices=prices) == (6, 0, 1)


def test_the_quick_guess_is_no_lower_than_a_general_models_price():
    for model in ("claude-opus-4-1", "gpt-5", "unknown"):
        usage = [Usage(model, 1000, 1000, 1000, 1000)]
        assert most_usd(usage) >= spend_of(usage).usd - 1e-9
    for model in ("claude-opus-4-6", "gpt-6-astra"):
        usage = [Usage(model, 1000, 1000, mode="fast regional", context=300_000)]
        assert most_usd(usage) >= spend_of(usage).usd


def test_a_price_is_looked_up_once_a_day(threadle_home, monkeypatch):
    usage, notes = Usage("claude-sonnet-4-5", MILLION), threadle_home / "cache/prices-2.json"
    priced(usage)
    with monkeypatch.context() as without_table:
        without_table.setitem(sys.modules, "genai_prices", None)
        assert priced(usage) == (3, 0, 1)
    for stale in (json.dumps({"2000-01-01": {f"{usage.model}||0": [9] * 6}}), "[damaged"):
        notes.write_text(stale)
        assert priced(usage) == (3, 0, 1)
