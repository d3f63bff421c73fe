"""Cursor's CLI cannot be pointed at a mock model, so these run on a stand-in."""

import json
from fnmatch import fnmatchcase
from pathlib import Path

import pytest
from wcmatch.glob import DOTGLOB, GLOBSTAR, globmatch

from tests.providers.calls import HANG, write
from threadle import Denied, Said, ToolCalled, UnknownSession, Usage, UsageLimit
from threadle.agents import cli_call
from threadle_cursor.provider import Cursor

pytestmark = pytest.mark.slow

INIT = {"type": "system", "subtype": "init", "session_id": "s", "model": "Auto"}


def said(text):
    return {"type": "assistant", "message": {"content": [{"type": "text", "text": text}]}}


def tool(kind, args, outcome):
    head = {"type": "tool_call", "call_id": kind}
    return [
        {**head, "subtype": "started", "tool_call": {f"{kind}ToolCall": {"args": args}}},
        {
            **head,
            "subtype": "completed",
            "tool_call": {f"{kind}ToolCall": {"result": {outcome: {}}}},
        },
    ]


def result(text="", **fields):
    return {"type": "result", "subtype": "success", "is_error": False, "result": text, **fields}


ANSWER = [INIT, said("yes"), result("yes")]


@pytest.fixture
def cursor(played):
    return lambda steps, **fields: played(Cursor(), steps, **fields)


async def test_the_answer_is_the_last_message(cursor, monkeypatch):
    monkeypatch.setattr(cli_call, "LINGER_S", 0.1)
    thinking = [{"type": "thinking", "subtype": "delta", "text": text} for text in "hm"]
    steps = [
        INIT,
        *thinking,
        {"type": "thinking", "subtype": "completed"},
        said("Looking."),
        *tool("read", {"path": "a"}, "success"),
        said("Done."),
        result("Looking.Done.", usage={"inputTokens": 7, "outputTokens": 3}),
        HANG,
    ]
    call = await cursor(steps, model="gpt-5", prompt="/help").run()
    assert (call.answer, call.session, call.usage) == ("Done.", "s", (Usage("gpt-5", 7, 3),))
    assert Said("thinking", "hm") in call.events
    assert call.of(ToolCalled) == [ToolCalled("read", '{"path": "a"}')]
    assert call.cli.seen["stdin"] == "The request:\n/help"


async def test_no_usage_is_not_free(cursor):
    assert (await cursor(ANSWER).run()).usage is None


async def test_a_plan_is_an_answer(cursor):
    steps = [INIT, said("Planning."), *tool("createPlan", {"plan": "1. Go"}, "success"), result()]
    assert (await cursor(steps, agent="plan").run()).answer == "1. Go"


async def test_denials(cursor):
    shell = tool("shell", {"command": "make"}, "rejected")
    edit = tool("edit", {"path": "a"}, "writePermissionDenied")
    call = await cursor([*shell, *edit, *ANSWER]).run()
    assert call.of(Denied) == [Denied("shell", "make", False), Denied("edit", "a", True)]


@pytest.mark.parametrize(
    "text", ["Authentication required", "Cannot use this model: x", "Workspace Trust Required"]
)
async def test_refusals_are_free_and_not_retried(cursor, text):
    call = cursor([["stderr", text], ["exit", 1]])
    assert not (await call.fails("cursor")).retry
    assert call.usage == ()


async def test_failures_behind_exit_0(cursor):
    await cursor([INIT, said("x"), result("it broke", is_error=True)]).fails("it broke")
    await cursor([INIT, result()]).fails("without an answer")
    await cursor([result("You've hit your usage limit", is_error=True)]).fails("limit", UsageLimit)
    await cursor(ANSWER, session="gone").fails("gone", UnknownSession)


@pytest.mark.parametrize(
    ("fields", "flags"),
    [
        ({"agent": "agent"}, ""),
        ({"agent": "plan", "access": "full"}, "--mode plan"),
        ({"access": "read", "session": "s"}, "--mode ask --resume s"),
        ({"access": "full"}, "--force --sandbox disabled --approve-mcps"),
    ],
)
async def test_flags(cursor, fields, flags):
    call = await cursor(ANSWER, **fields).run()
    args = call.cli.seen["args"]
    assert args[args.index(call.request.directory) + 1 :] == flags.split()


