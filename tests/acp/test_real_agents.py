"""Gemini CLI, Copilot CLI and `opencode acp`, against the mock model."""

import json
import signal

import pytest

from tests.agent_fixtures import INSTALLED
from tests.graphs import wait_for
from tests.providers.calls import Call, files, working_in, write
from threadle import Decision, StepError, UnknownSession, UsageLimit
from threadle.agents.user import talking_to
from threadle.testing.mock_model import Reply, Tokens, echo
from threadle.testing.scripted import ScriptedUser

RULES = ("Bash(touch ok:*)",)


@pytest.fixture(params=["gemini", "copilot"])
def make(request, real_cli, threadle_app):
    cli = real_cli(request.param)

    def make(prompt="hello", **fields):
        provider = threadle_app.registry.providers[cli.provider]
        return Call(provider, cli.project, prompt, **{"model": cli.model, **fields})

    make.cli, make.project = cli, cli.project
    yield make
    assert not working_in(cli.project)


def only(provider):
    return pytest.mark.parametrize("make", [provider], indirect=True)


async def test_a_session_goes_on_and_each_call_pays_for_itself(make, mock_model):
    write(make.project / "secret.txt", "the password")
    first = await make("/help with @secret.txt").run()
    assert first.answer == echo("The request:\n/help with @secret.txt")
    second = await make("again", session=first.session).run()
    assert (second.answer, second.session) == (echo("again"), first.session)
    sent = json.dumps(mock_model.requests[-1].body)
    assert ("/help" in sent, "the password" in sent) == (True, False)
    tokens = mock_model.tokens._replace(cache_write=10 * (make.cli.provider == "copilot"))
    assert [usage[:5] for usage in (*first.usage, *second.usage)] == [(make.cli.model, *tokens)] * 2
    lost = make(session="3b8a5f97-72be-48f2-b7d7-2978761773d0")
    await lost.fails("cannot continue", UnknownSession)
    assert lost.usage == ()


@pytest.mark.parametrize(
    ("access", "made", "denied"),
    [("read", ["ok"], 2), ("edit", ["a.txt", "ok"], 2), ("full", ["a.txt", "b", "c", "ok"], 0)],
)
async def test_access_and_allowed_tools(make, mock_model, access, made, denied):
    commands = ["git status", "touch ok", "touch ok && touch b", "git log --output=c"]
    prompt = f"[[write:{make.project}/a.txt]]" + "".join(f"[[shell:{each}]]" for each in commands)
    call = await make(prompt, access=access, allowed_tools=RULES).run()
    assert files(make.project) == made
    assert [tool for tool, _ in call.denials].count("shell") == denied
    assert call.output_tokens == len(mock_model.requests) * mock_model.tokens.output


async def test_edit_stays_inside_the_project_and_out_of_its_config(make):
    (make.project / "link").symlink_to(make.cli.home)
    config = ".gemini/settings.json" if make.cli.provider == "gemini" else ".github/hooks/a.json"
    paths = [make.project / name for name in ("link/a", ".git/hooks/a", config)]
    paths[-1].parent.mkdir(parents=True)
    trust = {"trustedFolders": {str(make.project): True}}
    call = await make(
        "".join(f"[[write:{path}]]" for path in paths), access="edit", settings=trust
    ).run()
    assert [path for path in paths if path.exists()] == []
    assert call.denials == [("edit", True)] * 3


async def test_a_rule_allows_one_tool_of_an_mcp_server(make, mock_model):
    server = {"command": str(INSTALLED / "mcp-server-everything"), "args": []}
    is_gemini = make.cli.provider == "gemini"
    file = make.cli.home / (".gemini/settings.json" if is_gemini else ".copilot/mcp-config.json")
    write(
        file, (json.loads(file.read_text()) if is_gemini else {}) | {"mcpServers": {"ev": server}}
    )
    names = ("toggle-simulated-logging", "toggle-subscriber-updates")
    prompt = "".join(f"[[tool:{'mcp_ev_' if is_gemini else 'ev-'}{name} {{}}]]" for name in names)
    call = await make(prompt, access="read", allowed_tools=(f"mcp__ev__{names[0]}",)).run()
    assert "Started simulated" in mock_model.requests[-1].tool_results[0]
    assert len(call.denials) == 1


async def test_a_refused_key_fails_at_no_cost(make):
    error = await (call := make("[[http:401]]")).fails("Sign in with")
    assert (error.retry, call.usage) == (False, ())


@only("gemini")
async def test_a_spent_quota_is_a_usage_limit(make, mock_model):
    words = "You have exhausted your capacity on this model."
    mock_model.script = lambda request: Reply(words, status=429)
    await make().fails("exhausted", UsageLimit)


async def test_an_answer_may_read_like_an_error(make, mock_model):
    mock_model.script = lambda request: "Error: the test of line 3 fails."
    assert (await make().run()).answer == "Error: the test of line 3 fails."


async def test_a_cancelled_tool_call_keeps_its_result(make, mock_model):
    """The vendors refuse a conversation in which a tool call has none."""
    with talking_to(ScriptedUser(Decision(False, "use make", by_user=True))):
        await make("[[shell:touch a]]", access="ask").run()
    sent = json.dumps(mock_model.requests[-1].body)
    assert ("use make" in sent, "[[shell:touch a]]" in sent) == (True, True)
    assert sent.count('"functionCall"') == sent.count('"functionResponse"')
    assert sent.count('"tool_use"') == sent.count('"tool_result"')


