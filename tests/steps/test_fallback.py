"""At a usage limit or an outage, the next agent carries on."""

import json
import time
from pathlib import Path

import pytest

import threadle
from tests.git.support import Repo
from threadle import Said, StepError, ToolCalled, UsageLimit
from threadle.sdk.calls import agent_calls
from threadle.sdk.providers.failures import call_failure
from threadle.testing.mock_model import WRITTEN, Reply
from threadle.testing.scripted import ScriptedProvider


class Other(ScriptedProvider):
    id, rank, default_access = "other", 1, "edit"

    async def call(self, request, emit):
        def renamed(event):
            is_new = isinstance(event, threadle.SessionKnown) and not request.session
            emit(threadle.SessionKnown(f"other-{event.id}") if is_new else event)

        return await super().call(request, renamed)


@pytest.fixture
def other():
    return Other()


@pytest.fixture
def threadle_app(threadle_home, scripted, other):
    return threadle.App(threadle_home, threadle.Registry({"s": scripted, "o": other}))


def limited(seconds=3600):
    def script(request, emit):
        raise UsageLimit("You've hit your limit", time.time() + seconds)

    return script


def down(request, emit):
    raise StepError("overloaded", unavailable=True)


def half_an_edit(then):
    def script(request, emit):
        emit(Said("text", "The first half.\n\nThe request:\n\nis not this"))
        emit(ToolCalled("Write", "half.txt"))
        Path(request.directory, "half.txt").write_text("half")
        return then(request, emit)

    return script


def finishing(request, emit):
    half = Path(request.directory, "half.txt")
    half.write_text(half.read_text() + " and half")
    return "finished"


EDIT = "fix: {agent: Write it, access: edit, isolation: worktree}\nland: {apply: {}}"


@pytest.mark.parametrize("trouble", [limited(), down])
def test_the_next_agent_gets_the_task_and_the_files(
    steps, run, repo, scripted, other, threadle_app, trouble
):
    scripted.script, other.script = half_an_edit(trouble), finishing
    result = run(steps(EDIT, "defaults: {fallback: 'other:big:8b'}"))
    assert (result.error, Path("half.txt").read_text()) == (None, "half and half")
    (request,) = other.requests
    assert "> Write half.txt" in request.prompt
    assert request.prompt.endswith("\n\nThe request:\n\nWrite it")
    assert (request.model, request.access, request.session) == ("big:8b", "edit", None)
    assert (result.spend.usd, result.nodes["fix"].attempts) == (pytest.approx(0.02), 1)
    assert [call.prompt for call in agent_calls(threadle_app, result.job_id)] == ["Write it"] * 2


@pytest.mark.parametrize("trouble", [limited(), down])
def test_later_steps_go_straight_to_it(steps, run, scripted, other, trouble):
    scripted.script = trouble
    assert run(steps("a: {agent: one}\nb: {agent: two}"), fallback="auto").error is None
    assert (scripted.prompts, other.prompts) == (["one"], ["one", "two"])


def test_the_flag_beats_the_step_which_beats_the_setting(steps, run, scripted, other, threadle_app):
    threadle.change_settings(threadle_app, {"fallback": "other:of-settings"})
    scripted.script = limited()
    path = steps("a: {agent: one}\nb: {agent: two, fallback: ['other:own']}")
    run(path)
    run(path, fallback=["other:of-flag"])
    assert [r.model for r in other.requests] == ["of-settings", "own", "of-flag", "of-flag"]
    kept = run(steps("a: {agent: secret, fallback: []}"), fallback="other", max_wait_s=1)
    assert ("usage exhausted" in kept.error, len(other.requests)) == (True, 4)


def test_access_does_not_widen_to_the_fallbacks_default(flow, run, scripted, other):
    scripted.script = limited()
    run(flow.prompt("p", "x").agent("a", "p", provider="scripted", fallback="other"))
    assert [request.access for request in other.requests] == ["ask"]


def test_another_model_continues_the_session(steps, run, scripted):
    stopped = half_an_edit(limited())
    scripted.script = lambda r, emit: "ok" if r.model == "small" else stopped(r, emit)
    assert run(steps("a: {agent: x, fallback: 'scripted:small'}")).error is None
    assert [(r.model, r.session) for r in scripted.requests] == [
        (None, None),
        ("small", "session-1"),
    ]


@pytest.mark.slow
@pytest.mark.parametrize("second", [limited(), down])
def test_with_none_left_it_waits_for_the_earliest_reset(steps, run, scripted, other, second):
    first = limited(1)
    scripted.script = lambda r, emit: "at last" if scripted.requests[1:] else first(r, emit)
    other.script = half_an_edit(second)
    assert run(steps("a: {agent: x, fallback: other}"), max_wait_s=60).error is None
    assert (len(other.requests), "Write half.txt" in scripted.prompts[1]) == (1, True)


def test_if_all_are_down_the_step_fails(steps, run, scripted, other):
    scripted.script = other.script = down
    assert "overloaded" in run(steps("a: {agent: x, fallback: other}")).error
    assert (len(scripted.requests), len(other.requests)) == (1, 1)


def test_an_ordinary_failure_is_not_passed_on(steps, run, scripted, other):
    def refuse(request, emit):
        raise StepError("bad request")

    scripted.script = refuse
    assert "bad request" in run(steps("a: {agent: x, fallback: other}")).error
    assert not other.requests


