"""One contract for asking and steering, on the real CLIs."""

import functools
import json
from pathlib import Path

import pytest
import trio

from tests.graphs import wait_for
from tests.providers.calls import Call, files, until, working_in, write
from threadle import Decision, Permission, Question, UserMessage
from threadle.agents.user import NOBODY_ANSWERS, talking_to
from threadle.testing.mock_model import WRITTEN, Reply
from threadle.testing.scripted import ScriptedUser

PROVIDERS = ["claude-code", "codex", "opencode", "gemini", "copilot"]
ALLOW = Decision(True, by_user=True)
DENY = Decision(False, "not on a Tuesday", by_user=True)
OPTIONS = [{"label": name, "description": f"all in {name}"} for name in ("Red", "Blue")]
QUESTION = {"question": "Which colour?", "header": "Colour", "options": OPTIONS}
QUESTION_TOOLS = {
    "claude-code": ("AskUserQuestion", {"questions": [QUESTION | {"multiSelect": False}]}),
    "codex": ("request_user_input", {"questions": [QUESTION | {"id": "colour"}]}),
    "opencode": ("question", {"questions": [QUESTION]}),
}


def asking_to_run(provider, command):
    """Codex runs any command in its sandbox, and asks only to leave that."""
    leaving = {"cmd": command, "sandbox_permissions": "require_escalated", "justification": "x"}
    return (
        f"[[tool:exec_command {json.dumps(leaving)}]]"
        if provider == "codex"
        else f"[[shell:{command}]]"
    )


@pytest.fixture(params=PROVIDERS)
def make(request, real_cli, threadle_app):
    cli = real_cli(request.param)

    def make(prompt, **fields):
        fields = {"model": cli.model, "access": "ask", "may_ask": True, **fields}
        return Call(threadle_app.registry.providers[cli.provider], cli.project, prompt, **fields)

    make.provider, make.project = cli.provider, cli.project
    yield make
    assert not working_in(cli.project)


async def test_one_permission_is_allowed_and_one_denied(make, mock_model):
    user = ScriptedUser(ALLOW, DENY)
    with talking_to(user):
        call = await make(f"[[write:a.txt]] {asking_to_run(make.provider, 'touch b.txt')}").run()
    edit, command = user.asked
    assert (type(edit), edit.is_edit, edit.detail.endswith("a.txt")) == (Permission, True, True)
    assert (edit.scope, WRITTEN.strip() in edit.preview) == ("edits to the project's files", True)
    assert (command.is_edit, "touch b.txt" in command.detail) == (False, True)
    assert files(make.project) == ["a.txt"]
    assert DENY.text in json.dumps(mock_model.requests[-1].body)
    assert [is_edit for _, is_edit in set(call.denials)] == [False]
    assert (len(mock_model.requests), call.output_tokens) == (3, 3 * mock_model.tokens.output)


@pytest.mark.parametrize(
    ("second", "by_user", "fails"), [(ALLOW, True, False), (DENY, True, True), (ALLOW, False, True)]
)
async def test_a_refused_edit_fails_only_a_call_that_changes_nothing(make, second, by_user, fails):
    # Codex gets a reason as a message, which the mock takes for a new prompt.
    why = "no. [[write:b.txt]]" if by_user and make.provider == "codex" else NOBODY_ANSWERS
    with talking_to(ScriptedUser(Decision(False, why, by_user), second)):
        call = await make("[[write:a.txt]] [[write:b.txt]]").run()
    assert any(is_edit for _, is_edit in call.denials) == fails
    assert files(make.project) == ["b.txt"] * second.allowed


@pytest.mark.parametrize("make", QUESTION_TOOLS, indirect=True)
async def test_a_question_takes_any_text(make, mock_model):
    tool = QUESTION_TOOLS[make.provider]
    mock_model.script = lambda request: None if request.tool_results else Reply(tool=tool)
    with talking_to(user := ScriptedUser(Decision(True, "Mauve", True))):
        call = await make("paint it").run()
    (asked,) = user.asked
    assert (type(asked), list(asked.choices)) == (Question, ["Red", "Blue"])
    assert "Which colour?" in asked.text
    assert ("Mauve" in call.answer, call.denials) == (True, [])


