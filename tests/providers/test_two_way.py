"""One contract for asking and steering, on the real CLIs."""

import json
from pathlib import Path

import pytest
import trio

from tests.providers.calls import Call, files, until, working_in
from threadle import Decision, Permission, Question, UserMessage
from threadle.agents.user import NOBODY_ANSWERS, talking_to
from threadle.testing.mock_model import WRITTEN, Reply
from threadle.testing.scripted import ScriptedUser

PROVIDERS = ["claude-code"]
ALLOW = Decision(True, by_user=True)
DENY = Decision(False, "not on a Tuesday", by_user=True)
OPTIONS = [{"label": name, "description": f"all in {name}"} for name in ("Red", "Blue")]
QUESTION = {"question": "Which colour?", "header": "Colour", "options": OPTIONS}
QUESTION_TOOLS = {
    "claude-code": ("AskUserQuestion", {"questions": [QUESTION | {"multiSelect": False}]}),
}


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
        call = await make("[[write:a.txt]] [[shell:touch b.txt]]").run()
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
    with talking_to(ScriptedUser(Decision(False, NOBODY_ANSWERS, by_user), second)):
        call = await make("[[write:a.txt]] [[write:b.txt]]").run()
    assert any(is_edit for _, is_edit in call.denials) == fails
    assert files(make.project) == ["b.txt"] * second.allowed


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
    assert call.output_tokens == mock_model.tokens.output


def sent(call):
    return Path(call.request.folder, "stdin").read_text()
