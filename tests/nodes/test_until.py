import pytest

from threadle import Refused
from threadle.graph.values import SEPARATOR
from threadle_web.routes.node_types import list_node_types

DONE = [{"port": "pass", "kind": "contains", "pattern": "done"}]


def loop(flow, source, name="", most=1):
    flow.convert(f"c{name}", "{{input}}.", source)
    flow.add(f"u{name}", "until", f"c{name}", maxIterations=most)
    return flow.wire(f"u{name}:reenter", f"c{name}")


def test_the_body_runs_once_more_than_the_limit(run, flow, heard):
    loop(flow.prompt("p", "n"), "p", most=3).output("out", "u:exhausted")
    assert run(flow, on_event=heard).outputs == {"out": "n\n\nn\n\nn\n\nn...."}
    assert [line for line in heard.lines if line.startswith("↻")] == [
        *(f"↻ until iteration {number}/3" for number in (1, 2, 3)),
        "↻ until exhausted after 3 iteration(s)",
    ]


def test_without_a_reentry_it_is_exhausted_at_once(run, flow):
    flow.prompt("p", "n").add("u", "until", "p").output("out", "u:exhausted")
    assert run(flow).outputs == {"out": "n"}


def test_an_agent_sees_the_looped_text_and_a_judge_leaves_early(run, flow, scripted):
    answers = iter(["draft", "done"])
    scripted.script = lambda request, emit: next(answers)
    flow.prompt("p", "task").agent("a", "p").add("j", "judge", "a", matchers=DONE)
    flow.add("u", "until", "j:unsure").wire("u:reenter", "a")
    result = run(flow.output("good", "j:pass").output("gave-up", "u:exhausted"))
    assert scripted.prompts == ["task", f"task{SEPARATOR}draft"]
    assert result.outputs == {"good": "done"}


def test_a_node_outside_runs_once_on_the_last_round(run, flow, scripted):
    run(loop(flow.prompt("p", "n"), "p").agent("a", "c"))
    assert scripted.prompts == ["n\n\nn.."]


def test_two_loops_side_by_side_keep_their_own_counts(run, flow):
    loop(loop(flow.prompt("p", "n"), "p", "1", most=1), "p", "2", most=2)
    result = run(flow.output("one", "u1:exhausted").output("two", "u2:exhausted"))
    assert result.outputs == {"one": "n\n\nn..", "two": "n\n\nn\n\nn..."}


def test_an_inner_counter_never_resets(run, flow):
    loop(flow.prompt("p", "n").convert("head", "[{{input}}]", "p"), "head")
    flow.add("outer", "until", "u:exhausted", maxIterations=1).wire("outer:reenter", "head")
    assert run(flow.output("out", "outer:exhausted")).outputs == {"out": "[n\n\n[n]\n\n[n]..]."}


def test_loops_that_partly_overlap_are_refused(run, flow):
    flow.prompt("p", "n").convert("c", "", "p")
    for name in ("u1", "u2"):
        flow.add(name, "until", "c").wire(f"{name}:reenter", "c")
    with pytest.raises(Refused, match='loops of node "u1" and node "u2" partly overlap'):
        run(flow)


def test_loops_that_wait_for_each_other_are_refused(run, flow):
    loop(loop(flow.prompt("p", "n"), "p", "1"), "p", "2")
    flow.convert("b1", "", "c1", "c2").wire("b1", "u1")
    flow.convert("b2", "", "c2", "c1").wire("b2", "u2")
    with pytest.raises(Refused, match=r'never finish.*node "u[12]".*node "u[12]"'):
        run(flow)


def test_a_reentry_must_lead_back(run, flow):
    flow.prompt("p", "n").add("u", "until", "p").convert("c", "", "p").wire("u:reenter", "c")
    with pytest.raises(Refused, match='node "u" re-enters node "c", which does not lead back'):
        run(flow)


@pytest.mark.parametrize("most", [0, 1001])
def test_its_limits(run, flow, most):
    with pytest.raises(Refused, match="maxIterations: must be from 1 to 1000"):
        run(loop(flow.prompt("p", "n"), "p", most=most))


@pytest.mark.parametrize(
    ("data", "way_out", "status"),
    [
        ({}, None, "failed"),
        ({}, "a", "failed"),
        ({}, "u:exhausted", "done"),
        ({}, "u", "done"),
        ({"onExhausted": "pass"}, None, "done"),
    ],
)
def test_running_out_of_rounds_fails_with_no_way_out(run, flow, scripted, data, way_out, status):
    flow.prompt("p", "task").agent("a", "p").add("j", "judge", "a", matchers=DONE)
    flow.add("u", "until", "j:unsure", maxIterations=1, **data).wire("u:reenter", "a")
    flow.output("good", "j:pass").output("last", way_out or "p")
    result = run(flow)
    assert (result.status, len(scripted.requests)) == (status, 2)
    assert status == "done" or "gave up after 2 round(s)" in result.error
    assert run(flow, dry_run=True).status == "done"


@pytest.mark.parametrize(("source", "status"), [("c", "done"), ("p", "failed")])
def test_a_loop_that_only_counts_needs_a_wire_from_its_body(run, flow, source, status):
    assert run(loop(flow.prompt("p", "n"), "p").output("out", source)).status == status


def test_a_loop_as_the_canvas_starts_it_fails_when_it_runs_out(run, flow, threadle_app):
    row = next(row for row in list_node_types(threadle_app) if row["id"] == "until")
    flow.prompt("p", "n").convert("c", "", "p").add("u", "until", "c", **row["start"])
    assert run(flow.wire("u:reenter", "c")).status == "failed"
    field = next(field for field in row["fields"] if field["key"] == "onExhausted")
    assert (field["options"], field.get("default")) == (["pass", "fail"], None)
