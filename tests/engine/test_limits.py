"""Usage limits pause a run."""

import time

import pytest
import trio

import threadle
from threadle import JobChanged, Spent, UsageLimit
from threadle.graph.values import SEPARATOR
from threadle.testing.mock_model import Reply

pytestmark = pytest.mark.slow


def limited_for(seconds, scripted):
    """Returns the times at which calls came."""
    times = []

    async def script(request, emit):
        times.append(time.time())
        await trio.sleep(0.02)
        if time.time() < times[0] + seconds:
            emit(Spent(()))
            raise UsageLimit("You've hit your limit", times[0] + seconds)
        emit(Spent((threadle.Usage("m", usd=0.01),)))
        return request.prompt

    scripted.script, scripted.usd = script, None
    return times


def test_the_job_waits_for_the_reset_and_goes_on_by_itself(flow, run, scripted):
    times, events = limited_for(1.5, scripted), []
    flow.prompt("p", "1\n2\n3\n4\n5").add(
        "each", "iterator", "p", splitMode="lines", mode="parallel"
    )
    flow.agent("a", "each").output("out", "a").settings(ply=2)
    result = run(flow, on_event=events.append, max_calls=5)
    assert result.outputs == {"out": SEPARATOR.join("12345")}
    assert (result.nodes["a"].attempts, result.spend.calls) == (1, 5)
    assert [at >= times[0] + 1.5 for at in times] == [False] * 2 + [True] * 5
    changes = [event for event in events if isinstance(event, JobChanged)]
    assert any(c.status == "waiting" and "usage limit of scripted" in c.detail for c in changes)


def test_no_slot_is_held_while_it_waits(flow, run, scripted, threadle_app):
    class Other(type(scripted)):
        id = "other"

    app = threadle.App(
        threadle_app.home, threadle.Registry({"s": scripted, "o": (other := Other())})
    )
    times = limited_for(1.5, scripted)
    other.script = lambda request, emit: str(time.time())
    flow.prompt("p", "x").agent("a", "p", provider="scripted").agent("b", "p", provider="other")
    result = run(flow.output("out", "b").settings(ply=1), app=app)
    assert float(result.outputs["out"]) < times[-1]


def test_max_wait_fails_at_once_and_spends_no_retry(flow, run, scripted, threadle_app):
    limited_for(3600, scripted)
    first = run(flow.prompt("p", "x").agent("a", "p", retry=3), max_wait_s=60)
    assert "model usage exhausted" in first.error
    assert (len(scripted.requests), first.spend.usd) == (1, 0)
    limited_for(0, scripted)
    assert threadle.resume(first.job_id, app=threadle_app).status == "done"


def test_a_limit_with_no_reset_time_is_not_hammered(flow, run, scripted):
    def limit(request, emit):
        raise UsageLimit("limit reached")

    scripted.script = limit
    assert run(flow.prompt("p", "x").agent("a", "p"), timeout_s=1.5).error.startswith("time limit")
    assert len(scripted.requests) == 1


def test_the_real_codex_waits_out_its_limit(flow, cli, real_cli, mock_model):
    real_cli("codex")
    error = {"type": "usage_limit_reached", "resets_at": int(time.time()) + 7200}
    mock_model.script = lambda request: Reply("limit", status=429, error=error)
    ran = cli("run", flow.prompt("p", "x").agent("a", "p", retry=2).save(), "--max-wait", "1m")
    assert "model usage exhausted (codex)" in ran.err
    assert len(mock_model.requests) == 1


@pytest.mark.parametrize("provider", ["claude-code", "codex"])
def test_an_answer_that_quotes_a_limit_passes(flow, cli, real_cli, mock_model, provider):
    real_cli(provider)
    quote = "You've hit your usage limit · resets 3:50pm (Asia/Tokyo)"
    mock_model.script = lambda request: quote
    path = flow.prompt("p", "x").agent("a", "p").output("out", "a").save()
    assert cli("run", path, "--print").out == quote + "\n"


@pytest.mark.parametrize("provider", ["claude-code", "codex"])
@pytest.mark.parametrize(("model", "text"), [("unknown-model", "x"), ("default", "[[http:401]]")])
def test_what_cannot_get_better_is_not_retried(flow, cli, real_cli, provider, model, text):
    real_cli(provider)
    ran = cli("run", flow.prompt("p", text).agent("a", "p", retry=3, model=model).save(), "--json")
    assert (ran.code, ran.json["nodes"]["a"]["attempts"]) == (1, 1)
