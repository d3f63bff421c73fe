import pytest

from threadle import Refused


@pytest.fixture
def refusal(run, scripted, threadle_home):
    def refusal(flow, **arguments):
        with pytest.raises(Refused) as refused:
            run(flow, **arguments)
        assert (scripted.requests, threadle_home.exists()) == ([], False)
        return refused.value.problems

    return refusal


def test_all_problems_are_reported_together(refusal, flow):
    flow.document["params"] = [{"name": "n", "type": "int", "default": "x"}]
    flow.prompt("p", "x").agent("fine", "p").agent("bare", "p", model="").output("loose")
    flow.add("odd", "promt", "p").add("slow", "delay", "p", ms="5").add("gate", "approval", "p")
    flow.convert("a", "", "p").convert("b", "", "a").wire("b", "a")
    problems = refusal(flow)
    expected = [
        'param "n" not an int: "x"',
        'node "bare": no model is set',
        'node "loose": its required input is not wired',
        'node "odd": unknown node type "promt" — did you mean "prompt"?',
        'node "slow": data.ms: must be a whole number, not "5"',
        "this workflow has 1 interactive gate(s)",
        'cycle detected — workflow can never finish: "a" → "b" → "a"',
    ]
    assert len(problems) == len(expected)
    assert [start for start in expected if not any(p.startswith(start) for p in problems)] == []


@pytest.mark.parametrize("flag", ["muted", "bypassed"])
def test_a_node_that_is_off_blocks_nothing(run, flow, flag):
    off = {flag: True}
    flow.prompt("p", "x").add("odd", "not-installed", "p", **off).output("after", "odd")
    flow.add("slow", "delay", ms="5", **off).agent("a", "p", provider="codex", model="", **off)
    result = run(flow.output("out", "odd:named", "p"))
    assert result.outputs == {"out": "x"} | ({"after": "x"} if flag == "bypassed" else {})


def test_a_wire_from_a_node_to_itself_is_a_cycle(refusal, flow):
    (problem,) = refusal(flow.convert("c", "", "c"))
    assert '"c" → "c"' in problem


def test_a_wire_from_a_port_that_does_not_exist(refusal, flow):
    flow.prompt("p", "x").add("j", "judge", "p", matchers=[]).output("out", "j:passed")
    (problem,) = refusal(flow)
    assert problem.startswith(
        'node "j": a wire leaves by the port "passed", but its ports are pass'
    )


def test_nodes_with_one_problem_share_one_message(refusal, flow):
    for number in range(20):
        flow.output(f"o{number}")
    (problem,) = refusal(flow)
    assert 'node "o7" and 12 more: its required input' in problem


def test_a_missing_directory(refusal, flow, tmp_path):
    (problem,) = refusal(flow.prompt("p", "x"), directory=tmp_path / "gone")
    assert f"{tmp_path / 'gone'} does not exist" in problem
