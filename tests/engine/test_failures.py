"""Mute, bypass, starvation, retry, and what a failure leads to."""

import pytest
import trio

from threadle import Log, StepError


@pytest.fixture(autouse=True)
def agent(scripted):
    """The prompt `fail N` fails N times; `wait N` takes N seconds."""

    async def script(request, emit):
        verb, _, number = request.prompt.partition(" ")
        if verb == "fail" and scripted.prompts.count(request.prompt) <= int(number):
            raise StepError("boom")
        if verb == "wait":
            await trio.sleep(int(number))
        return "answer"

    scripted.script = script


def states(result):
    return {name: (state.status, state.reason) for name, state in result.nodes.items()}


def test_a_muted_node_starves_what_has_no_other_input(run, flow, heard):
    flow.prompt("m", "off", muted=True).prompt("p", "on").convert("c", "", "m")
    result = run(flow.output("none", "c").output("out", "c", "p"), on_event=heard)
    assert result.outputs == {"out": "on"}
    assert states(result)["m"] == ("idle", "muted")
    assert states(result)["c"] == states(result)["none"] == ("idle", "starved")
    assert "⊘ prompt muted — skipped" in heard.lines
    assert "∅ output starved (upstream muted/failed) — skipped" in heard.lines


def test_an_idle_node_starves_nobody(run, flow):
    flow.prompt("p", "").convert("c", "", "p").add(
        "t", "tripwire", "c", mode="content", action="skip"
    )
    assert states(run(flow))["t"] == ("error", "‡ circuit breaker: content empty")


def test_a_bypassed_node_forwards_its_first_input_even_if_empty(run, flow, scripted, heard):
    flow.prompt("a", "a").prompt("b", "b").prompt("empty", "").prompt("m", "m", muted=True)
    for name, sources in {"x": ["b", "a"], "y": ["empty", "a"], "z": ["m"]}.items():
        flow.agent(name, *sources, bypassed=True).output(f"out-{name}", name)
    result = run(flow, on_event=heard)
    assert (result.outputs, scripted.requests) == ({"out-x": "b"}, [])
    assert [result.nodes[name].status for name in "xyz"] == ["success", "success", "idle"]
    assert "⤳ x bypassed" in heard.lines


def test_retries_back_off_and_are_logged(timed_run, flow):
    times = {}

    def note(event):
        if isinstance(event, Log):
            times[event.line] = trio.current_time()

    flow.prompt("p", "fail 2").agent("a", "p", name="implement", provider="scripted", retry=3)
    result = timed_run(flow.output("out", "a"), on_event=note)
    first, second = (times[f"⟳ implement failed (attempt {n}/4) — retrying: boom"] for n in (1, 2))
    assert second - first >= 0.79
    assert times["⇤ output: answer"] - second >= 1.59
    assert (result.nodes["a"].attempts, result.spend.calls) == (3, 3)


def test_a_failure_stops_the_run(run, flow):
    result = run(flow.prompt("p", "fail 9").agent("a", "p", label="Plan").output("out", "a"))
    assert (result.status, result.error) == ("failed", 'node "a" (Plan): boom')
    assert states(result) == {
        "p": ("success", None),
        "a": ("error", "boom"),
        "out": ("idle", "not reached"),
    }


def test_continue_on_error(timed_run, flow, heard):
    flow.prompt("p", "fail 9").agent("a", "p", retry=1, continueOnError=True).output("none", "a")
    result = timed_run(flow.output("out", "a", "p"), on_event=heard)
    assert (result.status, result.outputs) == ("done", {"out": "fail 9"})
    assert (result.nodes["a"].status, result.nodes["none"].cause) == ("error", "a")
    assert "⤼ a failed after 2 attempt(s) — continuing: boom" in heard.lines


@pytest.mark.parametrize(
    ("prompt", "outputs"), [("fail 9", {"bad": "boom"}), ("fail 0", {"good": "answer"})]
)
def test_the_error_port_takes_one_arm(run, flow, heard, prompt, outputs):
    flow.prompt("p", prompt).agent("a", "p", continueOnError=True)
    result = run(flow.output("good", "a").output("bad", "a:err"), on_event=heard)
    assert (result.status, result.outputs) == ("done", outputs)
    assert ("⤵ a failed after 1 attempt(s) — err port: boom" in heard.lines) == ("bad" in outputs)


@pytest.fixture
def busy(flow):
    """One call under way, one queued behind it and a long delay, as `late` ends."""
    flow.settings(ply=1).prompt("p", "wait 60").agent("paid", "p").agent("queued", "p")
    flow.output("out", "paid").add("long", "delay", "p", ms=300_000)
    return flow.add("late", "delay", "p", ms=30_000)


def test_after_a_failure_paid_calls_finish_and_nothing_new_starts(timed_run, busy, scripted):
    result = timed_run(busy.add("bad", "data", "late", valueType="int"))
    assert (result.status, len(scripted.requests)) == ("failed", 1)
    assert result.nodes["paid"].value.text == "answer"
    assert {result.nodes[name].status for name in ("queued", "long", "out")} == {"idle"}


def test_an_abort_ends_calls_at_once_and_still_charges_them(timed_run, busy):
    result = timed_run(
        busy.add("t", "tripwire", "late", mode="content", minChars=99, action="abort")
    )
    assert (result.status, result.nodes["paid"].status, result.spend.usd) == (
        "failed",
        "idle",
        0.01,
    )


def test_a_providers_own_bug_fails_the_node_with_its_name(run, flow, scripted):
    scripted.script = lambda request, emit: {}["key"]
    assert run(flow.prompt("p", "x").agent("a", "p")).error == "node \"a\": KeyError: 'key'"