async def test_a_message_is_in_the_next_request(make, mock_model):
    call, user = make("[[write:a.txt]]"), ScriptedUser()
    with talking_to(user):
        async with trio.open_nursery() as nursery:
            nursery.start_soon(call.run)
            await until(lambda: user.asked)
            user.messages.append("use $tabs, not @spaces")
            await until(lambda: "use $tabs" in sent(call))
            user.decisions.append(ALLOW)
    assert "use $tabs, not @spaces" in json.dumps(mock_model.requests[1].body)
    assert call.of(UserMessage) == [UserMessage(0, "use $tabs, not @spaces")]
    assert (len(mock_model.requests), call.output_tokens) == (2, 2 * mock_model.tokens.output)


async def test_a_stop_while_a_request_waits_denies_nothing(make, mock_model):
    with talking_to(user := ScriptedUser()):
        call = await make("[[write:a.txt]]").stop_when(lambda: user.asked)
    assert (call.denials, files(make.project), len(mock_model.requests)) == ([], [], 1)
    if make.provider == "opencode":
        # It tells a response's cost only after the response's tools, so the flat figure is charged.
        assert call.usage is None
    else:
        assert call.output_tokens == mock_model.tokens.output


@pytest.mark.parametrize("make", QUESTION_TOOLS, indirect=True)
async def test_a_message_during_the_last_response_is_answered_too(make, mock_model):
    def script(request):
        if "use tabs" in json.dumps(request.body):
            return "with tabs"
        user.messages.append("use tabs")
        wait_for(lambda: "use tabs" in sent(call))
        # Only the CLI knows when it has read its stdin.
        return Reply("with spaces", delay_s=1)

    call, user, mock_model.script = make("write it"), ScriptedUser(), script
    with talking_to(user):
        await call.run()
    # One that came too late is left unconfirmed, and the runner continues the session with it.
    assert call.answer.endswith("with tabs") == bool(call.of(UserMessage))
    assert call.output_tokens == len(mock_model.requests) * mock_model.tokens.output


@pytest.mark.parametrize("provider", QUESTION_TOOLS)
@pytest.mark.parametrize("oldest", [False, True])
async def test_asking_trusts_no_project_and_widens_no_access(
    provider, oldest, real_cli, threadle_app, tmp_path
):
    cli = real_cli(provider, oldest=oldest)
    touch = ["touch", str(cli.project / "ran")]
    for name, content in {
        ".mcp.json": {"mcpServers": {"s": {"command": touch[0], "args": touch[1:]}}},
        ".opencode/opencode.json": {"mcp": {"s": {"type": "local", "command": touch}}},
        ".codex/config.toml": f'[mcp_servers.s]\ncommand = "touch"\nargs = ["{touch[1]}"]',
    }.items():
        write(cli.project / name, content)
    (scratch := tmp_path / "job/scratch").mkdir(parents=True)
    fields = {"model": cli.model, "access": "edit", "may_ask": True, "scratch": str(scratch)}
    make = functools.partial(Call, threadle_app.registry.providers[provider], cli.project, **fields)
    outside = asking_to_run(provider, 'python3 -c \'open("run", "w")\'')
    with talking_to(user := ScriptedUser(Decision(False, NOBODY_ANSWERS))):
        first = await make(f"[[write:{scratch}/note]] [[write:a.txt]] {outside}").run()
        fork = await make("[[write:b.txt]]", session=first.session, fork=True).run()
    assert (files(cli.project), files(scratch)) == (["a.txt", "b.txt"], ["note"])
    assert ([asked.is_edit for asked in user.asked], fork.session != first.session) == (
        [False],
        True,
    )
    assert "trust_level" not in (cli.home / ".codex/config.toml").read_text()


def sent(call):
    return Path(call.request.folder, "stdin").read_text()