@pytest.mark.parametrize("provider", ["auto", "scripted"])
def test_a_conversation_is_carried_over_and_then_stays(steps, run, scripted, other, provider):
    scripted.script = lambda r, emit: "the plan" if r.prompt == "plan" else limited()(r, emit)
    text = "a: {agent: plan}\nb: {agent: do it, session: a}\nc: {agent: more, session: b}"
    assert run(steps(text, f"defaults: {{fallback: other, provider: {provider}}}")).error is None
    assert "> It answered:\n> the plan" in other.prompts[0]
    assert (other.prompts[1], other.requests[1].session) == ("more", "other-session-1")


def test_a_step_with_no_fallback_takes_a_conversation_back(steps, run, scripted, other):
    scripted.script = lambda r, emit: down(r, emit) if r.prompt == "plan" else "ok"
    text = "a: {agent: plan, fallback: other}\nb: {agent: do it, session: a, provider: scripted}"
    assert run(steps(text)).error is None
    assert "> <plan>" in scripted.prompts[1]


def test_the_repair_of_an_answer_goes_to_who_gave_it(steps, run, scripted, other):
    scripted.script, other.script = limited(), lambda r, emit: "true" if r.session else "hm"
    assert run(steps("a: {agent: x, returns: bool, fallback: other}")).error is None
    assert (len(scripted.requests), len(other.requests)) == (1, 2)


def test_adding_one_before_a_resume_repeats_nothing(steps, run, scripted, other, threadle_app):
    stopped = half_an_edit(limited())
    scripted.script = lambda r, emit: "ok" if r.prompt == "one" else stopped(r, emit)
    other.script, text = finishing, "a: {agent: one}\nb: {agent: two, access: edit}"
    first = run(steps(text), max_wait_s=1)
    steps(text, "defaults: {fallback: other}")
    threadle.resume(first.job_id, app=threadle_app)
    assert (scripted.prompts.count("one"), "Write half.txt" in other.prompts[0]) == (1, True)


def test_a_resume_continues_the_fallbacks_session(steps, run, scripted, other, threadle_app):
    scripted.script, other.script = limited(), half_an_edit(limited())
    first = run(steps("a: {agent: x, fallback: other}"), max_wait_s=1)
    other.script = finishing
    threadle.resume(first.job_id, app=threadle_app)
    assert (len(scripted.requests), other.requests[1].session) == (1, "other-session-1")


def test_a_python_workflow(run, scripted, other, tmp_path):
    (path := tmp_path / "flow.py").write_text(
        "import threadle\n\n@threadle.workflow\ndef main(flow):\n"
        "    first = flow.agent('one', provider='scripted', fallback='other')\n"
        "    return flow.agent('two', provider='scripted', fallback='other', session=first).text\n"
    )
    scripted.script = limited()
    assert [*run(path).outputs.values()] == ["<two>"]
    assert other.requests[1].session == "other-session-1"


def test_a_wrong_name_is_refused_and_an_unfit_agent_left_out(steps, run, other, heard):
    with pytest.raises(threadle.Refused, match=r'flow.yaml:4.*no provider "othre".*other'):
        run(steps("a: {agent: x, fallback: othre}"))
    with pytest.raises(threadle.UsageError, match='fallback: there is no provider "othre"'):
        run(steps("a: {agent: x}"), fallback="othre:big")
    other.missing = lambda: "other is not installed."
    assert run(steps("a: {agent: x, fallback: other}"), on_event=heard).error is None
    assert "other is left out as a fallback: other is not installed." in str(heard)


@pytest.mark.parametrize(
    ("text", "status", "unavailable"),
    [
        ("API Error: 529 Overloaded", None, True),
        ("We're currently experiencing high demand", None, True),
        ("Unable to connect to API (ECONNREFUSED)", None, True),
        ("anything", 503, True),
        ("Your credit balance is too low", 400, True),
        ("prompt is too long: 500 tokens over", 400, False),
        ("invalid api key", 401, False),
    ],
)
def test_what_counts_as_an_outage(text, status, unavailable):
    assert call_failure("p", text, login="", at=0, status=status).unavailable == unavailable


def test_real_codex_hits_its_limit_in_an_edit_and_claude_code_finishes(
    steps, cli, real_cli, mock_model, monkeypatch
):
    real_cli("codex")
    monkeypatch.chdir(project := real_cli("claude-code").project)
    Repo(project).commit({"a.txt": "a\n"})

    def script(request):
        if request.api == "openai" and request.tool_results:
            limit = {"type": "usage_limit_reached", "resets_at": int(time.time()) + 7200}
            return Reply("limit", status=429, error=limit)
        if request.api == "anthropic" and not request.tool_results:
            return Reply(tool=("Bash", {"command": "cp half.txt whole.txt"}))
        return "finished" if request.tool_results else None

    mock_model.script = script
    path = steps(EDIT.replace("Write it", "'Write [[write:half.txt]]', provider: codex"))
    ran = cli("run", path, "--fallback", "claude-code", "--json")
    assert (ran.code, Path("whole.txt").read_text()) == (0, WRITTEN), ran.err
    assert "fix falls back to claude-code" in ran.err
    told = json.dumps(mock_model.requests[2].body)
    assert ("Another agent" in told, "Write [[write:half.txt]]" in told) == (True, True)
    spend = ran.json["spend"]
    assert (spend["calls"], spend["tokens"]) == (2, 160 + 2 * 170)
