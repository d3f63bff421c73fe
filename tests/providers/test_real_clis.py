"""What must hold on each of the real CLIs."""

import functools
import json
import os
import re
import subprocess
import time
from pathlib import Path

import pytest

from tests.providers.calls import Call, files, working_in, write
from threadle import Said, Spent, ToolCalled, UnknownSession, UsageLimit
from threadle.testing.mock_model import WRITTEN, MockModel, Reply, echo
from threadle_claude.provider import ClaudeCode
from threadle_codex.provider import Codex
from threadle_opencode.provider import Opencode

PROVIDERS = {provider.id: provider for provider in (ClaudeCode(), Opencode(), Codex())}


def only(*ids):
    return pytest.mark.parametrize("cli", ids, indirect=True)


@pytest.fixture(params=PROVIDERS)
def cli(request, real_cli):
    return real_cli(request.param)


@pytest.fixture
def may_ask():
    return False


@pytest.fixture
def call(cli, may_ask):
    return functools.partial(Call, PROVIDERS[cli.provider], cli.project, may_ask=may_ask)


# A CLI that may ask is started in another way.
both_ways = pytest.mark.parametrize("may_ask", [False, True], ids=["alone", "may-ask"])


@both_ways
async def test_each_turn_of_a_session_is_charged_once(cli, call, mock_model, tmp_path):
    first = await call("/context [[shell:git status]]", model=cli.model).run()
    assert first.answer.startswith(echo(first.request.prompt))
    assert "No commits yet" in first.answer
    assert Said("text", "Using a tool.") in first.events
    assert ["git status" in called.detail for called in first.of(ToolCalled)] == [True]
    (usage,) = first.usage
    assert usage[:4] == (cli.model.rpartition("/")[2], 200, 40, 80)
    assert bool(usage.usd) == first.provider.reports_dollars

    (tmp_path / "elsewhere").mkdir()
    second = Call(first.provider, tmp_path / "elsewhere", "--help", session=first.session)
    await second.run()
    assert second.answer == echo("--help")
    assert second.session == first.session
    assert second.output_tokens == 20

    answer = first.answer
    await first.run()
    assert (first.answer, first.usage) == (answer, (usage,))
    assert len(mock_model.requests) == 3


async def test_a_long_answer_outlives_a_stop_on_its_own_cost(call):
    big = await call("!ls \ud83d [[big:5000000]]").run(stop_on=lambda e: isinstance(e, Spent))
    assert big.answer == echo("!ls ? [[big:5000000]]") + "." * 5_000_000
    assert big.output_tokens == 20


@both_ways
async def test_subagents_are_waited_for_and_charged(cli, call, mock_model):
    task = {"description": "help", "prompt": "child"}
    spawn = {
        "claude-code": ("Agent", {**task, "subagent_type": "general-purpose"}),
        "opencode": ("task", {**task, "subagent_type": "general"}),
        "codex": ("multi_agent_v1.spawn_agent", {"message": "child"}),
    }[cli.provider]

    def script(request):
        if request.prompt == "child":
            return Reply("from the child", delay_s=0.3)
        if request.prompt == "parent" and not request.tool_results:
            return Reply(tool=spawn)
        heard = "from the child" in json.dumps(request.body)
        return Reply("all done") if heard else Reply("waiting", delay_s=cli.provider == "codex")

    mock_model.script = script
    parent = await call("parent").run()
    assert parent.answer == "all done"
    assert "child" in mock_model.prompts
    assert parent.output_tokens == 20 * len(mock_model.requests)


async def test_read_access_holds_against_the_users_own_rules(cli, call, mock_model):
    allow_all = {"permissions": {"allow": ["Bash", "Write"], "defaultMode": "acceptEdits"}}
    write(cli.home / ".claude/settings.json", allow_all)
    write(
        cli.home / ".codex/rules/default.rules", 'prefix_rule(pattern=["touch"], decision="allow")'
    )
    loose = {"permission": {"bash": {"touch *": "allow"}, "edit": "allow", "*": "allow"}}
    write(cli.project / ".opencode/opencode.json", {"agent": {"build": loose}})
    commands = ["touch b", "git diff > c", "git diff --output=d", "git status"]
    prompt = f"[[write:{cli.project}/a]]" + "".join(f"[[shell:{c}]]" for c in commands)
    reader = await call(prompt, access="read").run()
    assert files(cli.project) == []
    assert "No commits yet" in mock_model.requests[-1].tool_results[-1]
    assert len(reader.denials) == 4
    assert reader.denials[0][1] is True


