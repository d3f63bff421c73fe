"""Agents that keep to the protocol badly, played by a stand-in."""

import pytest

from tests.providers.calls import HANG, working_in, write
from threadle import App, Refused, UnknownSession, change_settings
from threadle_acp.configured import provider_for
from threadle_acp.settings import AcpAgent

HELLO = {"id": "initialize", "result": {"protocolVersion": 1}}
OPENED = [HELLO, {"id": "session/new", "result": {"sessionId": "s"}}]


def update(kind, /, **fields):
    return {"method": "session/update", "params": {"update": {"sessionUpdate": kind, **fields}}}


def said(text):
    return update("agent_message_chunk", content={"type": "text", "text": text})


def ended(reason="end_turn", **more):
    return {"id": "prompt-1", "result": {"stopReason": reason, **more}}


@pytest.fixture
def agent(played, tmp_path):
    # With this flag the stand-in reads only one line of its input.
    provider = provider_for("mine", AcpAgent(["their-agent", "--input-format"]))
    yield lambda steps, **fields: played(provider, steps, **fields)
    assert not working_in(tmp_path / "project")


@pytest.mark.parametrize(
    ("steps", "error"),
    [
        (['{"jsonrpc": "2.0", "id": "initia', HANG], "broke the Agent Client Protocol"),
        ([HELLO, {"id": "session/new", "result": {}}, HANG], "broke the Agent Client Protocol"),
        ([*OPENED, {"id": 7, "result": {}}, HANG], "broke the Agent Client Protocol"),
        ([{"id": "initialize", "result": {"protocolVersion": 2}}, HANG], "speaks version 2"),
        (
            [["stderr", "no config"], ["exit", 2]],
            "exited 2 before it answered `initialize`: no con",
        ),
        ([*OPENED, said("Half"), ["exit", 0]], "exited 0 before it answered `session/prompt`"),
        ([HELLO, {"id": "session/new", "error": {"code": -32000, "message": "No"}}], "Sign in"),
        ([*OPENED, said("Half"), ended("max_tokens")], "limit of tokens"),
        ([*OPENED, said("Half"), ended("cancelled")], "ended its turn early"),
        (
            [*OPENED, said("Look"), update("tool_call", toolCallId="t"), ended()],
            "without an answer",
        ),
    ],
)
async def test_a_failure_says_what_happened(agent, steps, error):
    await agent(steps).fails(error)


async def test_an_agent_that_never_answers_initialize_costs_nothing(agent):
    call = agent([HANG], silence_s=0.3)
    await call.fails("did not answer `initialize`")
    assert call.usage == ()


async def test_a_banner_and_unknown_messages_do_no_harm(agent):
    asks = {"id": 1, "method": "fs/read_text_file", "params": {}}
    steps = [
        "Welcome!",
        *OPENED,
        asks,
        update("plan"),
        said(None),
        said("a\nb"),
        said("c"),
        ended(),
    ]
    assert (await agent(steps).run()).answer == "a\nbc"


async def test_a_session_that_it_cannot_load(agent):
    await agent([HELLO, HANG], session="s").fails("cannot continue", UnknownSession)


async def test_an_unasked_edit_fails_a_call_that_may_only_read(agent):
    edit = {"toolCallId": "t", "kind": "edit", "status": "completed", "locations": [{"path": "a"}]}
    steps = [*OPENED, update("tool_call", **edit), said("Done."), ended()]
    await agent(steps, access="read").fails("changed files without asking")


@pytest.mark.parametrize("given", [100, 140], ids=["cache apart", "cache included"])
async def test_cached_tokens_are_counted_once(agent, given):
    usage = {"inputTokens": given, "outputTokens": 20, "cachedReadTokens": 40, "totalTokens": 160}
    call = await agent([*OPENED, said("Done."), ended(usage=usage)]).run()
    assert [each[1:5] for each in call.usage] == [(100, 20, 40, 0)]


async def test_a_project_with_its_config_needs_trust(agent):
    call = agent([*OPENED, said("Done."), ended()])
    write(call.cli.path.parent.parent / "project/their-agent.json", {})
    await call.fails("their-agent.json may start programs")
    assert call.cli.seen is None


@pytest.mark.parametrize(
    ("agents", "problem"),
    [({"auto": {"command": ["x"]}}, "but not auto"), ({"a": {"command": []}}, "give a program")],
)
def test_a_wrong_setting_is_refused(agents, problem):
    with pytest.raises(Refused, match=problem):
        change_settings(App(), {"acpAgents": agents})