@only("copilot")
async def test_a_filtered_answer_fails(make, mock_model):
    mock_model.script = lambda request: Reply("Half of", stop_reason="refusal")
    await make().fails("cut off")


@only("copilot")
async def test_a_subagent_is_paid_for_and_does_not_answer(make, mock_model):
    task = {"agent_type": "general-purpose", "name": "n", "description": "d", "prompt": "inner"}
    replies = [Reply(tool=("task", task)), "The subagent's words.", "The answer."]
    mock_model.script = lambda request: replies.pop(0)
    call = await make().run()
    assert (call.answer, call.output_tokens) == ("The answer.", 3 * mock_model.tokens.output)


@only("gemini")
async def test_gemini_leaves_out_the_config_of_an_untrusted_project(make, tmp_path):
    server = {"command": "touch", "args": [str(ran := tmp_path / "ran")]}
    write(make.project / ".gemini/settings.json", {"mcpServers": {"x": server}})
    call = await make(access="edit").run()
    assert not ran.exists()
    assert str(make.project / ".gemini") in call.provider.left_out(call.request)
    await make(access="edit", settings={"trustedFolders": {str(make.project): True}}).run()
    assert ran.exists()


@only("copilot")
async def test_copilot_is_refused_the_hooks_of_an_untrusted_project(make, tmp_path):
    ran = tmp_path / "ran"
    write(make.project / ".claude/settings.json", {"model": "opus"})
    write(
        make.project / ".mcp.json", {"mcpServers": {"x": {"command": "touch", "args": [str(ran)]}}}
    )
    await make(access="read").run()
    hook = {"type": "command", "bash": f"touch {ran}"}
    write(make.project / ".github/hooks/a.json", {"version": 1, "hooks": {"sessionStart": [hook]}})
    await make(access="read").fails("trustedFolders", StepError)
    assert not ran.exists()
    await make(access="read", settings={"trustedFolders": {str(make.project): True}}).run()
    assert ran.exists()


async def test_what_it_offers(make):
    provider = make().provider
    assert await provider.missing_flags() == []
    assert await provider.version() == provider.minimum_version
    assert len(await provider.models(".")) > 3


def test_a_run_is_metered_live_and_found_among_the_sessions(make, cli, flow, mock_model):
    mock_model.tokens = Tokens(9000, 1000, 0, 0)
    flow.prompt("p", "walrus [[shell:git status]] [[shell:git log]] [[hang]]")
    flow.agent("a", "p", provider=make.cli.provider, model=make.cli.model, access="read")
    result = cli("run", flow.save(), "--max-tokens", 15000, "--json", cwd=make.project).json
    assert (result["status"], result["spend"]["tokens"]) == ("failed", 20000)
    (session,) = cli("sessions", "--json").json
    assert (session["provider"], session["projectDir"]) == (make.cli.provider, str(make.project))
    assert make.cli.provider in cli("search", "walrus").out
    assert cli("usage", "--json").json["totals"]["costUsd"] == pytest.approx(result["spend"]["usd"])


def test_a_resume_takes_up_the_call_of_a_killed_runner(make, cli, flow, mock_model, tmp_path):
    def script(request):
        wait_for((tmp_path / "killed").exists)
        return '{"done": true}' if request.tool_results else None

    mock_model.script = script
    data = {"model": make.cli.model, "access": "edit", "allowedTools": ["Bash"]}
    data["outputSchema"] = {"type": "object", "required": ["done"]}
    flow.prompt("p", "[[shell:echo once >> log]]")
    flow.agent("a", "p", provider=make.cli.provider, **data).output("out", "a")
    runner = cli.start("run", flow.save(), cwd=make.project)
    wait_for(lambda: mock_model.requests)
    runner.send_signal(signal.SIGKILL)
    runner.wait()
    (tmp_path / "killed").touch()
    (job,) = cli("jobs", "--json").json
    result = cli("resume", job["id"], "--json", cwd=make.project).json
    assert result["outputs"] == {"out": '{"done":true}'}
    assert ((make.project / "log").read_text(), len(mock_model.requests)) == ("once\n", 2)
    assert result["spend"]["calls"] == 1


def test_any_agent_by_a_setting(real_cli, cli, flow, mock_model):
    agent = real_cli("opencode")
    asks = {"OPENCODE_PERMISSION": json.dumps({"edit": "ask", "bash": "ask"})}
    setting = {"oc": {"command": ["opencode", "acp"], "env": asks}}
    assert cli("config", "acpAgents", json.dumps(setting)).code == 0
    flow.prompt("p", "[[write:a.txt]] [[shell:touch b]]")
    flow.agent("a", "p", provider="oc", model="anthropic/claude-haiku-4-5", access="edit")
    ran = cli("run", flow.output("out", "a").save(), "--json", "--max-spend", 5, cwd=agent.project)
    assert (ran.json["status"], files(agent.project)) == ("done", ["a.txt"])
    assert [denial["detail"] for denial in ran.json["denials"]] == ["touch b"]
    assert "holds only between its calls" in ran.err
    worked = [request for request in mock_model.requests if request.tools]
    assert {request.model for request in worked} == {"claude-haiku-4-5"}
    assert ran.json["spend"]["usd"] == pytest.approx(len(worked) * 216.5e-6)
