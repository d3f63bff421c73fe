import pytest
import trio

import threadle
from threadle import Spent, StepError, Usage


def fan(flow, count=20, **agent):
    flow.prompt("p", "\n".join(map(str, range(count))))
    flow.add("each", "iterator", "p", splitMode="lines", mode="parallel")
    return flow.agent("a", "each", **agent).output("out", "a")


def chain(flow, **agent):
    flow.prompt("p", "x").agent("a", "p", **agent).agent("b", "a").agent("c", "b")
    return flow.output("out", "c")


async def slow(request, emit):
    await trio.sleep(0.05)
    return "ok"


@pytest.mark.parametrize("in_graph", [True, False])
def test_a_ceiling_below_one_call_allows_at_most_ply_calls(flow, run, scripted, in_graph):
    scripted.script = slow
    fan(flow, retry=3, continueOnError=True).settings(ply=2)
    if in_graph:
        flow.settings(spendTripwireUsd=0.005)
    result = run(flow, approve_all=True, max_spend=None if in_graph else 0.005)
    assert len(scripted.requests) == 2
    assert result.status == "failed"
    assert result.error.startswith("$ spend ceiling: $0.0100 ≥ $0.005 — run stopped")


def test_the_paid_reply_is_kept_and_a_higher_limit_goes_on(flow, run, scripted, threadle_app):
    first = run(chain(flow).settings(spendTripwireUsd=0.015))
    assert [first.nodes[node].status for node in "abc"] == ["success", "success", "idle"]
    assert "spend ceiling" in threadle.resume(first.job_id, app=threadle_app, check=False).error
    assert len(scripted.requests) == 2
    last = threadle.resume(first.job_id, app=threadle_app, max_spend=1)
    assert (last.outputs, last.spend.usd) == ({"out": "<<<x>>>"}, pytest.approx(0.03))
    assert len(scripted.requests) == 3


def test_on_a_new_run_the_lower_of_two_ceilings_holds(flow, run, scripted):
    assert run(chain(flow).settings(spendTripwireUsd=0.005), max_spend=100).status == "failed"
    assert len(scripted.requests) == 1


def test_retries_count_against_the_ceiling(flow, run, scripted, monkeypatch):
    def fail(request, emit):
        raise StepError("flaky")

    monkeypatch.setattr("threadle.engine.durable.BACKOFF_S", 0)
    scripted.script = fail
    assert "spend ceiling" in run(chain(flow, retry=10), max_spend=0.025).error
    assert len(scripted.requests) == 3


def test_calls_under_way_stop_when_their_streams_together_cross_it(flow, run, scripted):
    async def spend_on(request, emit):
        for step in range(1, 1000):
            emit(Spent((Usage("m", output=step, usd=step * 0.01),)))
            await trio.sleep(0.005)

    scripted.script, scripted.usd = spend_on, None
    result = run(fan(flow, 3), max_spend=0.2)
    assert 0.2 <= result.spend.usd <= 0.23
    assert (result.nodes["a"].status, result.nodes["a"].reason) == ("idle", "stopped")


def test_streamed_tokens_with_no_dollars_are_priced_in_time(flow, run, scripted):
    async def burn(request, emit):
        emit(Spent((Usage("claude-sonnet-4-5", output=100_000),)))
        await trio.sleep(60)

    scripted.script, scripted.usd = burn, None
    assert run(chain(flow), max_spend=1).spend.usd == pytest.approx(1.5)


def test_each_call_is_told_what_is_left(flow, run, scripted):
    run(chain(flow), max_spend=1)
    assert [request.max_usd for request in scripted.requests] == pytest.approx([1, 0.99, 0.98])


def test_a_limit_of_zero_allows_no_call(flow, run, scripted):
    assert run(chain(flow), max_spend=0).status == "failed"
    assert run(flow, max_calls=0).status == "failed"
    assert scripted.requests == []


def test_max_tokens(flow, run, scripted, threadle_app):
    first = run(chain(flow), max_tokens=200)
    assert (first.error[:22], len(scripted.requests)) == ("token limit: 240 ≥ 200", 2)
    assert threadle.resume(first.job_id, app=threadle_app, max_tokens=500).spend.tokens == 360


def test_max_calls_lets_the_allowed_calls_finish(flow, run, scripted, threadle_app):
    scripted.script = slow
    first = run(fan(flow, 6), max_calls=3)
    assert (first.error[:18], len(scripted.requests)) == ("call limit: 3 of 3", 3)
    assert threadle.resume(first.job_id, app=threadle_app, max_calls=6).status == "done"
    assert len(scripted.requests) == 6


def test_the_timeout_counts_over_resumes(flow, run, scripted, threadle_app):
    async def b_hangs(request, emit):
        await trio.sleep(60 if request.step == "b" else 0)
        return "ok"

    scripted.script = b_hangs
    first = run(chain(flow), timeout_s=2)
    assert first.error.startswith("time limit")
    assert threadle.resume(first.job_id, app=threadle_app, check=False).error == first.error
    assert [request.step for request in scripted.requests] == ["a", "b"]
    scripted.script = slow
    assert threadle.resume(first.job_id, app=threadle_app, timeout_s=60).status == "done"


@pytest.mark.parametrize("provider", ["claude-code", "opencode", "codex"])
def test_a_real_cli_keeps_the_reply_that_crossed_it(flow, cli, real_cli, mock_model, provider):
    real_cli(provider)
    path = flow.prompt("p", "x").agent("a", "p").agent("b", "a").output("out", "b").save()
    first = cli("run", path, "--max-spend", "0.0001", "--json")
    assert (first.code, len(mock_model.requests)) == (1, 1)
    assert first.json["nodes"]["a"]["status"] == "success"
    last = cli("resume", first.json["jobId"], "--max-spend", "1", "--json")
    assert (last.code, len(mock_model.requests)) == (0, 2)


def test_twenty_items_on_the_real_claude(flow, cli, real_cli, mock_model):
    real_cli("claude-code")
    ran = cli("run", fan(flow).settings(ply=2, spendTripwireUsd=0.0001).save())
    assert ran.code == 1
    assert 1 <= len(mock_model.requests) <= 2


@pytest.mark.parametrize("provider", ["claude-code", "opencode", "codex"])
def test_a_real_cli_is_stopped_in_the_middle(flow, cli, real_cli, mock_model, provider):
    real_cli(provider)
    endless = "".join(f"[[shell:sleep 0.5; echo {n}]]" for n in range(40))
    path = flow.prompt("p", endless).agent("a", "p", access="edit").save()
    ran = cli("run", path, "--max-spend", "0.002", "--allow-tool", "Bash", "--json")
    assert "spend ceiling" in ran.json["error"]
    assert len(mock_model.requests) < 10
