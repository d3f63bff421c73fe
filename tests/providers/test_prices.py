"""A run's spend and `threadle usage` agree on what the real CLIs bought."""

import pytest

import threadle
from tests.graphs import Flow
from tests.providers.calls import Call
from threadle import Spent, Usage
from threadle.testing.mock_model import Reply, Tokens
from threadle_claude.provider import ClaudeCode
from threadle_claude.spend import Spend


def ask(real, model):
    flow = Flow().prompt("p", "hi").agent("a", "p", provider=real.provider, model=model)
    return threadle.run(flow.document, directory=real.project)


def in_ledger(cli):
    return pytest.approx(cli("usage", "--json").json["totals"]["costUsd"])


def test_codex_in_fast_mode(real_cli, mock_model, cli):
    real = real_cli("codex")
    config = real.home / ".codex/config.toml"
    config.write_text(f'service_tier = "fast"\n{config.read_text()}')
    mock_model.tokens = Tokens(100_000, 10_000, 0, 0)
    first = ask(real, "gpt-5.5")
    assert first.spend.usd == pytest.approx(2.5 * 0.8)

    ref = {"provider": "codex", "sessionId": first.nodes["a"].value.session.id}
    flow = Flow().prompt("p", "more").add("s", "session", "p", ref=ref, model="gpt-5.5")
    again = threadle.run(flow.document)
    assert [request.body["service_tier"] for request in mock_model.requests] == ["priority"] * 2
    assert again.spend.usd == pytest.approx(2.5 * 0.8)
    assert in_ledger(cli) == 4
    assert [row["project"] for row in cli("usage", "--by", "project", "--json").json["rows"]] == [
        str(real.project)
    ]


@pytest.mark.parametrize(
    ("provider", "model", "usd"),
    [
        ("codex", "gpt-5.5", 3 + 0.45),
        ("claude-code", "us.anthropic.claude-haiku-5-5", (0.15 + 0.025) * 1.1),
        ("claude-code", "gpt-5.5", 3 + 0.45),
    ],
)
def test_a_long_prompt(real_cli, mock_model, cli, provider, model, usd):
    mock_model.tokens = Tokens(300_000, 10_000, 0, 0)
    assert in_ledger(cli) == 0
    assert ask(real_cli(provider), model).spend.usd == pytest.approx(usd)
    assert in_ledger(cli) == usd


async def test_a_claude_subagents_output_counts_while_it_works(real_cli, mock_model):
    real = real_cli("claude-code")
    task = {"description": "help", "prompt": "child", "subagent_type": "general-purpose"}

    def script(request):
        if request.prompt != "child":
            return Reply("waiting") if request.tool_results else Reply(tool=("Agent", task))
        if request.tool_results:
            return Reply("never", ending="hang")
        return Reply(tool=("Bash", {"command": "ls"}), tokens=Tokens(output=50_000))

    def has_it(event):
        return isinstance(event, Spent) and sum(usage.output for usage in event.usage) >= 50_000

    mock_model.script = script
    call = await Call(ClaudeCode(), real.project, "parent", model=real.model).run(stop_on=has_it)
    assert call.answer is None
    assert 50_000 < call.output_tokens < 50_100


def test_a_streamed_claude_response_has_its_mode_and_its_advisor():
    spend = Spend(resumed=False)
    spend.open({"id": "a", "model": "m", "usage": {"input_tokens": 10, "speed": "fast"}})
    advisor = {"type": "advisor_message", "model": "big", "output_tokens": 7}
    searches = {"web_search_requests": 2}
    closing = {"output_tokens": 5, "iterations": [advisor], "server_tool_use": searches}
    spend.update("a", closing)
    own = Usage("m", 10, 5, web_searches=2, mode="fast")
    assert spend.so_far() == [Spent((own, Usage("big", output=7)))]
