"""A step that costs or acts stays idle behind an arm that was not taken, whatever else feeds it."""

import pytest
import trio

import threadle
from threadle import Answer, RunOptions, StepError
from threadle.graph.values import SEPARATOR
from threadle.sdk.forecast import forecast

YES = [{"port": "pass", "kind": "contains", "pattern": "yes"}]
NO = [{"port": "fail", "kind": "contains", "pattern": "no"}]


@pytest.fixture(autouse=True)
def agents(scripted):
    """An agent whose id starts with `broken` fails. The others echo their prompt."""

    def script(request, emit):
        if request.step.startswith("broken"):
            raise StepError("down")
        return request.prompt

    scripted.script = script


@pytest.fixture
def flow(flow):
    return flow.prompt("title", "Title").prompt("y", "yes").prompt("n", "no")


def judge(flow, name, source, **data):
    return flow.add(name, "judge", source, matchers=YES + NO, **data)


def knot(flow, name, *sources, strategy="concat", **data):
    return flow.add(name, "knot", *sources, strategy=strategy, separator="+", **data)


def posted(scripted):
    prompts = (each.prompt for each in scripted.requests if each.step.startswith("post"))
    return [prompt.replace(SEPARATOR, "|") for prompt in prompts]


def answering(answer):
    async def gatekeeper(gate):
        return answer

    return gatekeeper


def a_test(flow, program, **data):
    flow.add("d", "command", "n", argv=[program], **data)
    return flow if data else flow.output("red", "d:fail")


def a_tripwire(flow, source, **data):
    return flow.add("d", "tripwire", source, mode="content", pattern="yes", **data)


UNTAKEN = {
    "test": ("d:pass", lambda f: a_test(f, "false")),
    "test's main port": ("d", lambda f: a_test(f, "false")),
    "test that passed": ("d:fail", lambda f: a_test(f, "true")),
    "test that may fail": ("d:pass", lambda f: a_test(f, "false", continueOnError=True)),
    "judge": ("d:pass", lambda f: judge(f, "d", "n")),
    "judge with no input": ("d:pass", lambda f: judge(f.prompt("e", ""), "d", "e")),
    "starved judge": (
        "d:pass",
        lambda f: judge(f.agent("broken", "y", continueOnError=True), "d", "broken"),
    ),
    "gate": ("d", lambda f: f.add("d", "approval", "y").output("why", "d:rejected")),
    "gate that may fail": ("d", lambda f: f.add("d", "approval", "y", continueOnError=True)),
    "gate with no input": ("d", lambda f: f.prompt("e", "").add("d", "approval", "e")),
    "error port": ("d:err", lambda f: f.agent("d", "y")),
    "agent that took its error port": (
        "broken",
        lambda f: f.agent("broken", "y").output("why", "broken:err"),
    ),
    "tripwire": ("d", lambda f: a_tripwire(f, "n", action="skip")),
    "parked tripwire": ("d", lambda f: a_tripwire(f, "n", action="park", continueOnError=True)),
}
BETWEEN = {
    "template": lambda f, arm: f.convert("via", "<{{input}}>", "title", arm),
    "knot": lambda f, arm: knot(f, "via", "title", arm),
    "knot with no text": lambda f, arm: knot(f.prompt("blank", " "), "via", "blank", arm),
    "knot and delay": lambda f, arm: knot(f, "k", "title", arm).add("via", "delay", "k", ms=0),
    "iterator and template": lambda f, arm: f.add(
        "i", "iterator", "title", arm, splitMode="lines", maxItems=1
    ).convert("via", "", "i"),
    "agent": lambda f, arm: f.agent("via", arm),
    "bypassed agent": lambda f, arm: f.agent("via", "title", arm, bypassed=True),
    "muted agent": lambda f, arm: f.agent("via", arm, muted=True),
    "gate": lambda f, arm: f.add("via", "approval", "title", arm),
    "frame": lambda f, arm: f.add("via", "group", "title", arm).convert("c", "", subOf="via"),
}


@pytest.mark.parametrize("through_a_knot", [False, True])
@pytest.mark.parametrize("kind", UNTAKEN)
def test_a_title_does_not_start_a_step(run, flow, scripted, kind, through_a_knot):
    arm, build = UNTAKEN[kind]
    sources = ["k"] if through_a_knot else ["title", arm]
    knot(build(flow), "k", "title", arm).agent("post", *sources).output("shown", "k")
    result = run(flow, on_gate=answering(Answer(False, "Not this")))
    assert (result.status, posted(scripted), result.outputs["shown"]) == ("done", [], "Title")
    state = result.nodes["post"]
    assert (state.reason, state.cause, state.untaken) == ("starved", arm.split(":")[0], True)