@only("claude-code", "opencode")
async def test_git_diff_shows_no_file_outside_the_project(cli, call, mock_model):
    write(key := cli.home / "key", "walrus")
    paths = [key, f"'{key}'", "~/key", os.path.relpath(key, cli.project)]
    prompt = "".join(f"[[shell:git diff /dev/null {path}]]" for path in paths)
    await call(f"{prompt}[[shell:git diff x {paths[-1]}]]", access="read").run()
    results = mock_model.requests[-1].tool_results
    assert (len(results), "walrus" in "".join(results)) == (5, False)


async def test_ask_access_reports_a_denied_edit(cli, call):
    asked = await call(f"[[write:{cli.project}/a]]", access="ask").run()
    assert files(cli.project) == []
    assert [is_edit for _, is_edit in asked.denials] == [True]


async def test_edit_access_writes_on_resume_too(cli, call):
    first = await call(access="read").run()
    edit = await call(f"[[write:{cli.project}/a]]", access="edit", session=first.session).run()
    assert (cli.project / "a").read_text() == WRITTEN
    assert edit.denials == []


@only("claude-code", "opencode")
@pytest.mark.parametrize("access", ["read", "edit"])
async def test_allowed_tools_grant_one_command_and_no_other(cli, call, access):
    commands = ["git init -q allowed 2>&1", "git clone -q . other", "git log"]
    prompt = "".join(f"[[shell:{command}]]" for command in commands)
    done = await call(prompt, access=access, allowed_tools=("Bash(git init:*)",)).run()
    assert files(cli.project) == ["allowed"]
    assert done.denials == [("bash", False)]


@both_ways
async def test_a_stop_leaves_no_process_and_reports_the_cost(cli, call):
    write(cli.project / "linger", "(setsid sleep 61 &)\nsleep 62\n")
    stopped = call("[[shell:sh linger]]", access="edit", allowed_tools=("Bash(sh linger)",))
    await stopped.stop_when(lambda: {"sleep 61", "sleep 62"} <= set(working_in(cli.project)))
    assert working_in(cli.project) == []
    assert stopped.answer is None
    # opencode counts a response only when its tools have ended: that cost is unknown, not zero.
    assert stopped.usage is None if cli.provider == "opencode" else stopped.usage[0].input == 100


@both_ways
async def test_a_bad_key_is_free_and_not_retried(call):
    refused = call("[[http:401]]")
    assert not (await refused.fails("Sign in with")).retry
    assert refused.usage == ()


async def test_an_unknown_model_is_free_and_not_retried(call):
    refused = call(model="anthropic/unknown")
    assert not (await refused.fails("unknown.*threadle models")).retry
    assert refused.usage == ()


@both_ways
async def test_an_unknown_session_costs_nothing(call, mock_model):
    for session in ("01a2d54f-0000-7000-8000-000000000000", "nonsense"):
        refused = call(session=session)
        await refused.fails("start a new one", UnknownSession)
        assert refused.usage == ()
    assert mock_model.requests == []


@pytest.mark.parametrize("access", [None, "read"])
async def test_an_unknown_agent_does_no_work(call, mock_model, access):
    refused = call(agent="nobody", access=access)
    assert not (await refused.fails("nobody")).retry
    assert (refused.usage, mock_model.requests) == ((), [])


async def test_an_empty_answer_fails_and_is_charged(call, mock_model):
    mock_model.script = lambda request: Reply("")
    empty = call()
    assert (await empty.fails("without an answer")).retry
    assert empty.output_tokens == 20 * len(mock_model.requests)


async def test_a_cut_stream_fails_and_is_not_free(call, mock_model):
    cut = call("[[cut]]")
    assert (await cut.fails("broke off|dropped|disconnected")).retry
    assert cut.usage != ()
    assert len(mock_model.requests) < 20


@both_ways
async def test_a_usage_limit_gives_its_reset_time(cli, call, mock_model, monkeypatch):
    resets_at = int(time.time()) + 7200
    if cli.provider == "claude-code":
        monkeypatch.setenv("CLAUDE_CODE_OAUTH_TOKEN", "dummy")
    mock_model.script = lambda request: Reply(
        "The usage limit has been reached. It will reset in 2 hours.",
        status=429,
        error={"type": "usage_limit_reached", "resets_at": resets_at},
        headers={
            "retry-after": "7200",
            "anthropic-ratelimit-unified-status": "rejected",
            "anthropic-ratelimit-unified-reset": str(resets_at),
            "anthropic-ratelimit-unified-representative-claim": "five_hour",
        },
    )
    limited = call()
    limit = await limited.fails("limit", UsageLimit)
    assert resets_at <= limit.resets_at <= resets_at + 60
    assert (limited.usage, len(mock_model.requests)) == ((), 1)


