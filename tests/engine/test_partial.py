import pytest

from threadle import Refused, UsageError


@pytest.fixture
def chain(flow):
    flow.document["params"] = [{"name": "task", "type": "text", "default": "default"}]
    flow.prompt("p", "{{param:task}}").agent("a", "p").add("gate", "approval", "a")
    flow.convert("t", "see {{input}}", "gate").agent("b", "t", "p", label="review")
    return flow.output("out", "b").agent("side", "p")


def test_from_runs_a_node_and_what_follows_on_earlier_results(chain, run, scripted):
    run(chain.save(), params={"task": "mine"}, approve_all=True)
    scripted.requests.clear()
    chain.node("t")["data"]["template"] = "check {{input}}"
    result = run(chain.save(), from_nodes=["review"])
    assert scripted.prompts == ["mine\n\n---\n\ncheck <mine>"]
    assert (result.nodes["a"].reused, result.nodes["side"].reason) == (True, "out of scope")
    assert result.outputs == {"out": "<mine\n\n---\n\ncheck <mine>>"}


def test_only_runs_one_node_and_later_runs_take_its_result(chain, run, scripted, threadle_app):
    first = run(chain.save(), approve_all=True)
    scripted.requests.clear()
    scripted.script = lambda request, emit: f"new {request.step}"
    assert run(chain.save(), only_nodes=["side"]).outputs == {}
    run(chain.save(), only_nodes=["b"])
    assert [request.step for request in scripted.requests] == ["side", "b"]
    saved = {node.id: node for node in threadle_app.graphs.load(first.graph_id).nodes}
    assert saved["out"].data["content"] == first.outputs["out"]
    assert run(chain.save(), only_nodes=["out"]).outputs == {"out": "new b"}


def test_a_failed_run_seeds_too(chain, run, scripted):
    assert run(chain.save(), approve_all=True, max_calls=2).status == "failed"
    assert run(chain.save(), from_nodes=["b"], approve_all=True).status == "done"
    assert [request.step for request in scripted.requests].count("a") == 1


def test_with_no_earlier_result_it_is_refused_and_a_dry_run_is_none(chain, run, scripted):
    run(chain.save(), dry_run=True, approve_all=True)
    with pytest.raises(Refused, match=r'node "a": it has no earlier result'):
        run(chain.save(), from_nodes=["b"], approve_all=True)
    assert scripted.requests == []


def test_results_from_another_project_are_not_taken(chain, run, tmp_path):
    run(chain.save(), approve_all=True, directory=tmp_path)
    with pytest.raises(Refused, match="no earlier result"):
        run(chain.save(), from_nodes=["b"], approve_all=True)


def test_after_a_loop_its_last_round_is_taken(flow, run, scripted):
    flow.prompt("p", "x").agent("a", "p").add("again", "until", "a", maxIterations=2)
    flow.wire("again:reenter", "a").agent("b", "again:exhausted").output("out", "b")
    whole = run(flow.save())
    scripted.requests.clear()
    assert run(flow.save(), from_nodes=["b"]).outputs == whole.outputs
    assert [request.step for request in scripted.requests] == ["b"]


def test_an_unknown_node_is_a_usage_error(chain, run):
    with pytest.raises(UsageError, match='did you mean "side"'):
        run(chain, only_nodes=["sied"], approve_all=True)


def test_a_tripped_guard_is_not_got_past_with_an_older_result(flow, run, scripted):
    flow.prompt("p", "x").agent("plan", "p")
    flow.add(
        "guard",
        "tripwire",
        "plan",
        mode="content",
        action="abort",
        pattern="DROP",
        tripOnMatch=True,
    )
    run(flow.agent("do", "guard", "plan").save())
    scripted.script = lambda request, emit: "DROP"
    run(flow.save())
    scripted.requests.clear()
    assert "circuit breaker" in run(flow.save(), from_nodes=["do"]).error
    assert scripted.requests == []


@pytest.mark.parametrize("other", [{"params": {"task": "other"}, "max_calls": 0}, {"model": "bad"}])
def test_an_older_job_does_not_stand_in_for_one_that_got_nowhere(chain, run, scripted, other):
    run(chain.save(), approve_all=True)
    scripted.script = lambda request, emit: ""
    assert run(chain.save(), approve_all=True, **other).status == "failed"
    with pytest.raises(Refused, match="no earlier result"):
        run(chain.save(), from_nodes=["b"], approve_all=True)