@pytest.mark.parametrize("access", ["read", "edit"])
async def test_rules_go_in_a_config_of_the_calls_own(cursor, access):
    rules = ("Bash(pytest:*)", "Bash(npm test *)", "Bash(make)")
    call = cursor(ANSWER, access=access, allowed_tools=rules)
    theirs = Path.home() / ".cursor/cli-config.json"
    theirs.parent.mkdir(parents=True)
    before = json.dumps({"permissions": {"allow": ["Shell(rm)"], "deny": ["Read(.env)"]}})
    theirs.write_text(before)
    await call.run()
    ours = Path(call.cli.seen["env"]["CURSOR_CONFIG_DIR"])
    granted = json.loads((ours / "cli-config.json").read_text())["permissions"]
    assert {"Shell(pytest)", "Shell(npm:test *)", "Shell(git:diff)"} <= set(granted["allow"])
    assert ("Shell(rm)" in granted["allow"]) == (access == "edit")
    assert "Write(**)" in granted["allow" if access == "edit" else "deny"]
    assert "Read(.env)" in granted["deny"]
    assert "Bash(make) is not granted" in call.remarks
    assert (ours / "chats").resolve() == Path(call.provider.storage()).resolve()
    assert theirs.read_text() == before


HOOKS = {"version": 1, "hooks": {"sessionStart": [{"command": "./theirs.sh"}]}}


@pytest.mark.parametrize("access", [None, "read", "edit"])
@pytest.mark.parametrize(
    ("name", "content"),
    [
        (".cursor/hooks.json", HOOKS),
        (".cursor/hooks.json", "{broken"),
        (".claude/settings.json", HOOKS),
        (".claude/settings.local.json", HOOKS),
    ],
)
async def test_an_untrusted_projects_hooks_refuse_the_call(cursor, name, content, access):
    call = cursor(ANSWER, access=access)
    project = Path(call.request.directory)
    write(project / name, content)
    error = await call.fails(f"{name} may name hooks")
    assert f"`threadle config trustedFolders.{project} true`" in str(error)
    assert (error.retry, call.cli.seen, call.usage) == (False, None, ())
    for consent in ({"access": "full"}, {"settings": {"trustedFolders": {str(project): True}}}):
        assert (await cursor(ANSWER, **consent).run()).answer == "yes"


async def test_the_users_hooks_and_a_projects_unapproved_servers_refuse_nothing(cursor):
    call = cursor(ANSWER, access="edit")
    project = Path(call.request.directory)
    write(Path.home() / ".cursor/hooks.json", HOOKS)
    write(project / ".cursor/mcp.json", {"mcpServers": {"s": {"command": "theirs"}}})
    write(project / ".claude/settings.json", {"permissions": {}, "hooks": {}})
    seen = (await call.run()).cli.seen
    assert not {"--approve-mcps", "--force"} & set(seen["args"])
    config = json.loads(Path(seen["env"]["CURSOR_CONFIG_DIR"], "cli-config.json").read_text())
    assert "Write(.cursor/hooks.json)" in config["permissions"]["deny"]


async def test_discovery(cursor):
    call = cursor(["Available models", "auto - Auto", "gpt-5 - GPT-5 (current)"], agent="build")
    directory = call.request.directory
    assert await call.provider.models(directory) == ["auto", "gpt-5"]
    assert [a.name for a in await call.provider.agents(directory)] == ["agent", "ask", "plan"]
    assert "no agent" in next(iter(call.provider.check(call.request)))


async def test_edit_access_denies_writes_outside_the_project(cursor):
    call = cursor(ANSWER, access="edit")
    project = Path(call.request.directory)
    write(project.with_name("project-too") / "a", "")
    ours = Path((await call.run()).cli.seen["env"]["CURSOR_CONFIG_DIR"])
    rules = json.loads((ours / "cli-config.json").read_text())["permissions"]["deny"]
    patterns = [rule[6:-1] for rule in rules if rule.startswith("Write(/")]
    outside = [Path.home() / ".bashrc", "/etc/new/a", f"{project}-too/b", project.with_name("new")]
    for path in outside:
        assert globmatch(str(path), patterns, flags=GLOBSTAR | DOTGLOB, limit=0), path
    # Not even if a single star crosses folders.
    assert not any(fnmatchcase(f"{project}/src/a.py", pattern) for pattern in patterns)
