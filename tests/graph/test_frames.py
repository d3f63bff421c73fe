import pytest

from tests.graphs import Flow
from threadle import Refused


def at(y, frame="f"):
    return {"subOf": frame, "position": {"x": 0, "y": y}}


def joined(flow, *sources):
    return flow.add("k", "knot", *sources, strategy="concat", separator="|").output("out", "k")


@pytest.mark.parametrize("link", [{"graphId": "not-here"}, {}])
def test_a_wire_reaches_each_entry_and_leaves_each_exit(run, link):
    flow = Flow().prompt("p", "x").add("f", "group", "p", **link)
    flow.convert("low", "low({{input}})", **at(9)).convert("in", "in({{input}})", **at(0))
    flow.convert("high", "high({{input}})", "in", **at(1)).add("n", "note", **at(0))
    assert run(joined(flow, "f")).outputs == {"out": "high(in(x))|low(x)"}


def test_a_frames_wire_keeps_its_place_and_handle(run):
    flow = Flow().prompt("a", "a").prompt("z", "z").prompt("p", "no").add("f", "group")
    flow.add("j", "judge", "p", matchers=[], **at(0))
    assert run(joined(flow, "a", "f:unsure", "f:pass", "z")).outputs == {"out": "a|no|z"}


def test_frame_to_frame_pairs_them_and_repeats_the_last(run):
    flow = Flow().add("f", "group").add("g", "group", "f")
    flow.prompt("a", "a", **at(0)).prompt("b", "b", **at(1))
    for y in range(3):
        flow.convert(f"c{y}", f"{y}{{{{input}}}}", **at(y, "g"))
    assert run(joined(flow, "g")).outputs == {"out": "0a|1b|2b"}


def test_nested_frames(run):
    flow = Flow().prompt("p", "x").add("f", "group", "p").convert("a", "a{{input}}", **at(0))
    flow.add("g", "group", "a", **at(1)).convert("b", "b{{input}}", **at(0, "g"))
    assert run(joined(flow, "f")).outputs == {"out": "bax"}


def test_muting_a_frame_does_not_mute_its_members(run):
    flow = Flow().add("f", "group", muted=True).prompt("a", "a", **at(0)).output("out", "f")
    assert run(flow).outputs == {"out": "a"}


def test_a_linked_frame_needs_members_and_a_plain_one_does_not(run):
    assert run(Flow().add("f", "group")).status == "done"
    assert run(Flow().add("f", "group", graphId="x", muted=True)).status == "done"
    with pytest.raises(Refused, match='node "f" is a linked frame with no members'):
        run(Flow().add("f", "group", graphId="x"))


def test_a_reentry_counts_as_feeding_a_member(run):
    flow = Flow().prompt("p", "x").add("f", "group", "p").convert("c", "", **at(0))
    flow.add("u", "until", "c", **at(1)).wire("u:reenter", "c")
    with pytest.raises(Refused, match='node "f" is wired but has no entry member'):
        run(flow)


def test_a_frame_inside_itself(run):
    with pytest.raises(Refused, match="in a frame that contains itself"):
        run(Flow().add("f", "group", subOf="g").add("g", "group", subOf="f"))