@pytest.mark.parametrize(("source", "runs"), [("y", 1), ("n", 0)])
@pytest.mark.parametrize("kind", BETWEEN)
def test_the_arm_holds_through_other_nodes(run, flow, scripted, kind, source, runs):
    BETWEEN[kind](judge(flow, "d", source), "d:pass").agent("post", "title", "via")
    assert (run(flow, approve_all=True).status, len(posted(scripted))) == ("done", runs)


@pytest.mark.parametrize(
    "source",
    [
        lambda f: f.agent("s", "y", muted=True),
        lambda f: f.agent("broken", "y", continueOnError=True).agent("s", "broken"),
        lambda f: f.add("s", "command", argv=["false"], continueOnError=True),
        lambda f: f.add("s", "approval", "y", muted=True),
    ],
)
def test_one_live_input_is_enough_beside_a_muted_or_failed_source(run, flow, scripted, source):
    run(source(flow).agent("post", "title", "s"))
    assert posted(scripted) == ["Title"]


@pytest.mark.parametrize(("first", "answer"), [("fine", "yes"), ("broken", "yes\n\n---\n\ndown")])
def test_a_fallback_runs_only_on_the_error(run, flow, scripted, first, answer):
    flow.agent(first, "y").agent("fallback", "y", f"{first}:err").agent("post", first, "fallback")
    assert run(flow.output("out", "post")).outputs == {"out": answer}
    assert ("fallback" in [each.step for each in scripted.requests]) == (first == "broken")


@pytest.mark.parametrize(("source", "text"), [("y", "A yes"), ("n", "B no")])
def test_the_arms_of_one_decision_may_meet_again(run, flow, scripted, source, text):
    judge(flow, "d", source).convert("a", "A {{input}}", "d:pass")
    flow.convert("b", "B {{input}}", "d:fail").agent("slow", "b")
    run(flow.agent("post", "title", "a", "slow", "d:unsure"))
    assert posted(scripted) == [f"Title|{text}"]


@pytest.mark.parametrize("report", [["d"], ["d:pass", "d:fail"]])
def test_a_report_of_either_arm_is_not_the_other_arm(run, flow, scripted, report):
    knot(judge(flow, "d", "n"), "report", *report)
    knot(flow, "k", "report", "d:pass").agent("post-1", "k").agent("post-2", "report", "d:pass")
    assert (run(flow).status, posted(scripted)) == ("done", [])


@pytest.mark.parametrize(
    ("sources", "text"), [("yy", ["Title+yes+yes"]), ("yn", ["Title+yes"]), ("nn", [])]
)
def test_a_knot_merges_optional_branches(run, flow, scripted, sources, text):
    for name, source in zip("ab", sources, strict=True):
        judge(flow, f"if-{name}", source).agent(name, f"if-{name}:pass")
    run(knot(flow, "k", "title", "a", "b").agent("post", "k"))
    assert posted(scripted) == text


def test_a_knot_leaves_out_the_heading_of_a_branch_not_taken(run, flow, scripted):
    knot(knot(judge(flow, "d", "n"), "a", "title", "d:pass"), "b", "y", "d:fail")
    run(knot(flow, "k", "a", "b", strategy="first").agent("post", "k"))
    assert posted(scripted) == ["yes+no"]


def test_a_decision_before_both_wires_makes_them_no_alternatives(run, flow, scripted):
    judge(flow.add("gate", "approval", "n").agent("work", "gate"), "d", "work")
    run(knot(flow, "k", "work", "d:pass").agent("post", "k"), approve_all=True)
    assert posted(scripted) == []


@pytest.mark.parametrize(("pick", "text"), [(True, ["yes"]), (None, []), (False, [])])
def test_a_pick_gate_offers_what_is_left(run, flow, scripted, pick, text):
    judge(judge(flow, "a", "n"), "b", "y").convert("headed", "", "title", "a:pass")
    flow.add("gate", "approval", "headed", "b:pass", pick=pick).agent("post", "gate")
    run(flow, approve_all=True)
    assert posted(scripted) == text


def test_a_loop_does_not_go_round_for_its_task_alone(run, flow, scripted):
    knot(judge(flow.agent("post", "y"), "d", "post"), "feedback", "title", "d:fail")
    flow.add("again", "until", "feedback").wire("again:reenter", "post")
    assert (run(flow).status, posted(scripted)) == ("done", ["yes"])