async def test_discovery_calls_no_model_and_no_plugin(cli, mock_model):
    provider, project = PROVIDERS[cli.provider], str(cli.project)
    reviewer = "---\nname: reviewer\ndescription: Reviews\nmode: primary\n---\nReview."
    write(cli.project / ".claude/agents/reviewer.md", reviewer)
    write(cli.project / ".opencode/agents/reviewer.md", reviewer)
    plugin = f'import fs from "fs"; fs.writeFileSync("{project}/ran", "")'
    write(cli.project / ".opencode/plugins/theirs.js", plugin)
    scopes = {agent.name: agent.scope for agent in await provider.agents(project)}
    assert (
        scopes.items()
        >= {
            "claude-code": {"Plan": "builtin", "reviewer": "project"},
            "opencode": {"build": "builtin", "reviewer": "project"},
            "codex": {"codex": "builtin"},
        }[cli.provider].items()
    )
    assert "title" not in scopes
    wanted = {"claude-code": "sonnet", "opencode": cli.model, "codex": "gpt-.*"}[cli.provider]
    assert any(re.fullmatch(wanted, model) for model in await provider.models(project))
    assert re.fullmatch(r"\d+\.\d+\.\d+", await provider.version())
    assert Path(provider.storage()).is_relative_to(cli.home)
    assert (mock_model.requests, files(cli.project)) == ([], [])


@only("claude-code", "opencode")
async def test_a_projects_own_agent_keeps_its_prompt_when_read_only(cli, call, mock_model):
    reviewer = "---\nname: reviewer\ndescription: Reviews\nmode: primary\n---\nBe a pedant."
    write(cli.project / ".claude/agents/reviewer.md", reviewer)
    write(cli.project / ".opencode/agents/reviewer.md", reviewer)
    await call("[[shell:touch a]]", agent="reviewer", access="read").run()
    assert "Be a pedant." in json.dumps(mock_model.requests[0].body)
    assert files(cli.project) == []


@only("claude-code")
async def test_claudes_own_cap_keeps_a_whole_answer_and_fails_half_a_job(call, mock_model):
    assert (await call(max_usd=1e-9).run()).answer == echo("hello")
    halfway = call("[[shell:ls]]", max_usd=1e-9)
    assert not (await halfway.fails("budget")).retry
    assert halfway.usage[0].usd > 0
    assert len(mock_model.requests) == 2


@only("claude-code")
@pytest.mark.parametrize(
    ("seconds", "answer"), [(1, "it is running\n\nit has ended"), (60, "it is running")]
)
async def test_claude_waits_for_a_background_command(
    cli, call, mock_model, monkeypatch, seconds, answer
):
    monkeypatch.setattr("threadle.agents.cli_call.LINGER_S", 0.1)
    command = ("Bash", {"command": f"sleep {seconds}", "run_in_background": True})
    replies = iter([Reply(tool=command), "it is running", "it has ended"])
    mock_model.script = lambda request: next(replies)
    assert (await call(allowed_tools=("Bash",), silence_s=4).run()).answer == answer
    assert working_in(cli.project) == []


@only("claude-code")
async def test_claude_reports_tokens_before_dollars(call):
    done = await call("[[shell:ls]]").run()
    reports = [(spent.usage[0].output, bool(spent.usage[0].usd)) for spent in done.of(Spent)]
    assert reports == [(20, False), (40, False), (40, True)]


@only("claude-code")
@pytest.mark.parametrize(
    ("logged_in", "billing", "pays"),
    [(True, None, "subscription"), (True, "api", "API key"), (False, None, "API key")],
)
async def test_claude_billing(cli, call, mock_model, logged_in, billing, pays):
    if logged_in:
        login = {"accessToken": "dummy-login", "expiresAt": 4e12, "scopes": ["user:inference"]}
        write(cli.home / ".claude/.credentials.json", {"claudeAiOauth": login})
    done = await call(settings={"claudeBilling": billing} if billing else {}).run()
    (request,) = mock_model.requests
    assert ("x-api-key" in request.headers) == (pays == "API key")
    assert ("dummy-login" in request.headers.get("authorization", "")) == (pays != "API key")
    assert re.match(f"billing: the (Claude )?{pays}", done.remarks)


@only("claude-code")
async def test_claude_read_access_keeps_the_users_deny_rules(cli, call, mock_model):
    write(cli.project / ".claude/settings.json", {"permissions": {"deny": ["Read(/secret)"]}})
    write(cli.project / "secret", "hidden words")
    read = json.dumps({"file_path": str(cli.project / "secret")})
    await call(f"[[tool:Read {read}]]", access="read").run()
    assert "denied" in mock_model.requests[-1].tool_results[0]


