import pytest
import trio

import threadle
from threadle import Denied, Log, Said, Spent, StepError, ToolCalled, Usage


@pytest.fixture
def call(timed_run, flow, scripted, heard):
    """Runs one agent node, which emits `events` and then answers."""

    def call(*events, answer="answer", seconds=0, **data):
        async def script(request, emit):
            for event in events:
                emit(event)
                await trio.lowlevel.checkpoint()
            await trio.sleep(seconds)
            if isinstance(answer, Exception):
                raise answer
            return answer

        scripted.script = script
        flow.prompt("p", "x").agent("a", "p", **data).output("out", "a")
        return timed_run(flow, on_event=heard)

    return call


def test_what_it_says_reaches_the_log_by_lane(call, heard):
    call(Said("thinking", "hm"), ToolCalled("Read", "a.py"), Said("stderr", "x" * 9000))
    assert Log("a: hm", "thinking", "a") in heard
    assert Log("a: Read a.py", "tool", "a") in heard
    assert "$ spend +$0.0100 (run $0.0100)" in heard.lines
    assert max(map(len, heard.lines)) < 5000


@pytest.mark.parametrize("answer", ["", " \n", None])
def test_no_answer_is_a_failure(call, answer):
    assert call(answer=answer).error == 'node "a": scripted ended with no answer'


@pytest.mark.parametrize(("data", "fix"), [({}, '"edit"'), ({"access": "edit"}, '"full"')])
def test_a_denied_edit_fails_the_call_and_names_the_setting(call, data, fix):
    result = call(Denied("Write", "a.py", True), retry=2, **data)
    assert "denied an edit (Write: a.py)" in result.error
    assert f'"access" to {fix}' in result.error
    assert (result.spend.calls, result.spend.usd, result.outputs) == (1, 0.01, {})


@pytest.mark.parametrize(("is_edit", "access"), [(True, "read"), (False, "edit")])
def test_other_denials_are_only_listed_once(call, is_edit, access):
    result = call(*[Denied("Tool", "what", is_edit)] * 2, access=access)
    assert result.status == "done"
    assert result.to_json()["denials"] == [{"node": "a", "tool": "Tool", "detail": "what"}]


@pytest.mark.parametrize("answer", ["", StepError("boom")])
@pytest.mark.parametrize(
    ("denied", "calls"), [(("Write", "a.py", True), 1), (("Bash", "a.py", False), 2)]
)
def test_an_error_names_the_denial_behind_it(call, answer, denied, calls):
    result = call(Denied(*denied), answer=answer, retry=1)
    assert f"{denied[0]}: a.py" in result.error
    assert result.spend.calls == calls


def test_the_time_limit_ends_a_call_and_charges_it(call):
    result = call(seconds=60, timeoutMs=1500)
    assert "time limit of 1.5 s. Raise the node's timeoutMs" in result.error
    assert result.spend.usd == 0.01


def test_a_call_that_repeats_one_tool_call_is_ended(call):
    result = call(*[ToolCalled("Bash", "ls")] * 500)
    assert "made one Bash call 50 times in a row" in result.error


def test_many_calls_that_differ_are_no_loop(call):
    assert call(*(ToolCalled("Bash", "x" * 300 + str(n)) for n in range(200))).status == "done"


@pytest.mark.parametrize("answer", ["answer", StepError("boom")])
def test_an_unknown_cost_is_never_zero(call, scripted, answer):
    scripted.usd = None
    spend = call(answer=answer).to_json()["spend"]
    assert (spend["usd"], spend["unpricedCalls"], spend["estimate"]) == (0.25, 1, True)


def test_each_report_replaces_the_one_before(call, scripted):
    scripted.usd = None
    spend = call(*(Spent((Usage("m", 10 * n, usd=n),)) for n in (1, 2, 3))).spend
    assert (spend.usd, spend.tokens, spend.calls, spend.unpriced_calls) == (3, 30, 1, 0)


def test_every_attempt_is_charged(call):
    assert call(answer=StepError("boom"), retry=2).spend.usd == 0.03


def test_a_flood_of_lines_is_cut_from_the_log(flow, run, scripted):
    def flood(request, emit):
        for number in range(20_000):
            emit(threadle.Said("raw", str(number)))
        return "done"

    scripted.script, events = flood, []
    assert run(flow.prompt("p", "x").agent("a", "p"), on_event=events.append).status == "done"
    lines = [event for event in events if isinstance(event, threadle.Log)]
    assert sum(line.lane == "raw" for line in lines) == 5000
    assert sum("more raw lines" in line.line for line in lines) == 1
