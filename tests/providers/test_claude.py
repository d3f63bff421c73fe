"""What the real Claude Code cannot be made to do on demand."""

import pytest

from tests.providers.calls import HANG
from threadle import Spent, Usage
from threadle.agents import cli_call
from threadle_claude.provider import ClaudeCode

INIT = {"type": "system", "subtype": "init", "session_id": "s", "model": "m"}
SUBAGENT = {"type": "system", "subtype": "task_started", "task_id": "t", "task_type": "local_agent"}


def response(text, id="1"):
    message = {"id": id, "model": "m", "usage": {"input_tokens": 10, "output_tokens": 1}}
    end = {"type": "message_delta", "delta": {"stop_reason": "end_turn"}}
    return [
        {"type": "stream_event", "event": {"type": "message_start", "message": message}},
        {"type": "assistant", "message": {**message, "content": [{"type": "text", "text": text}]}},
        {"type": "stream_event", "event": {**end, "usage": {"output_tokens": 5}}},
    ]


def result(text, **fields):
    return {"type": "result", "subtype": "success", "is_error": False, "result": text, **fields}


def subagent_ended(status):
    return {"type": "system", "subtype": "task_notification", "task_id": "t", "status": status}


@pytest.fixture
def claude(played, monkeypatch):
    monkeypatch.setattr(cli_call, "LINGER_S", 0.1)
    return lambda steps, **fields: played(ClaudeCode(), [INIT, *steps], **fields)


async def test_an_error_result_behind_exit_0_fails(claude):
    error = await claude([*response("fine"), result("API Error: 500", is_error=True)]).fails("500")
    assert error.retry


async def test_an_answer_that_quotes_a_limit_passes(claude):
    quote = "You've hit your session limit · resets 3:50pm (Asia/Tokyo)"
    assert (await claude([result(quote), HANG]).run()).answer == quote


async def test_the_answer_is_whole_at_its_last_usage_report(claude):
    call = await claude([*response("whole"), HANG]).run(stop_on=lambda e: isinstance(e, Spent))
    assert (call.answer, call.usage) == ("whole", (Usage("m", 10, 5),))


async def test_a_slow_stop_hook_is_not_taken_for_a_hang(claude):
    steps = [*response("draft"), ["sleep", 0.5], *response("final", "2"), result("final")]
    assert (await claude(steps).run()).answer == "draft\n\nfinal"


async def test_a_response_that_broke_off_is_continued(claude):
    resume = {"type": "user", "isSynthetic": True, "message": {"content": "Resume directly"}}
    steps = [*response("who")[:2], resume, *response("le", "2"), result("le")]
    assert (await claude(steps).run()).answer == "whole"


async def test_a_review_outlives_the_reply_to_a_late_subagent(claude):
    steps = [SUBAGENT, *response("A blocker."), result("A blocker."), subagent_ended("completed")]
    call = await claude([*steps, *response("Noted.", "2"), result("Noted.")]).run()
    assert call.answer == "A blocker.\n\nNoted."


async def test_a_result_is_not_the_end_while_a_subagent_works(claude):
    steps = [SUBAGENT, result("wait"), ["sleep", 0.4], subagent_ended("completed"), ["sleep", 0.4]]
    assert (await claude([*steps, *response("done"), result("done")]).run()).answer == "done"


async def test_an_interim_answer_does_not_pass_when_its_subagent_was_stopped(claude):
    steps = [SUBAGENT, *response("wait"), subagent_ended("stopped"), result("wait")]
    assert (await claude(steps).fails("subagents were at work")).retry


async def test_a_stalled_response_reports_its_input(claude, monkeypatch):
    monkeypatch.setattr("threadle_claude.stream._OPEN_RESPONSE_S", 0.1)
    call = await claude([response("")[0], HANG]).run(stop_on=lambda e: isinstance(e, Spent))
    assert (call.answer, call.usage) == (None, (Usage("m", 10, 1),))


@pytest.mark.parametrize(
    ("session", "usage"), [(None, Usage("m", 90, usd=9.0)), ("s", Usage("m", 10, 5))]
)
async def test_an_older_versions_totals_count_only_for_a_new_session(claude, session, usage):
    totals = {"total_cost_usd": 9.0, "modelUsage": {"m": {"inputTokens": 90, "costUSD": 9.0}}}
    call = await claude([*response("a"), result("a", **totals)], session=session).run()
    assert call.usage == (usage,)


async def test_a_request_stopped_in_flight_is_not_free(claude):
    requesting = {"type": "system", "subtype": "status", "status": "requesting"}
    aborted = result(None, subtype="error_during_execution", model_usage_since_last_result={})
    call = claude([requesting, aborted])
    await call.fails("error_during_execution")
    assert call.usage is None


async def test_retries_of_a_bad_key_are_cut_short(claude):
    retry = {"type": "system", "subtype": "api_retry", "attempt": 3, "error_status": 401}
    call = claude([retry, HANG])
    assert not (await call.fails("claude auth login")).retry
    assert call.usage == ()


async def test_an_outer_session_and_default_names_are_left_out(claude, monkeypatch):
    for name in ("CLAUDECODE", "CLAUDE_CODE_SESSION_ID", "CLAUDE_CODE_MAX_RETRIES"):
        monkeypatch.setenv(name, "1")
    seen = (await claude([result("a")], agent="default").run()).cli.seen
    assert [name for name in seen["env"] if "CLAUDE" in name] == ["CLAUDE_CODE_MAX_RETRIES"]
    assert "--agent" not in seen["args"]
