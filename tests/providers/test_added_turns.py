"""Turns that a real CLI adds by itself, or leaves out, must not pass for the whole answer."""

from pathlib import Path

import pytest

import threadle
from tests.providers.calls import Call, write
from threadle import Spent
from threadle.testing.mock_model import Reply, Tokens
from threadle_claude.provider import ClaudeCode
from threadle_codex.provider import Codex
from threadle_opencode.provider import Opencode

BLOCK = "echo 'helper is down' >&2; exit 2"
BLOCK_ONCE = f"""grep -q '"stop_hook_active": *true' && exit 0; {BLOCK}"""
HALT = """echo '{"continue": false, "stopReason": "helper is down"}'"""
FULL_CONTEXT = Tokens(input=1_900_000)


class CodexWithHooks(Codex):
    """A user would have approved them in Codex's own interface."""

    def launch(self, request):
        launch = super().launch(request)
        return launch._replace(args=["exec", "--dangerously-bypass-hook-trust", *launch.args[1:]])


PROVIDERS = {provider.id: provider for provider in (ClaudeCode(), Opencode(), CodexWithHooks())}


@pytest.fixture
def ask(real_cli, mock_model):
    def ask(provider, *replies, hooks=None, **fields):
        cli = real_cli(provider)
        commands = {
            event: [{"hooks": [{"type": "command", "command": command}]}]
            for event, command in (hooks or {}).items()
        }
        write(cli.home / ".claude/settings.json", {"hooks": commands})
        write(cli.home / ".codex/hooks.json", {"hooks": commands})
        script = iter(replies)
        mock_model.script = lambda request: next(script, Reply(ending="hang"))
        return Call(PROVIDERS[provider], cli.project, **fields)

    return ask


def listing(provider, **fields):
    tool = {"claude-code": "Bash", "opencode": "bash", "codex": "exec_command"}[provider]
    arguments = {"cmd": "ls"} if provider == "codex" else {"command": "ls", "description": "d"}
    return Reply("Let me look.", tool=(tool, arguments), **fields)


@pytest.mark.parametrize("provider", ["claude-code", "codex"])
@pytest.mark.parametrize("hook", [BLOCK, HALT])
async def test_a_blocked_prompt_fails_and_is_free(ask, mock_model, provider, hook):
    blocked = ask(provider, hooks={"UserPromptSubmit": hook})
    assert not (await blocked.fails("did not send the prompt")).retry
    assert (blocked.usage, mock_model.requests) == ((), [])


@pytest.mark.parametrize("provider", ["claude-code", "codex"])
async def test_the_reply_to_a_stop_hook_is_added_to_the_answer(ask, provider):
    replies = [listing(provider), "A blocker.", listing(provider), "Tests ran."]
    done = await ask(provider, *replies, hooks={"Stop": BLOCK_ONCE}).run()
    assert done.answer == "A blocker.\n\nTests ran."


@pytest.mark.parametrize(
    ("first", "last", "port"),
    [
        ("APPROVE", "The tests fail, so I take that back.\nREJECT", "fail"),
        ("REJECT", "APPROVE", "unsure"),
        ("APPROVE", "Tests ran.", "pass"),
        ("Tests ran.", "APPROVE", "pass"),
    ],
)
def test_a_judge_passes_no_verdict_that_another_reply_contradicts(
    ask, real_cli, flow, first, last, port
):
    ask("claude-code", first, last, hooks={"Stop": BLOCK_ONCE})
    matchers = [
        {"port": "pass", "kind": "equals" if port == "pass" else "contains", "pattern": "APPROVE"},
        {"port": "fail", "kind": "contains", "pattern": "REJECT"},
    ]
    flow.prompt("p", "Review.").agent("a", "p", ref={"provider": "claude-code"})
    flow.add("guard", "tripwire", "a", mode="content", action="abort")
    flow.add("j", "judge", "guard", matchers=matchers).output("out", f"j:{port}")
    result = threadle.run(flow.document, directory=real_cli("claude-code").project)
    assert result.outputs == {"out": f"{first}\n\n{last}"}


async def test_an_answer_that_is_given_again_counts_once(ask):
    done = await ask("claude-code", '{"a": 1}', '{"a": 1}', hooks={"Stop": BLOCK_ONCE}).run()
    assert done.answer == '{"a": 1}'


async def test_a_hook_that_ends_the_turn_early_is_named(ask):
    halted = ask("claude-code", listing("claude-code"), hooks={"PostToolUse": HALT})
    assert not (await halted.fails("hook_stopped")).retry


@pytest.mark.parametrize("reason", ["max_tokens", "model_context_window_exceeded"])
async def test_claude_continues_an_answer_at_the_output_limit(ask, reason):
    pieces = [Reply(text, stop_reason=reason) for text in ('{"a": "o', "n")]
    assert (await ask("claude-code", *pieces, 'e"}').run()).answer == '{"a": "one"}'


