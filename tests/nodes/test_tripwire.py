import pytest

from threadle import Answer, Refused
from threadle.graph.values import SEPARATOR


def guarded(flow, *sources, action="skip", **data):
    return flow.add("t", "tripwire", *sources, action=action, **data).output("out", "t")


@pytest.fixture
def verdict(timed_run, flow, heard):
    """The tripwire's line in the log, less its first words."""

    def verdict(*sources, **data):
        result = timed_run(guarded(flow, *sources, **data), on_event=heard)
        (line,) = (line for line in heard.lines if line.startswith("‡ circuit breaker "))
        assert (result.nodes["t"].status == "error") == line.endswith(" → skip")
        return line.removeprefix("‡ circuit breaker ").removeprefix("— ")

    return verdict


@pytest.mark.parametrize(
    ("text", "data", "expected"),
    [
        (" abcd ", {"minChars": 20}, "content 4 chars < min 20 → skip"),
        ("😀😀", {"minChars": 4}, "ok — content ok"),
        ("a\nERR", {"pattern": "^ERR", "tripOnMatch": True}, "content matched /^ERR/ → skip"),
        ("err", {"pattern": "ERR", "tripOnMatch": True}, "ok — content ok"),
        ("a", {"pattern": "b"}, "content did not match /b/ → skip"),
        ("ab", {"pattern": "b"}, "ok — content ok"),
        ("a", {"pattern": "("}, "invalid pattern /(/ → skip"),
        (" ", {}, "content empty → skip"),
        ("", {}, "content empty → skip"),
        ("", {"minChars": 0}, "ok — content ok"),
    ],
)
def test_content(verdict, flow, text, data, expected):
    flow.prompt("p", text)
    assert verdict("p", mode="content", **data) == expected


@pytest.mark.parametrize(
    ("data", "expected"),
    [
        ({"mode": "spend", "thresholdUsd": 0.5}, "spend $0.5000 ≥ $0.5 → skip"),
        ({"mode": "spend", "thresholdUsd": 1}, "ok — spend $0.5000 < $1"),
        ({"mode": "tokens", "thresholdTokens": 120}, "tokens 120 ≥ 120 → skip"),
        ({"mode": "tokens", "thresholdTokens": 121}, "ok — tokens 120 < 121"),
    ],
)
def test_after_an_agent(verdict, flow, scripted, data, expected):
    scripted.usd = 0.5
    flow.prompt("p", "x").agent("a", "p")
    assert verdict("a", **data) == expected


def test_tokens_without_a_session_are_estimated(verdict, flow):
    flow.prompt("p", "x" * 45)
    assert verdict("p", mode="tokens", thresholdTokens=10) == "tokens 12 ≥ 10 → skip"


@pytest.mark.parametrize(("ms", "ending"), [(5000, "s ≥ 5.0s → skip"), (900_000, "s < 900.0s")])
def test_duration(verdict, flow, ms, ending):
    flow.prompt("p", "x").add("d", "delay", "p", ms=6000)
    assert verdict("d", mode="duration", thresholdMs=ms).endswith(ending)


@pytest.mark.parametrize(
    ("most", "expected"), [(2, "failures 2 ≥ 2 → skip"), (3, "ok — failures 2 < 3")]
)
def test_retries_counts_failed_nodes_and_not_attempts(verdict, flow, scripted, most, expected):
    scripted.script = lambda request, emit: ""
    flow.prompt("p", "x").agent("a", "p", retry=2, continueOnError=True).agent("b", "p")
    assert verdict("a", "b:err", mode="retries", thresholdRetries=most) == expected


@pytest.mark.parametrize("mode", ["spend", "tokens", "duration", "retries"])
def test_a_missing_threshold_never_trips_and_is_warned_of(verdict, flow, heard, mode):
    flow.prompt("p", "x")
    assert verdict("p", mode=mode).startswith("ok")
    assert heard.lines[0] == '⚠ node "t": it has no threshold, so it never trips'


def test_untripped_it_passes_text_and_session(run, flow):
    flow.prompt("p", "x").agent("a", "p")
    value = run(guarded(flow, "a", "p", mode="content")).nodes["t"].value
    assert (value.text, value.session.id) == (f"<x>{SEPARATOR}x", "session-1")


def test_skip_starves_its_branch_and_is_no_failure(run, flow):
    guarded(flow.prompt("p", "x"), "p", mode="content", minChars=9)
    flow.add("count", "tripwire", "t", "p", mode="retries", thresholdRetries=1, action="abort")
    result = run(flow)
    assert (result.status, result.nodes["t"].status) == ("done", "error")
    assert (result.nodes["out"].reason, result.nodes["count"].status) == ("starved", "success")


def test_abort_fails_the_run_without_retry(run, flow):
    guarded(flow.prompt("p", "x"), "p", mode="content", minChars=9, action="abort", retry=3)
    result = run(flow)
    assert result.error == 'node "t": ‡ circuit breaker: content 1 chars < min 9 — run stopped'
    assert (result.status, result.nodes["t"].attempts) == ("failed", 1)
    flow.node("t")["continueOnError"] = True
    assert run(flow).status == "done"


def test_park(run, flow):
    async def edit(gate):
        return Answer(True, f"{gate.parked}: {gate.text}")

    guarded(flow.prompt("p", "x"), "p", mode="content", minChars=9, action="park")
    parked = "‡ circuit breaker parked: content 1 chars < min 9"
    assert parked in run(flow).error
    assert run(flow, approve_all=True).outputs == {"out": "x"}
    assert run(flow, on_gate=edit).outputs == {"out": f"{parked}: x"}


@pytest.mark.parametrize(
    ("data", "expected"),
    [
        ({"mode": "spent"}, 'unknown tripwire mode "spent" — did you mean "spend"'),
        ({"mode": "spend", "thresholdUsd": 0}, "data.thresholdUsd: must be above 0"),
        ({"mode": "spend", "thresholdUSD": 1}, 'did you mean "thresholdUsd"'),
        ({"mode": "content", "action": "stop"}, "data.action: must be one of"),
    ],
)
def test_bad_settings(run, flow, data, expected):
    with pytest.raises(Refused, match=expected):
        run(guarded(flow.prompt("p", "x"), "p", **data))
