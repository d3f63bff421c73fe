"""A resume pays only for requests that are new."""

import itertools
import json
import random
import threading

import pytest

import threadle
from threadle import Answer, StepError


class Crash(Exception):
    pass


def numbered(scripted):
    """Each call gets another answer."""
    count = itertools.count(1)
    scripted.script = lambda request, emit: f"{request.prompt} {next(count)}"


def test_identical_calls_are_samples(run, resume, scripted):
    numbered(scripted)
    wanted, seen = [3], []

    @threadle.workflow
    def main(flow):
        seen.append([flow.agent("x").text for _ in range(wanted[0])])
        raise Crash

    failed = run(main)
    wanted[0] = 4
    resume(failed)
    assert seen == [["x 1", "x 2", "x 3"], ["x 1", "x 2", "x 3", "x 4"]]


@pytest.mark.parametrize("seed", range(5))
def test_an_item_keeps_its_results_wherever_it_stands(run, resume, scripted, seed):
    numbered(scripted)
    items, seen = [{"a": 1, "b": 2}, "twice", "twice", 1, "1", [1]], []

    @threadle.workflow
    def main(flow):
        answers = flow.map(lambda item: flow.agent("same").text, items)
        keys = (json.dumps(item, sort_keys=True) for item in items)
        seen.append(set(zip(keys, answers, strict=True)))
        raise Crash

    failed = run(main)
    items[0] = {"b": 2, "a": 1}
    items.append("new")
    random.Random(seed).shuffle(items)
    resume(failed)
    assert (len(seen[0]), seen[1] - seen[0], seen[0] - seen[1]) == (6, {('"new"', "same 7")}, set())


def test_two_gates_change_places(run, resume):
    questions, asked, seen = ["Name?", "Colour?"], [], []

    async def answer(gate):
        asked.append(question := gate.question or gate.text)
        return Answer(gate.asks, f"about {question}")

    @threadle.workflow
    def main(flow):
        seen.append({q: (flow.ask(q), flow.approve(f"Keep {q}").comment) for q in questions})
        raise Crash

    failed = run(main, on_gate=answer)
    questions.reverse()
    resume(failed, on_gate=answer)
    assert seen == [{q: (f"about {q}", f"about Keep {q}") for q in questions}] * 2
    assert len(asked) == 4


def test_a_function_runs_once_for_its_name_and_arguments(run, resume):
    calls, seen = [], []

    def pair(*args, **more):
        calls.append(args)
        return (len(calls), {1: None})

    @threadle.workflow
    def main(flow):
        seen.append([flow.step("p", pair, 1), flow.step("p", pair, 2, k=len(seen))])
        raise Crash

    resume(run(main))
    first = [1, {"1": None}]
    assert seen == [[first, [2, {"1": None}]], [first, [3, {"1": None}]]]


def fails_once(scripted):
    def script(request, emit):
        if scripted.prompts == ["flaky"]:
            raise StepError("no luck")
        return request.prompt

    scripted.script = script


@pytest.mark.parametrize("check", [True, False])
@pytest.mark.parametrize(("goes_on", "prompts"), [(True, ["later"]), (False, ["flaky"])])
def test_a_caught_failure_stands_if_a_later_step_had_started(
    run, resume, scripted, check, goes_on, prompts
):
    fails_once(scripted)
    passed = []

    @threadle.workflow
    def main(flow):
        try:
            passed.append(flow.agent("flaky", check=check).ok)
        except StepError:
            passed.append(False)
        if goes_on:
            flow.map(flow.agent, ["later"])
        raise Crash

    resume(resume(run(main)))
    assert passed == [False, not goes_on, not goes_on]
    assert scripted.prompts == ["flaky", *prompts]


def test_what_follows_a_map_is_not_paid_again_for_an_items_last_failure(run, resume, scripted):
    fails_once(scripted)

    @threadle.workflow
    def main(flow):
        (report,) = flow.map(lambda prompt: flow.agent(prompt, check=False).text, ["flaky"])
        flow.agent(f"explain {report}")
        raise Crash

    resume(run(main))
    assert scripted.prompts == ["flaky", "explain no luck"]


def test_equal_function_calls_are_told_apart_by_item_and_count(run, resume):
    count, seen, items = itertools.count(), [], ["a", "b", "a"]

    @threadle.workflow
    def main(flow):
        def one(item):
            return item, flow.step("n", count.__next__), flow.step("n", count.__next__)

        seen.append(sorted(flow.map(one, items)) + sorted(flow.map(one, items)))
        raise Crash

    failed = run(main)
    items.sort()
    resume(failed)
    assert (seen[0], next(count)) == (seen[1], 12)


def test_the_failure_that_ended_the_job_is_tried_again_despite_a_finally(run, resume, scripted):
    fails_once(scripted)

    @threadle.workflow
    def main(flow):
        try:
            return flow.agent("flaky")
        finally:
            flow.agent("tidy")

    assert resume(run(main)).outputs == {"result": "flaky"}
    assert scripted.prompts == ["flaky", "tidy", "flaky"]


def test_a_functions_caught_exception_is_raised_again_as_it_was(run, resume):
    calls, caught = [], []

    def look_up():
        calls.append(1)
        raise KeyError("k")

    @threadle.workflow
    def main(flow):
        try:
            flow.step("look", look_up)
        except KeyError as error:
            caught.append(error.args)
        flow.step("later", int)
        raise Crash

    resume(run(main))
    assert (calls, caught) == ([1], [("k",), ("k",)])


@pytest.mark.slow
def test_only_the_last_failed_test_runs_again(run, resume, scripted, project):
    @threadle.workflow
    def main(flow):
        for _ in range(2):
            flow.agent("fix")
            if flow.shell("echo >> ../runs; test -e ../mended", check=False):
                return "green"
        raise StepError("still red")

    assert (failed := run(main)).error.startswith('node "result": still red\nTraceback')
    (project.parent / "mended").touch()
    assert resume(failed).outputs == {"result": "green"}
    assert (len(scripted.prompts), (project.parent / "runs").read_text()) == (2, "\n" * 3)


def test_calls_under_way_are_kept_when_an_item_fails(run, resume, scripted):
    asked, tries = threading.Event(), []
    scripted.script = lambda request, emit: asked.set() or "paid"

    def one(flow, n):
        if n and not tries:
            tries.append(asked.wait(60))
            raise Crash
        return flow.agent(str(n)).text

    @threadle.workflow
    def main(flow):
        return flow.map(lambda n: one(flow, n), [0, 1])

    assert resume(run(main)).status == "done"
    assert scripted.prompts == ["0", "1"]