@pytest.mark.parametrize(
    ("provider", "reason", "why"),
    [
        ("claude-code", "pause_turn", "cut off"),
        ("claude-code", "refusal", "safety filter.*I cannot"),
        ("codex", "max_tokens", "max_output_tokens"),
        ("codex", "refusal", "content_filter"),
        ("opencode", "max_tokens", "cut off"),
    ],
)
async def test_half_an_answer_fails_and_is_not_free(ask, provider, reason, why):
    half = ask(provider, Reply("Half", stop_reason=reason), "I cannot go on.")
    await half.fails(why)
    assert half.usage != ()


async def test_codex_does_not_pass_off_a_promise_to_wait_for_a_subagent(ask, mock_model):
    def script(request):
        if request.prompt == "child":
            return Reply(ending="hang")
        spawn = Reply(tool=("multi_agent_v1.spawn_agent", {"message": "child"}))
        return Reply("I am waiting.", delay_s=1) if request.tool_results else spawn

    call = ask("codex")
    mock_model.script = script
    await call.fails("subagents were at work")


async def test_opencode_keeps_an_answer_that_a_compaction_follows(ask):
    done = await ask("opencode", Reply("A blocker.", tokens=FULL_CONTEXT), "Summary", "Done.").run()
    assert done.answer == "A blocker.\n\nDone."


@pytest.mark.parametrize("steps", [2, 3])
@pytest.mark.parametrize("folder", ["home/.config/opencode", "project/.opencode"])
async def test_opencodes_summary_at_a_step_limit_is_no_answer(ask, real_cli, folder, steps):
    agent = f"---\ndescription: d\nmode: primary\nsteps: {steps}\n---\nBe brief."
    write(real_cli("opencode").home.parent / folder / "agents/brief.md", agent)
    call = ask("opencode", listing("opencode"), "So far.", agent="brief")
    if steps == 2:
        assert not (await call.fails("limit of 2 steps")).retry
    else:
        assert (await call.run()).answer == "So far."


@pytest.mark.parametrize("provider", ["codex", "opencode"])
async def test_a_stop_on_the_cost_of_a_compaction_leaves_no_answer(ask, provider):
    stopped = ask(provider, listing(provider, tokens=FULL_CONTEXT), "Summary")
    await stopped.run(lambda event: isinstance(event, Spent) and stopped.output_tokens == 40)
    assert stopped.answer is None


@pytest.mark.parametrize("provider", PROVIDERS)
async def test_a_stop_is_free_only_before_the_first_request(ask, mock_model, provider):
    early = ask(provider, hooks={"UserPromptSubmit": "touch waiting; sleep 60"})
    sign = "waiting" if provider == "claude-code" else f"{early.request.folder}/stdout"
    await early.stop_when(Path(early.request.directory, sign).exists)
    assert (early.usage, mock_model.requests) == ((), [])
    late = ask(provider, Reply(delay_s=60))
    await late.stop_when(lambda: mock_model.requests)
    assert late.usage != ()


@pytest.mark.parametrize(
    ("status", "error", "retry"),
    [
        (400, {"type": "invalid_request_error"}, True),
        (500, {}, True),
        (503, {"code": "server_is_overloaded"}, True),
        (429, {"code": "project_spend_limit_exceeded"}, False),
        (429, {"type": "usage_not_included"}, False),
    ],
)
async def test_a_request_that_is_refused_to_codex_is_free(ask, status, error, retry):
    refused = ask("codex", Reply("no", status=status, error=error))
    assert ((await refused.fails("codex")).retry, refused.usage) == (retry, ())


@pytest.mark.parametrize("kind", ["owner_credits_depleted", "member_usage_limit_reached"])
async def test_codex_neither_retries_nor_waits_for_money(ask, kind):
    headers = {"x-codex-rate-limit-reached-type": f"workspace_{kind}"}
    reply = Reply("no", status=429, error={"type": "usage_limit_reached"}, headers=headers)
    refused = ask("codex", reply)
    error = await refused.fails("(out of credits|spend cap).*another provider")
    assert (error.retry, refused.usage) == (False, ())


async def test_opencode_is_not_left_to_retry_spent_credit(ask, mock_model):
    refused = ask("opencode", *[Reply("You exceeded your current quota", status=429)] * 6)
    assert not (await refused.fails("Add credit")).retry
    assert (refused.usage, len(mock_model.requests) < 6) == ((), True)


async def test_opencode_is_left_to_compact_a_prompt_that_is_too_long(ask):
    too_long = Reply("prompt is too long: 300000 tokens > 200000 maximum", status=400)
    done = await ask("opencode", listing("opencode"), too_long, "Summary", "Done.").run()
    assert done.answer == "Done."


async def test_a_cut_response_is_not_free_because_its_retry_was_refused(ask, real_cli):
    call = ask("codex", Reply("Half", ending="cut"), Reply("no", status=401))
    config = real_cli("codex").home / ".codex/config.toml"
    write(config, config.read_text().replace("stream_max_retries = 0", "stream_max_retries = 1"))
    await call.fails("401")
    assert call.usage is None
