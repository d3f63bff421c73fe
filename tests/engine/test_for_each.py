import pytest
import trio

import threadle
from threadle import Answer, ItemState, Refused, StepError, UsageError
from threadle.graph.values import SEPARATOR

pytestmark = pytest.mark.slow


def framed(flow, items="a\nb\nc", mode="parallel", **frame):
    flow.prompt("p", items).add("split", "iterator", "p", splitMode="lines", mode=mode)
    return flow.add("each", "group", forEach=True, **frame)


def two_steps(flow, **frame):
    framed(flow, **frame).agent("one", "split", subOf="each").agent("two", "one", subOf="each")
    return flow.output("out", "two")


def until_good(flow, **frame):
    good = [{"port": "pass", "kind": "contains", "pattern": "good"}]
    bad = [{"port": "fail", "kind": "regex", "pattern": "."}]
    framed(flow, **frame).agent("fix", "split", subOf="each")
    flow.add("test", "judge", "fix", matchers=good + bad, subOf="each")
    flow.add("again", "until", "test:fail", maxIterations=2, onExhausted="fail", subOf="each")
    return flow.wire("again:reenter", "fix").output("out", "test:pass")


def texts(result, node="out"):
    return result.outputs[node].split(SEPARATOR)


def statuses(result, frame="each"):
    return {item.label: item.status for item in result.items[frame]}


def fails_on(*prompts):
    def script(request, emit):
        if request.prompt in prompts:
            raise StepError("down")
        return f"<{request.prompt}>"

    return script


@pytest.fixture
def resume(threadle_app):
    return lambda result, **more: threadle.resume(
        result.job_id, app=threadle_app, check=False, **more
    )


def test_a_serial_frame_finishes_one_item_before_the_next(flow, run, scripted):
    result = run(two_steps(flow, mode="serial"))
    assert scripted.prompts == ["a", "<a>", "b", "<b>", "c", "<c>"]
    assert {request.session for request in scripted.requests} == {None}
    assert texts(result) == ["<<a>>", "<<b>>", "<<c>>"]
    assert result.to_json()["items"] == {"each": [{"label": n, "status": "success"} for n in "abc"]}


def test_a_slow_item_holds_no_other_back_and_the_order_is_kept(flow, timed_run, scripted):
    async def script(request, emit):
        await trio.sleep(100 if request.prompt == "a" else 1)
        return f"<{request.prompt}>"

    scripted.script = script
    result = timed_run(two_steps(flow))
    assert scripted.prompts[-1] == "<a>"
    assert texts(result) == ["<<a>>", "<<b>>", "<<c>>"]


def test_wires_to_the_frame_and_text_beside_the_items(flow, run, scripted):
    framed(flow).prompt("how", "do").agent("one", "how", "split", subOf="each")
    assert texts(run(flow.output("out", "each")))[:2] == ["<do", "a>"]
    assert len(scripted.prompts) == 3


def test_each_item_counts_its_own_rounds(flow, run, scripted):
    def script(request, emit):
        rounds = sum(prompt[0] == request.prompt[0] for prompt in scripted.prompts)
        return "good" if rounds == "abc".index(request.prompt[0]) + 1 else "bad"

    scripted.script = script
    assert texts(run(until_good(flow))) == ["good"] * 3
    assert sorted(prompt[0] for prompt in scripted.prompts) == list("abbccc")
    assert "fix round 3 in each item 3" in [request.step for request in scripted.requests]


def test_a_failed_item_stops_no_other_and_fails_the_job_at_its_end(flow, run, resume, scripted):
    scripted.script = fails_on("<b>")
    first = run(two_steps(flow))
    assert (first.status, texts(first)) == ("failed", ["<<a>>", "<<c>>"])
    assert '1 of 3 items failed (b); the first at node "two": down' in first.error
    assert statuses(first) == {"a": "success", "b": "error", "c": "success"}
    assert [first.nodes[n].status for n in ("one", "two", "each")] == ["success", "error", "error"]
    scripted.script, scripted.requests = fails_on(), []
    last = resume(first)
    assert (last.status, scripted.prompts) == ("done", ["<b>"])
    assert texts(last) == ["<<a>>", "<<b>>", "<<c>>"]


def test_a_resume_grants_new_rounds_to_the_items_that_ran_out(flow, run, resume, scripted):
    scripted.script = lambda request, emit: "bad" if request.prompt[0] == "b" else "good"
    first = run(until_good(flow))
    assert "gave up after 3 round(s)" in first.error
    scripted.requests = []
    assert resume(first).status == "failed"
    assert [r.step for r in scripted.requests] == [f"fix round {n} in each item 2" for n in (4, 5)]
    scripted.script, scripted.requests = lambda request, emit: "good", []
    assert (resume(first).status, len(scripted.requests)) == ("done", 1)


