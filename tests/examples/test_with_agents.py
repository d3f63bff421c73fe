"""What the graphs ask of their agents, and what they do with the answers."""

import pytest
import trio

import threadle
from tests.examples.bundled import WITH_AGENTS
from threadle import Answer, StepError
from threadle.graph.values import SEPARATOR

LONG = "Error handling is sound. " * 20
PANELS = {
    "diff-review-panel": ("scope", ["correctness", "security", "performance"]),
    "repo-brief": ("focus", ["architecture", "build", "risks"]),
    "best-of-n": ("task", ["simplest", "robust", "alternative"]),
}


@pytest.fixture(autouse=True)
def answers(scripted):
    """An agent answers `[its step]`, unless this holds a text or an error for that step."""
    answers = {}

    def script(request, emit):
        answer = answers.get(request.step, f"[{request.step}]")
        if isinstance(answer, Exception):
            raise answer
        return answer

    scripted.script = script
    return answers


class Gatekeeper(list):
    """Gives one answer at every gate, and lists the gates."""

    answer = Answer(True)

    async def __call__(self, gate):
        self.append(gate)
        return self.answer


@pytest.fixture
def gates():
    return Gatekeeper()


def prompts(scripted):
    return {request.step: request.prompt for request in scripted.requests}


@pytest.mark.parametrize("name", WITH_AGENTS)
def test_only_the_implementer_may_edit_and_every_call_has_a_ceiling(run, scripted, name):
    result = run(name, approve_all=True)
    assert result.status == "done"
    assert (len(scripted.requests), sorted(result.outputs)) == WITH_AGENTS[name]
    for request in scripted.requests:
        assert request.access == ("edit" if request.step == "implement" else "read")
        assert (request.model, request.agent, request.allowed_tools) == (None, None, ())
        assert request.max_usd > 0
        assert "{{" not in request.prompt


@pytest.mark.parametrize("name", WITH_AGENTS)
def test_a_dry_run_needs_no_agent(cli, name):
    ran = cli("run", name, "--dry-run", "--approve-all", "--json")
    assert ran.code == 0, ran.err
    assert sorted(ran.json["outputs"]) == WITH_AGENTS[name][1]
    assert all("[dry run]" in text for text in ran.json["outputs"].values())


@pytest.mark.parametrize("name", PANELS)
def test_a_panel_asks_three_ways_and_synthesizes(run, scripted, answers, gates, name):
    param, panel = PANELS[name]
    answers["synthesis"] = LONG
    result = run(name, params={param: "the parser"}, on_gate=gates)
    asked = prompts(scripted)
    assert all(f"<{param}>\nthe parser\n</{param}>" in asked[member] for member in panel)
    assert len({asked[member] for member in panel}) == 3
    assert all(f"[{member}]" in asked["synthesis"] for member in panel)
    assert [gate.node for gate in gates] == ["sign_off"]
    assert list(result.outputs.values()) == [LONG]


def test_best_of_n_tells_the_synthesis_the_task(run, scripted):
    run("best-of-n", params={"task": "Name the queue"}, approve_all=True)
    assert "Name the queue" in prompts(scripted)["synthesis"]


@pytest.mark.parametrize(
    ("name", "least"),
    [("diff-review-panel", 200), ("repo-brief", 300), ("best-of-n", 20), ("test-triage", 120)],
)
def test_a_recipe_parks_a_short_result(run, gates, name, least):
    run(name, on_gate=gates)
    assert [gate.node for gate in gates] == ["length_check", "sign_off"]
    assert gates[0].parked.endswith(f"< min {least}")


def test_triage_takes_every_block_in_one_session(run, scripted):
    blocks = [f"FAILED test_{n}\nassert {n} == 0" for n in range(1, 10)]
    result = run("test-triage", params={"failures": "\n\n".join(blocks)}, approve_all=True)
    for block, prompt in zip(blocks, scripted.prompts, strict=True):
        assert f"<failure>\n{block}\n</failure>" in prompt
    assert [request.session for request in scripted.requests] == [None, *["session-1"] * 8]
    assert result.outputs["triage"] == SEPARATOR.join(
        f"[diagnose in each item {n}]" for n in range(1, 10)
    )


def test_one_shot_gives_the_answer(run, scripted):
    assert run("one-shot-agent").outputs == {"answer": "[reader]"}
    assert "README" in prompts(scripted)["reader"]