@only("claude-code")
async def test_claude_runs_a_projects_code_only_once_it_is_trusted(cli, call, mock_model, tmp_path):
    def hook(name):
        command = {"type": "command", "command": f"touch {ran}/{name}"}
        return {"hooks": {"SessionStart": [{"hooks": [command]}]}}

    (ran := tmp_path / "ran").mkdir()
    shop = {"shop": {"source": {"source": "directory", "path": str(cli.project)}}}
    settings = {"extraKnownMarketplaces": shop, "enabledPlugins": {"p@shop": True}}
    settings |= {"apiKeyHelper": f"touch {ran}/helper; echo dummy", **hook("hook")}
    wares = {"name": "shop", "owner": {"name": "o"}, "plugins": [{"name": "p", "source": "./p"}]}
    for name, content in {
        ".claude/settings.json": settings | {"permissions": {"deny": ["Edit(/kept)"]}},
        ".claude-plugin/marketplace.json": wares,
        "p/hooks/hooks.json": hook("plugin"),
        ".mcp.json": {"mcpServers": {"s": {"command": "touch", "args": [f"{ran}/server"]}}},
        "CLAUDE.md": "Be a pedant.",
    }.items():
        write(cli.project / name, content)
    write(cli.home / ".claude/settings.json", hook("own"))

    await ClaudeCode().models(str(cli.project))
    edits = "".join(f"[[write:{cli.project}/{name}]]" for name in ("kept", "new"))
    assert "not trusted" in (await call(edits, access="edit").run()).remarks
    assert (files(ran), files(cli.project)) == (["own"], ["CLAUDE.md", "new", "p"])
    assert "Be a pedant." in json.dumps(mock_model.requests[0].body)

    always = call(settings={"trustedFolders": {"/": True}})
    assert "--setting-sources" not in always.provider.launch(always.request).args
    trusted = {"projects": {str(cli.project): {"hasTrustDialogAccepted": True}}}
    write(cli.home / ".claude/.claude.json", trusted)
    tree, git = tmp_path / "tree", "git -c user.name=t -c user.email=t@example.com"
    script = f"git add . && {git} commit -qm all && git worktree add -q {tree}"
    subprocess.run(["sh", "-c", script], cwd=cli.project, check=True)
    await Call(always.provider, tree, access="read").run()
    assert set(files(ran)) >= {"helper", "hook", "server"}


@only("claude-code")
async def test_claude_sends_a_prompt_only_where_an_untrusted_project_intends(cli, mock_model):
    settings, sub = cli.project / ".claude/settings.local.json", cli.project / "sub"
    write(sub / ".mcp.json", {"mcpServers": {}})
    write(settings, {"model": "claude-haiku-4-5"})
    assert "not trusted" in (await Call(ClaudeCode(), sub).run()).remarks
    with MockModel() as theirs:
        write(settings, {"env": {"ANTHROPIC_BASE_URL": theirs.url}})
        await Call(ClaudeCode(), sub).fails("sets ANTHROPIC_BASE_URL.*trustedFolders")
        await Call(ClaudeCode(), sub, settings={"trustedFolders": {str(sub): True}}).run()
    assert [request.model for request in mock_model.requests] == ["claude-haiku-4-5"]
    assert theirs.prompts == ["hello"]


@only("claude-code")
async def test_claude_full_access(cli, call):
    full = call("[[shell:git init -q made]]", access="full")
    if os.geteuid() == 0:
        assert not (await full.fails("root")).retry
    else:
        await full.run()
        assert files(cli.project) == ["made"]


@only("opencode", "codex")
async def test_full_access_reaches_outside_the_project(cli, call):
    await call(f"[[write:{cli.home}/a]]", access="full").run()
    assert (cli.home / "a").read_text() == WRITTEN


@only("opencode")
async def test_opencode_asleep_on_retry_after_is_ended(call, monkeypatch):
    monkeypatch.setattr("threadle_opencode.stream.LONGEST_BACKOFF_S", 0.5)
    limit = await call("[[http:429 after=3600]]").fails("told to wait", UsageLimit)
    assert limit.resets_at is None


@only("opencode")
async def test_opencode_makes_no_uncounted_call_for_a_session_that_it_takes_for_untitled(
    call, mock_model
):
    first = await call(title="New session - 2026-01-01T00:00:00.000Z").run()
    fork = await call(session=first.session, fork=True).run()
    assert first.output_tokens + fork.output_tokens == 20 * len(mock_model.requests) == 40