def test_continue_on_error_on_the_frame_lets_the_job_be_done(flow, run, scripted):
    scripted.script = fails_on("b")
    result = run(two_steps(flow, continueOnError=True))
    assert (result.status, result.nodes["each"].status) == ("done", "error")


def test_nothing_follows_if_every_item_failed(flow, run, scripted):
    scripted.script = fails_on(*"abc")
    result = run(two_steps(flow).prompt("how", "sum up").agent("after", "how", "two"))
    assert (result.status, sorted(scripted.prompts)) == ("failed", list("abc"))


def test_no_items_means_no_calls_and_plain_text_is_one_pass(flow, run, scripted):
    assert run(two_steps(flow, items=" ")).status == "done"
    assert scripted.prompts == []
    flow.document["edges"] = flow.document["edges"][2:]
    assert run(flow.prompt("q", "x").wire("q", "one").wire("p", "split")).outputs["out"] == "<<x>>"


def test_the_ceiling_ends_all_items_and_none_stays_running(flow, run, scripted):
    result = run(two_steps(flow, items="\n".join(map(str, range(50)))), max_spend=0.05)
    assert result.status == "failed"
    assert len(scripted.requests) < 12
    left = {*statuses(result).values(), *(state.status for state in result.nodes.values())}
    assert left <= {"success", "idle"}


def test_equal_items_are_each_done(flow, run, scripted):
    assert texts(run(two_steps(flow, items="a\na"))) == ["<<a>>"] * 2
    assert len(scripted.requests) == 4


def test_frames_nest(flow, run, scripted):
    framed(flow, items='["a","b"]\n["c"]').add("inner", "group", forEach=True, subOf="each")
    flow.add("parts", "iterator", "split", splitMode="json", subOf="each")
    flow.agent("one", "parts", subOf="inner").add("join", "knot", "one", strategy="first")
    flow.document["nodes"][-1]["subOf"] = "each"
    result = run(flow.output("out", "join"))
    assert texts(result) == ["<a>", "<b>", "<c>"]
    assert sorted(statuses(result, "inner")) == ['["a","b"] › a', '["a","b"] › b', '["c"] › c']


def test_a_loop_round_a_frame_runs_it_anew(flow, run, scripted):
    two_steps(flow, items="a").add("again", "until", "two", maxIterations=1)
    result = run(flow.wire("again:reenter", "split"))
    assert (result.status, list(statuses(result))) == ("done", ["a", "<<a>>"])
    assert len(scripted.requests) == 6


def test_a_gate_is_answered_for_each_item(flow, run, scripted, heard):
    async def gatekeeper(gate):
        return Answer(gate.text != "b")

    framed(flow).add("gate", "approval", "split", subOf="each").output("out", "gate")
    result = run(flow, on_gate=gatekeeper, on_event=heard)
    assert (texts(result), statuses(result)["b"]) == (["a", "c"], "error")
    of_a = [e.status for e in heard if isinstance(e, ItemState) and e.label == "a"]
    assert of_a == ["queued", "running", "waiting", "running", "success"]


@pytest.mark.parametrize(
    ("change", "said"),
    [
        (lambda f: f.add("u", "until", "two").wire("u:reenter", "one"), "across the border"),
        (lambda f: f.convert("c", "", "one").wire("c", "two"), "cycle detected"),
        (lambda f: f.document["nodes"][2]["data"].update(forEach="yes"), "forEach"),
    ],
)
def test_refusals(flow, run, scripted, change, said):
    change(two_steps(flow))
    with pytest.raises(Refused, match=said):
        run(flow)


def test_partial_runs_take_or_run_a_frame_whole(flow, run, scripted, project):
    path = two_steps(flow).agent("after", "two").save(project / "g.json")
    run(path)
    scripted.requests = []
    run(path, from_nodes=["after"])
    assert sorted(scripted.prompts) == ["<<a>>", "<<b>>", "<<c>>"]
    scripted.requests = []
    run(path, only_nodes=["each"])
    assert len(scripted.prompts) == 6
    with pytest.raises(UsageError, match="Name the frame"):
        run(path, only_nodes=["two"])


def test_items_are_shown_in_the_log_and_later_by_attach(flow, cli, project):
    done = cli("run", two_steps(flow).save(project / "g.json"), "--dry-run", "--json")
    assert "[b] ✓ done" in done.err
    later = cli("attach", done.json["jobId"], "--json")
    assert later.json["items"] == done.json["items"] != {}
    assert later.json["nodes"] == done.json["nodes"]
