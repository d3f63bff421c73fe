import json
import os
from pathlib import Path

import pytest

from threadle import Refused, RunFailed, StepError


@pytest.fixture
def two_steps(flow):
    flow.prompt("p", "one\ntwo").add("each", "iterator", "p", splitMode="lines").agent("a", "each")
    flow.add("join", "knot", "a", strategy="concat")
    flow.convert("ask", "Review this.\n{{input}}", "join")
    return flow.agent("b", "ask").output("out", "b")


@pytest.mark.parametrize("provider", ["claude-code", "opencode", "codex"])
def test_a_real_run_replays_with_no_cli(
    two_steps, cli, real_cli, mock_model, monkeypatch, provider
):
    real_cli(provider)
    two_steps.node("p")["data"]["text"] = "one [[shell:git status]]\ntwo"
    real = cli("run", two_steps.save(), "--json").json
    listing = cli("record", real["jobId"], "tape").out
    assert "recorded 3 call(s)" in listing
    assert json.loads(Path("tape/recording.json").read_text())["calls"][0]["tools"][0] in listing
    requests = len(mock_model.requests)
    monkeypatch.setenv("PATH", os.defpath)
    monkeypatch.setenv("THREADLE_CONFIG_DIR", str(Path("fresh").absolute()))
    ran = cli("run", "flow.json", "--replay", "tape", "--json")
    assert (ran.json["outputs"], ran.json["rehearsal"]) == (real["outputs"], True)
    assert ran.json["spend"]["usd"] == pytest.approx(real["spend"]["usd"])
    assert "git status" in ran.err
    assert len(mock_model.requests) == requests


def test_a_changed_prompt_fails_with_a_diff(two_steps, run, cli, replay):
    first = run(two_steps)
    cli("record", first.job_id, "tape")
    assert replay(two_steps.document, "tape").outputs == first.outputs
    two_steps.node("ask")["data"]["template"] = "Review this well.\n{{input}}"
    with pytest.raises(RunFailed, match=r"\n-Review this\.\n\+Review this well\.\n"):
        replay(two_steps.document, "tape")


def test_a_changed_prompt_is_not_hidden_by_an_error_policy(two_steps, run, cli, replay):
    two_steps.node("b")["continueOnError"] = True
    cli("record", run(two_steps).job_id, "tape")
    two_steps.node("ask")["data"]["template"] = "Other"
    with pytest.raises(RunFailed, match="prompt has changed"):
        replay(two_steps.document, "tape")


def test_a_new_agent_node_fails(two_steps, run, cli, replay):
    cli("record", run(two_steps).job_id, "tape")
    with pytest.raises(RunFailed, match='no call for "extra"'):
        replay(two_steps.agent("extra", "b").document, "tape")


def test_a_recorded_failure_fails_again(flow, run, cli, replay, scripted):
    def fail(request, emit):
        raise StepError("overloaded")

    scripted.script = fail
    flow.prompt("p", "x").agent("a", "p").output("out", "a:err")
    cli("record", run(flow).job_id, "tape")
    assert replay(flow.document, "tape").outputs == {"out": "overloaded"}


def test_secrets_of_the_environment_are_blanked(two_steps, run, cli, scripted, monkeypatch, replay):
    monkeypatch.setenv("DEPLOY_TOKEN", "dummy-0123456789abcdef")
    scripted.script = lambda request, emit: "env says dummy-0123456789abcdef"
    assert "DEPLOY_TOKEN" in cli("record", run(two_steps).job_id, "tape").out
    assert "0123456789" not in Path("tape/recording.json").read_text()
    assert replay(two_steps.document, "tape").outputs == {"out": "env says [secret]"}


def test_recording_again_replaces_only_a_recording(two_steps, run, cli):
    job = run(two_steps).job_id
    Path("mine/call-1").mkdir(parents=True)
    assert "is no recording" in cli("record", job, "mine").err
    assert Path("mine/call-1").exists()
    assert [cli("record", job, "tape").code for _ in "12"] == [0, 0]


def test_a_missing_or_damaged_recording_is_refused(two_steps, replay):
    with pytest.raises(Refused, match="No such file"):
        replay(two_steps.document, "tape")
    Path("tape").mkdir()
    Path("tape/recording.json").write_text(
        json.dumps({"$schema": "threadle/recording@1", "calls": [{}]})
    )
    with pytest.raises(Refused, match=r"calls\[0\]\.step"):
        replay(two_steps.document, "tape")
