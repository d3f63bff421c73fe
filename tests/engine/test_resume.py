import pytest
import trio

import threadle
from threadle import Answer, Refused, StepError
from threadle.graph.values import SEPARATOR


@pytest.fixture
def resume(threadle_app):
    def resume(result, **arguments):
        return threadle.resume(result.job_id, **{"app": threadle_app, "check": False, **arguments})

    return resume


@pytest.fixture
def broken(scripted):
    """Calls fail while their step, such as `c` or `a item 2`, is in this set."""
    steps = set()

    def script(request, emit):
        if request.step in steps:
            raise StepError("down")
        return f"{request.step.split()[0]}({request.prompt})"

    scripted.script = script
    return steps


def steps(scripted):
    return [request.step for request in scripted.requests]


def chain(flow):
    flow.prompt("p", "x").agent("a", "p").agent("b", "a").agent("c", "b")
    return flow.output("out", "c")


def test_resumed_twice_the_finished_nodes_ran_once(flow, run, resume, scripted, broken):
    broken.add("c")
    first = run(chain(flow))
    assert resume(first).status == "failed"
    broken.clear()
    last = resume(first)
    assert (last.job_id, last.outputs) == (first.job_id, {"out": "c(b(a(x)))"})
    assert steps(scripted) == ["a", "b", "c", "c", "c"]
    assert [last.nodes[node].reused for node in "abc"] == [True, True, False]
    assert (last.spend.calls, last.spend.usd) == (5, pytest.approx(0.05))


def test_resuming_a_done_job_calls_nothing(flow, run, resume, scripted):
    first = run(chain(flow))
    assert resume(first).outputs == first.outputs
    assert len(scripted.requests) == 3


@pytest.mark.parametrize(("mode", "at_first", "later"), [("parallel", 30, 2), ("serial", 7, 24)])
def test_finished_items_are_kept(flow, run, resume, scripted, broken, mode, at_first, later):
    flow.prompt("p", "\n".join(map(str, range(30))))
    flow.add("each", "iterator", "p", splitMode="lines", mode=mode)
    broken.update({"a item 7", "a item 19"})
    first = run(flow.agent("a", "each").output("out", "a"))
    assert (first.status, len(scripted.requests)) == ("failed", at_first)
    broken.clear()
    last = resume(first)
    assert len(scripted.requests) == at_first + later
    assert last.outputs["out"] == SEPARATOR.join(f"a({n})" for n in range(30))


def test_an_edited_node_and_what_it_changes_run_again(flow, run, resume, scripted, broken):
    flow.prompt("p", "x").agent("a", "p").convert("t", "old {{input}}", "a").agent("b", "t")
    flow.agent("side", "a").agent("c", "b").output("out", "c")
    broken.add("c")
    first = run(flow.save())
    broken.clear()
    scripted.requests.clear()
    flow.node("t")["data"]["template"] = "new {{input}}"
    flow.node("side").update(retry=2, position={"x": 5, "y": 5})
    flow.node("side")["data"]["label"] = "only its looks changed"
    flow.save()
    assert resume(first).outputs == {"out": "c(b(new a(x)))"}
    assert steps(scripted) == ["b", "c"]


def test_a_merge_runs_again_when_its_missing_branch_arrives(flow, run, resume, scripted, broken):
    flow.prompt("p", "x").agent("a", "p").agent("b", "p", continueOnError=True)
    flow.add("merge", "knot", "a", "b", strategy="concat", separator="+")
    flow.agent("sum", "merge").agent("c", "sum").output("out", "c")
    broken.update("bc")
    first = run(flow)
    broken.clear()
    assert resume(first).outputs == {"out": "c(sum(a(x)+b(x)))"}
    assert sorted(steps(scripted)) == ["a", "b", "b", "c", "c", "sum", "sum"]


def test_a_loop_goes_on_from_its_round(flow, run, resume, scripted, broken):
    flow.prompt("p", "x").agent("a", "p").add("again", "until", "a", maxIterations=3)
    flow.wire("again:reenter", "a").output("out", "again:exhausted")
    broken.add("a round 3")
    first = run(flow)
    broken.clear()
    assert resume(first).status == "done"
    assert steps(scripted) == [f"a round {n}" for n in (1, 2, 3, 3, 4)]


def test_a_gate_is_not_asked_again_and_keeps_its_edit(flow, run, resume, broken):
    async def edit(gate):
        return Answer(True, "edited")

    flow.prompt("p", "x").add("gate", "approval", "p").agent("c", "gate").output("out", "c")
    broken.add("c")
    first = run(flow, on_gate=edit)
    broken.clear()
    assert resume(first).outputs == {"out": "c(edited)"}


def test_an_approval_lapses_when_its_text_changes(flow, run, resume, broken):
    async def approve(gate):
        return Answer(True)

    flow.prompt("p", "x").add("gate", "approval", "p").agent("c", "gate").output("out", "c")
    broken.add("c")
    first = run(flow.save(), on_gate=approve)
    broken.clear()
    flow.node("p")["data"]["text"] = "something else"
    flow.save()
    assert "nobody is here to answer" in resume(first).error


