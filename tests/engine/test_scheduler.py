import pytest
import trio

from threadle import NodeState, StepError


def finished(heard):
    return [event.node for event in heard if isinstance(event, NodeState) and event.value]


def test_ready_nodes_start_from_the_top_then_from_the_left(run, flow, heard):
    for name, x, y in (("c", 0, 9), ("b", 5, 0), ("a", 1, 0)):
        flow.prompt(name, "x", position={"x": x, "y": y})
    run(flow, on_event=heard)
    assert finished(heard) == ["a", "b", "c"]


def test_a_slow_node_holds_back_only_what_follows_it(timed_run, flow, heard):
    flow.prompt("p", "x").add("slow", "delay", "p", ms=5000).add("a", "delay", "p", ms=100)
    timed_run(flow.add("b", "delay", "a", ms=100).output("out", "slow", "b"), on_event=heard)
    assert finished(heard) == ["p", "a", "b", "slow", "out"]


@pytest.mark.parametrize("ply", [1, 3])
def test_ply_is_one_limit_over_nodes_and_items(timed_run, flow, scripted, ply):
    at_work, counts = set(), []

    async def script(request, emit):
        at_work.add(request.step)
        counts.append(len(at_work))
        await trio.sleep(3)
        at_work.remove(request.step)
        return "answer"

    scripted.script = script
    flow.settings(ply=ply).prompt("p", "a\nb\nc")
    flow.add("i", "iterator", "p", splitMode="lines", mode="parallel")
    timed_run(flow.agent("one", "i").agent("two", "i"))
    assert (len(counts), max(counts)) == (6, ply)


def test_a_backoff_holds_no_slot(timed_run, flow, scripted):
    def script(request, emit):
        if len(scripted.requests) == 1:
            raise StepError("boom")
        return "answer"

    scripted.script = script
    timed_run(flow.settings(ply=1).prompt("p", "x").agent("a", "p", retry=1).agent("b", "p"))
    assert [request.step for request in scripted.requests] == ["a", "b", "a"]


def test_a_long_chain_does_not_recurse(run, flow):
    flow.prompt("0", "x")
    for number in range(3000):
        flow.convert(str(number + 1), "", str(number))
    assert run(flow.output("out", "3000"), ephemeral=True).outputs == {"out": "x"}


def test_any_text_can_be_an_id_or_a_value(run, flow):
    odd = "../\ud800 é\n\0"
    flow.prompt(f"p{odd}", odd).agent(f"a{odd}", f"p{odd}").add("", "approval", f"a{odd}")
    assert run(flow.output(odd, ""), approve_all=True).outputs == {odd: f"<{odd}>"}
