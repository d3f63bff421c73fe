import pytest
import trio

from threadle import Answer, JobChanged, NodeState, Refused


@pytest.fixture
def gated(flow):
    flow.prompt("a", "a").prompt("b", "b").add("g", "approval", "a", "b", label="Check", retry=2)
    return flow.output("out", "g")


def answering(answer, asked):
    async def gatekeeper(gate):
        asked.append(gate)
        return answer

    return gatekeeper


def test_with_nobody_to_answer_it_is_refused_before_any_work(run, gated, scripted):
    with pytest.raises(Refused, match=r'has 1 interactive gate\(s\).*node "g" \(Check\)'):
        run(gated.agent("first", "a"))
    assert scripted.requests == []


def test_approve_all(run, gated, heard):
    assert run(gated, approve_all=True, on_event=heard).outputs == {"out": "a\n\nb"}
    assert "✓ approval gate auto-approved (approveAll)" in heard.lines


@pytest.mark.parametrize(("flag", "outputs"), [("muted", {}), ("bypassed", {"out": "a"})])
def test_a_gate_that_is_off_needs_nobody(run, gated, flag, outputs):
    gated.node("g")[flag] = True
    assert run(gated).outputs == outputs


@pytest.mark.parametrize(("edit", "expected"), [(None, "a\n\nb"), ("mine", "mine")])
def test_it_waits_for_an_answer(run, gated, heard, edit, expected):
    asked = []
    result = run(gated, on_gate=answering(Answer(True, edit), asked), on_event=heard)
    assert result.outputs == {"out": expected}
    assert [gate[:3] for gate in asked] == [("g", "Check", "a\n\nb")]
    assert ("g", "waiting") in [event[:2] for event in heard if isinstance(event, NodeState)]
    statuses = [event.status for event in heard if isinstance(event, JobChanged)]
    assert statuses == ["running", "waiting", "running", "done"]


def test_a_rejection_fails_the_run_and_is_not_retried(run, gated):
    asked = []
    result = run(gated, on_gate=answering(Answer(False), asked))
    assert result.error == 'node "g" (Check): rejected at approval gate'
    assert (len(asked), result.outputs) == (1, {})


def test_a_gate_in_a_loop_asks_each_round(run, gated):
    asked = []
    gated.add("u", "until", "g", maxIterations=2).wire("u:reenter", "g")
    run(gated, on_gate=answering(Answer(True, "same"), asked))
    assert [gate.text for gate in asked] == ["a\n\nb", *["a\n\nb\n\nsame"] * 2]


def test_other_branches_go_on_while_it_waits(run, gated, scripted):
    async def after_the_agent(gate):
        with trio.fail_after(30):
            while not scripted.requests:
                await trio.sleep(0.01)
        return Answer(True)

    gated.settings(ply=1).add("d", "delay", "a", ms=30).agent("other", "d")
    assert run(gated, on_gate=after_the_agent).status == "done"