def test_the_failure_count_carries_on_and_counts_a_node_once(flow, run, resume, broken):
    flow.prompt("p", "x").agent("a", "p", continueOnError=True).agent("c", "p", "a")
    flow.add("one", "tripwire", "c", mode="retries", action="skip", thresholdRetries=1)
    flow.add("two", "tripwire", "c", mode="retries", action="skip", thresholdRetries=2)
    broken.update("ac")
    first = run(flow)
    broken.remove("c")
    last = resume(first)
    assert [last.nodes[node].status for node in ("one", "two")] == ["error", "success"]


def test_a_tripwire_that_had_passed_does_not_trip_on_later_spend(flow, run, resume, broken):
    flow.prompt("p", "x").agent("a", "p")
    flow.add("cap", "tripwire", "a", mode="spend", action="abort", thresholdUsd=0.015)
    broken.add("c")
    first = run(flow.agent("b", "cap").agent("c", "b"))
    broken.clear()
    assert resume(first).status == "done"


def test_another_model_or_tool_repeats_no_finished_call(flow, run, resume, scripted, broken):
    broken.add("c")
    first = run(chain(flow), params={})
    broken.clear()
    resume(first, model="other", allowed_tools=["Bash(make:*)"])
    assert [(r.step, r.model, r.allowed_tools) for r in scripted.requests[3:]] == [
        ("c", "other", ("Bash(make:*)",))
    ]


def test_params_carry_on_even_if_the_edit_drops_one(flow, run, resume, broken):
    flow.prompt("p", "{{param:one}}").prompt("q", "{{param:two}}").agent("c", "p").output(
        "out", "c"
    )
    broken.add("c")
    first = run(flow.save(), params={"one": "1", "two": "2"})
    broken.clear()
    flow.node("q")["data"]["text"] = "plain"
    flow.save()
    assert resume(first).outputs == {"out": "c(1)"}


def test_a_deleted_file_resumes_from_its_snapshot(flow, run, resume, broken):
    broken.add("c")
    first = run(path := chain(flow).save(), ephemeral=True)
    path.unlink()
    broken.clear()
    assert resume(first).outputs == {"out": "c(b(a(x)))"}


def test_an_edit_that_grants_full_access_needs_confirming(flow, run, resume, broken):
    broken.add("c")
    first = run(chain(flow).save(), accept_imported=True)
    flow.node("c")["data"]["access"] = "full"
    flow.save()
    with pytest.raises(Refused, match="not yet confirmed"):
        resume(first)


def test_a_real_job_cannot_be_finished_by_a_dry_run(flow, run, resume, broken):
    broken.add("c")
    with pytest.raises(Refused, match="cannot be mixed"):
        resume(run(chain(flow)), dry_run=True)


async def test_two_resumes_cannot_both_run(flow, threadle_app, scripted, broken):
    broken.add("c")
    first = await threadle.run_async(chain(flow).document, app=threadle_app, check=False)

    async def try_the_second(request, emit):
        with pytest.raises(Refused, match="still running"):
            await threadle.resume_async(first.job_id, app=threadle_app)
        return "alone"

    scripted.script = try_the_second
    assert (await threadle.resume_async(first.job_id, app=threadle_app)).outputs == {"out": "alone"}


@pytest.mark.parametrize("worked", [True, False])
async def test_a_stopped_call_that_did_work_is_continued(flow, threadle_app, scripted, worked):
    jobs = []

    async def stop_midway(request, emit):
        jobs.append(request.job_id)
        if worked:
            emit(threadle.ToolCalled("Edit", "a.py"))
        scope.cancel()
        await trio.sleep_forever()

    scripted.script = stop_midway
    with trio.CancelScope() as scope:
        await threadle.run_async(
            flow.prompt("p", "task").agent("a", "p").document, app=threadle_app
        )
    scripted.script = lambda request, emit: "done"
    await threadle.resume_async(jobs[0], app=threadle_app)
    again = scripted.requests[1]
    assert again.session == ("session-1" if worked else None)
    assert again.prompt.endswith("task")
    assert ("interrupted" in again.prompt) is worked


def listed(flow, text):
    flow.prompt("p", text).add("each", "iterator", "p", splitMode="lines", mode="parallel")
    return flow.agent("a", "each").output("out", "a")


def test_a_longer_time_limit_repeats_no_finished_item(flow, run, resume, scripted, broken):
    broken.add("a item 2")
    first = run(listed(flow, "x\ny\nz").save())
    broken.clear()
    flow.node("a")["data"]["timeoutMs"] = 999_000
    flow.save()
    assert resume(first).status == "done"
    assert scripted.prompts[3:] == ["y"]


def test_items_are_known_by_their_text_and_equal_ones_are_told_apart(
    flow, run, resume, scripted, broken
):
    broken.add("a item 1")
    first = run(listed(flow, "bad\nx\ny\nx").save())
    broken.clear()
    flow.node("p")["data"]["text"] = "y\nx\nx\nnew\nx"
    flow.save()
    assert resume(first).outputs["out"].count("a(x)") == 3
    assert sorted(scripted.prompts[4:]) == ["new", "x"]


def test_a_failure_that_a_loop_has_handled_stays_handled(flow, run, resume, scripted, broken):
    flow.prompt("p", "x").agent("a", "p").add("again", "until", "a:err").wire("again:reenter", "a")
    broken.update({"a round 1", "c"})
    first = run(flow.agent("b", "a").agent("c", "b"))
    broken.remove("a round 1")
    resume(first)
    broken.clear()
    assert resume(first).status == "done"
    assert steps(scripted) == ["a round 1", "a round 2", "b", "c", "c", "c"]