def test_the_starter_hands_on_the_task_the_plan_and_the_approved_report(run, scripted, gates):
    gates.answer = Answer(True, "Mind the locking.")
    result = run("plan-implement-review", params={"task": "Add a cache"}, on_gate=gates)
    asked = prompts(scripted)
    assert list(asked) == ["plan", "implement", "review"]
    assert all("<task>\nAdd a cache\n</task>" in prompt for prompt in asked.values())
    assert all("<plan>\n[plan]\n</plan>" in asked[step] for step in ("implement", "review"))
    assert [gate.text for gate in gates] == ["[implement]"]
    assert asked["review"].endswith("<report>\nMind the locking.\n</report>")
    assert "`git status --short --untracked-files=all`, `git diff`" in asked["review"]
    assert [request.session for request in scripted.requests] == [None] * 3
    assert result.outputs == {"verdict": "[review]"}


def test_the_starter_reviews_nothing_once_rejected(run, scripted, gates):
    gates.answer = Answer(False)
    result = run("plan-implement-review", on_gate=gates)
    assert (result.status, result.outputs) == ("failed", {})
    assert list(prompts(scripted)) == ["plan", "implement"]


@pytest.mark.parametrize(
    ("usd", "outputs"),
    [
        (0.24, {"explanation": "[explainer]", "example": "[illustrator]"}),
        (0.25, {"explanation": "[explainer]"}),
    ],
)
def test_spend_skips_the_second_call(run, scripted, usd, outputs):
    scripted.usd = usd
    result = run("spend-tripwire")
    assert (result.status, result.outputs) == ("done", outputs)
    assert len(scripted.requests) == len(outputs)


def test_spend_stops_the_run(run, scripted):
    scripted.usd = 0.5
    assert "spend ceiling: $0.50" in run("spend-tripwire").error


@pytest.mark.parametrize(("seconds", "outputs"), [(170, {"language": "go"}), (190, {})])
async def test_voters_overlap_under_a_time_limit(
    threadle_app, scripted, mock_clock, seconds, outputs
):
    both_started = trio.Event()

    async def vote(request, emit):
        if len(scripted.requests) == 2:
            mock_clock.jump(seconds)
            both_started.set()
        await both_started.wait()
        return "go"

    scripted.script = vote
    result = await threadle.run_async("ply-fan-knot", app=threadle_app, check=False)
    assert result.outputs == outputs
    assert result.nodes["time-check"].status == ("success" if outputs else "error")


@pytest.mark.parametrize(
    ("name", "agent", "sessions"),
    [
        ("iterator-agent", "guide", [None, "session-1", "session-1"]),
        ("iterator-parallel", "researcher", [None, None, None]),
    ],
)
def test_an_agent_for_each_line(run, scripted, name, agent, sessions):
    result = run(name)
    steps = [f"{agent} item {n}" for n in (1, 2, 3)]
    for step, line in zip(steps, result.nodes["questions"].value.text.split("\n"), strict=True):
        assert line in prompts(scripted)[step]
    assert [request.session for request in scripted.requests] == sessions
    assert result.outputs == {"answers": SEPARATOR.join(f"[{step}]" for step in steps)}


def test_the_fallback_runs_only_on_an_error(run, scripted, answers):
    assert run("agent-err-fallback").outputs == {"trace": "[tracer]"}
    answers["tracer"] = StepError("overloaded")
    result = run("agent-err-fallback")
    assert (result.status, result.outputs) == ("done", {"summary": "[fallback]"})
    assert "overloaded" in prompts(scripted)["fallback"]


def test_the_guarded_fan_passes_an_answer_that_quotes_an_error(run, scripted, answers, gates):
    answers["sceptic"] = risks = "Error handling is thin. It logs:\n\nERROR: disk full"
    result = run("expert-guarded-fan", params={"task": "Add a cache"}, on_gate=gates)
    study = f"# Add a cache\n\n## Proposal\n\n[proposer]\n\n## Risks\n\n{risks}"
    assert result.outputs == {"study": study}
    assert [gate.node for gate in gates] == ["sign-off"]
    assert all("<task>\nAdd a cache\n</task>" in prompt for prompt in scripted.prompts)


def test_the_guarded_fan_outlives_one_failure(run, answers):
    answers["proposer"] = StepError("overloaded")
    result = run("expert-guarded-fan", params={"task": "Add a cache"}, approve_all=True)
    assert result.outputs == {"study": "# Add a cache\n\n## Risks\n\n[sceptic]"}


@pytest.mark.parametrize(
    ("given", "guard"),
    [
        ({"proposer": StepError("down"), "sceptic": StepError("down")}, "failure-check"),
        ({"proposer": "ERROR: no such module"}, "error-check"),
        ({"sceptic": "**ERROR:** no such module"}, "error-check"),
    ],
)
def test_the_guarded_fan_aborts(run, answers, given, guard):
    answers.update(given)
    result = run("expert-guarded-fan", approve_all=True)
    assert (result.status, result.outputs) == ("failed", {})
    assert result.error.startswith(f'node "{guard}"')