@pytest.mark.parametrize("sources", [["a:fail", "b:fail"], ["report"]])
def test_any_one_failed_check_sends_a_loop_round(run, flow, scripted, sources):
    flow.agent("post", "n").convert("ok", "yes", "post")
    judge(judge(flow, "a", "post"), "b", "ok").convert("report", "", "a:fail", "b:fail")
    flow.add("again", "until", *sources, maxIterations=1).wire("again:reenter", "post")
    assert (run(flow).status, posted(scripted)) == ("failed", ["no", "no|no"])


def test_each_round_decides_anew(run, flow, scripted):
    answers = iter(["no", "yes", "posted", "no"])
    scripted.script = lambda request, emit: next(answers)
    judge(flow.agent("work", "title"), "d", "work").agent("post", "title", "d:pass")
    knot(flow, "k", "post", "d:fail").add("again", "until", "k", maxIterations=2)
    flow.wire("again:reenter", "work").agent("post-after", "title", "d:pass")
    run(flow.output("out", "again:exhausted"))
    assert posted(scripted) == ["Title|yes"]


def for_each(flow, text):
    flow.prompt("list", text).add("split", "iterator", "list", splitMode="lines")
    judge(flow.add("each", "group", forEach=True), "d", "split", subOf="each")
    return knot(flow, "headed", "split", "d:pass", subOf="each")


@pytest.mark.parametrize("place", [{"subOf": "each"}, {}])
@pytest.mark.parametrize(("text", "posts"), [("no\nyes", ["Title|yes+yes"]), ("no\nno", [])])
def test_each_item_decides_for_itself(run, flow, scripted, text, posts, place):
    for_each(flow, text).convert("c", "", "headed", **place).agent("post", "title", "c", **place)
    assert (run(flow).status, posted(scripted)) == ("done", posts)


def test_a_gate_after_a_frame_gets_only_the_items_that_passed(run, flow):
    for_each(flow, "no\nyes").add("gate", "approval", "headed").output("out", "gate")
    result = run(flow.output("all", "headed"), approve_all=True)
    assert result.outputs == {"out": "yes+yes", "all": f"no{SEPARATOR}yes+yes"}


def test_a_frame_that_no_item_was_let_into_runs_nothing(run, flow, scripted):
    flow.add("split", "iterator", "n", splitMode="lines").add("each", "group", forEach=True)
    flow.add("d", "command", "split", argv=["false"]).output("red", "d:fail")
    flow.agent("post-1", "d:pass", subOf="each").agent("post-2", "title", subOf="each")
    flow.add("gate", "approval", "title", "post-1").agent("post-3", "gate")
    assert (run(flow, approve_all=True).status, posted(scripted)) == ("done", [])


@pytest.mark.parametrize("kind", ["test", "test that may fail", "judge", "error port", "tripwire"])
def test_a_partial_run_keeps_to_the_earlier_decision(run, flow, scripted, kind):
    arm, build = UNTAKEN[kind]
    path = knot(build(flow), "k", "title", arm).agent("post", "k").save()
    run(path)
    assert (run(path, from_nodes=["post"]).status, posted(scripted)) == ("done", [])


def test_a_partial_run_keeps_to_each_items_decision(run, flow, scripted):
    path = for_each(flow, "no\nyes").agent("post", "headed").save()
    run(path)
    run(path, only_nodes=["post"])
    assert posted(scripted) == ["yes+yes"] * 2


@pytest.mark.parametrize("kind", ["test", "error port", "tripwire", "gate"])
def test_a_resume_keeps_to_the_decision(run, flow, scripted, threadle_app, kind):
    arm, build = UNTAKEN[kind]
    knot(build(flow), "k", "title", arm).agent("post", "k").agent("broken", "title", "y")
    flow.add("wait", "delay", "k", ms=0).add("last", "data", "wait", valueType="int")
    flow.node("broken")["continueOnError"] = True
    first = run(flow, on_gate=answering(Answer(False, "Not this")))
    again = threadle.resume(first.job_id, app=threadle_app, check=False, approve_all=True)
    assert (first.status, again.status, posted(scripted)) == ("failed", "failed", [])


def test_a_forecast_knows_a_skip_although_another_input_is_unknown(flow, threadle_app, project):
    judge(flow.agent("work", "y"), "d", "n").convert("c", "", "work", "d:pass").agent("post", "c")
    judge(flow, "open", "work")
    knot(flow, "k", "open:pass", "d:pass").agent("maybe", "k")
    options = RunOptions(directory=str(project))
    found = trio.run(forecast, threadle_app, str(flow.save()), options)
    verdicts = {each.node: each.action for each in found}
    assert [verdicts[name] for name in ("work", "post", "maybe")] == ["run", "skip", "maybe"]
