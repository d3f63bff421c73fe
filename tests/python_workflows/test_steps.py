"""What each call of a flow gives. The functions run in this process."""

import dataclasses
import enum
import json
import sys
import threading
from pathlib import Path

import attrs
import pydantic
import pytest

import threadle
from threadle import Answer, Refused, StepAdded, StepError
from threadle.sdk.flows.flow import AgentKeys, ProgramKeys
from threadle.sdk.short_forms import short_forms


def output(result):
    assert result.status == "done", result.error
    return result.outputs.get("result")


def test_arguments_are_params_and_the_return_value_is_the_output(run, scripted):
    @threadle.workflow
    def main(flow, topic, count: int = 2, loud=False, tags: list[str] | None = None, at=Path("x")):
        return [flow.agent(topic).text, count, loud, tags, at]

    assert json.loads(output(run(main, params={"topic": "a"}))) == ["<a>", 2, False, None, "x"]
    given = {"topic": "7", "count": "3", "loud": "true", "tags": ["t"], "at": "y"}
    assert json.loads(output(run(main, params=given))) == ["<7>", 3, True, ["t"], "y"]
    for params, why in [({}, '"topic" needs a value'), ({"topic": "a", "count": "x"}, "count")]:
        with pytest.raises(Refused, match=why):
            run(main, params=params)
    assert 'param "tags" cannot be' in run(main, params={"topic": "a", "tags": "[1]"}).error
    assert scripted.prompts == ["a", "7"]


@pytest.mark.slow
@pytest.mark.parametrize("text", ["{{input}}", "{{param:x}} {{ y }} ${HOME} {% if", "-n", "é\n'\""])
def test_text_stays_text(run, text):
    @threadle.workflow
    def main(flow):
        echo = "import os, sys; print(sys.argv[1] + os.environ['V'] + sys.stdin.read(), end='')"
        ran = flow.run([sys.executable, "-c", echo, text], env={"V": text}, stdin=text)
        return [flow.agent(text).text, ran.text]

    assert json.loads(output(run(main))) == [f"<{text}>", text * 3]


@pytest.mark.slow
def test_programs(run):
    @threadle.workflow
    def main(flow):
        assert flow.run("printf 'a\\n\\nb c\\n'").lines == ["a", "b c"]
        assert flow.shell("echo $N | tr 1 2", env={"N": "1"}, returns=int).value == 2
        failed = flow.shell("echo no; exit 3", check=False)
        assert (failed.ok, failed.text, failed.exit_code, bool(failed)) == (False, "no", 3, False)
        assert flow.shell("test -e once || ! touch once", retry=1, check=False).ok
        with pytest.raises(StepError, match="exit code 1"):
            flow.run("false")
        with pytest.raises(StepError, match="time limit"):
            flow.run("sleep 60", timeout="50ms")
        return flow.node("prompt-convert", "a", template="{{input}}!")

    assert output(run(main)) == "a!"


@pytest.mark.parametrize(
    ("call", "why"),
    [
        (lambda flow: flow.agent("x", modle="y"), 'did you mean "model"'),
        (lambda flow: flow.agent("x", access="all", check=False), "access"),
        (lambda flow: flow.agent("x", provider="nobody"), "unknown provider"),
        (lambda flow: flow.agent("x", timeout="soon"), "such as 90s"),
        (lambda flow: flow.agent("x", tools="Bash"), ": tools: must be a list"),
        (lambda flow: flow.step("s", bytes), "need decoding"),
        (lambda flow: flow.agent(" "), "needs a prompt"),
        (lambda flow: flow.run("ls | wc"), "flow.shell"),
        (lambda flow: flow.run("no-such-program", check=False), "there is no program"),
        (lambda flow: flow.node("prompt", txt="a"), 'did you mean "text"'),
        (lambda flow: flow.node("no-such-node"), "no-such-node"),
        (lambda flow: flow.map(str, "abc"), "list of items"),
        (lambda flow: flow.map(str, [object()]), "item 1 of the map cannot be stored"),
        (lambda flow: flow.map(str, [1], parallel=0), "parallel must be"),
        (lambda flow: flow.step("s", object), 'the result of step "s" cannot be stored'),
        (lambda flow: flow.step("s", flow.agent, "x"), 'inside flow.step("s")'),
        (lambda flow: flow.changes(), "only a worktree"),
        (lambda flow: flow.apply(["text"]), "tree.changes()"),
        (lambda flow: flow.worktree().__enter__(), "git"),
        (lambda flow: flow.workflow("nowhere.yaml"), "nothing to run"),
    ],
)
def test_a_slip_says_what_is_wrong_and_where(run, scripted, call, why):
    result = run(threadle.workflow(lambda flow: call(flow)))
    assert (result.status, scripted.prompts) == ("failed", [])
    assert why in result.error
    assert f'File "{__file__}"' in result.error
    assert str(Path(threadle.__file__).parent) + "/" not in result.error


class Level(enum.Enum):
    LOW = "low"
    HIGH = "high"


@dataclasses.dataclass
class Place:
    file: Path
    line: int


@dataclasses.dataclass
class Finding:
    title: str
    level: Level
    places: list[Place]


@attrs.frozen
class Count:
    n: int


class Model(pydantic.BaseModel):
    n: int


FINDING = {"title": "t", "level": "low", "places": [{"file": "a", "line": 1}]}
SHAPES = [
    (Finding, FINDING, Finding("t", Level.LOW, [Place(Path("a"), 1)])),
    (Count, {"n": 1}, Count(1)),
    (Model, {"n": 1}, Model(n=1)),
    (list[Model], [{"n": 1}], [Model(n=1)]),
    (list[str], ["a"], ["a"]),
    (bool, True, True),
    ({"type": "array", "items": {"type": "integer"}}, [1], [1]),
    ({"type": "text"}, {"type": "a"}, {"type": "a"}),
]


@pytest.mark.parametrize(("returns", "answer", "value"), SHAPES)
def test_returns_gives_an_object_also_in_a_dry_run(run_workflow, returns, answer, value):
    got = []

    @threadle.workflow
    def main(flow):
        got.append(flow.agent("x", returns=returns).value)
        if flow.is_dry_run:
            got.append(flow.run("true", returns=returns).value)

    run_workflow(main, answers=['{"n": "wrong"}', answer])
    run_workflow(main, dry_run=True)
    assert got[0] == value
    assert [type(each) for each in got] == [type(value)] * 3


def test_a_session_is_continued(run, scripted):
    @threadle.workflow
    def main(flow):
        first = flow.agent("one")
        flow.agent("other")
        flow.agent("two", session=first)

    output(run(main))
    assert [request.session for request in scripted.requests] == [None, None, "session-1"]


def test_gates(run_workflow):
    @threadle.workflow
    def main(flow):
        assert flow.approve("First?") == (True, "", None)
        back = flow.approve("Second?")
        assert (bool(back), back.comment) == (False, "shorter")
        with pytest.raises(StepError, match="rejected"):
            flow.approve("Third?")
        return flow.ask("Size?", choices=["small", "large"])

    gates = {"First": True, "Second": "shorter", "Third": False, "Size": "large"}
    assert output(run_workflow(main, gates=gates)) == "large"


def test_a_gate_that_nobody_can_answer_is_no_refusal_to_catch(run, resume, scripted):
    @threadle.workflow
    def main(flow):
        try:
            flow.approve("Go?")
        except Exception:
            return flow.agent("refused")
        return flow.agent("approved")

    async def approve(gate):
        return Answer(True)

    assert "nobody is here" in (waiting := run(main)).error
    assert output(resume(waiting, on_gate=approve)) == "<approved>"
    assert scripted.prompts == ["approved"]


def test_map_keeps_the_order_and_its_limit(run):
    together, most, at_work = threading.Barrier(3, timeout=60), [0], set()

    @threadle.workflow
    def main(flow):
        def one(n):
            at_work.add(n)
            together.wait()
            most[0] = max(most[0], len(at_work))
            together.wait()
            at_work.remove(n)
            return flow.map(lambda word: flow.agent(f"{word}{n}").text, ["a", "b"])

        return flow.map(one, iter(range(6)), parallel=3)

    assert json.loads(output(run(main))) == [[f"<a{n}>", f"<b{n}>"] for n in range(6)]
    assert most == [3]


def test_a_failed_item_stops_no_other(run, scripted):
    @threadle.workflow
    def main(flow):
        flow.map(lambda n: flow.agent(str(6 // (n % 3))), range(5), parallel=1)

    result = run(main)
    assert scripted.prompts == ["6", "3", "6"]
    assert "ZeroDivisionError" in result.error
    assert "2 of 5 items failed" in result.error
    (items,) = result.items.values()
    assert [item.status for item in items] == ["error", "success", "success", "error", "success"]


def test_each_step_is_announced_with_its_item_and_line(run, heard):
    @threadle.workflow
    def main(flow):
        flow.map(lambda name: flow.agent(f"Read {name}"), ["a", "b"], parallel=1)

    run(main, on_event=heard)
    whole, *steps = [event for event in heard if isinstance(event, StepAdded)]
    source = f"{__file__}:{main.function.__code__.co_firstlineno + 2}"
    assert (whole.type, whole.parent) == ("map", "result")
    assert [(s.title, s.parent, s.item, s.source, s.text) for s in steps] == [
        ("agent [a]", whole.node, 0, source, "Read a"),
        ("agent [b]", whole.node, 1, source, "Read b"),
    ]
    spent = [event.node for event in heard if isinstance(event, threadle.SpendChanged)]
    assert set(spent) == {step.node for step in steps}


@pytest.mark.parametrize("limit", [{"max_spend": 0.025}, {"max_calls": 3}, {}])
def test_no_except_swallows_a_limit(run, resume, scripted, limit):
    ended = threading.Event()

    @threadle.workflow(budget=None if limit else 0.025)
    def main(flow):
        try:
            for _ in range(5):
                try:  # noqa: SIM105
                    flow.agent("again")
                except Exception:
                    pass
        finally:
            ended.set()

    result = run(main, **limit)
    assert (result.status, len(scripted.prompts)) == ("failed", 3)
    assert ended.wait(60)
    assert resume(result, max_spend=1, max_calls=9).status == "done"
    assert len(scripted.prompts) == 5


def test_a_time_limit_ends_a_loop_in_this_process(run):
    began, ended = threading.Event(), threading.Event()

    @threadle.workflow
    def main(flow):
        try:
            began.set()
            while True:
                ended.wait(0.01)
        finally:
            ended.set()

    assert "time limit" in run(main, timeout_s=0.3).error
    assert not began.is_set() or ended.wait(60)


def test_async_functions_and_other_threads_get_a_clear_message(run):
    async def later(flow):
        pass

    with pytest.raises(threadle.UsageError, match="Drop the `async`"):
        threadle.workflow(later)
    assert "`async def`" in run(threadle.workflow(lambda flow: flow.map(later, [1]))).error
    with pytest.raises(Refused, match=r"@threadle\.workflow"):
        run(lambda flow: None)

    @threadle.workflow
    def main(flow):
        from concurrent.futures import ThreadPoolExecutor

        with ThreadPoolExecutor() as pool:
            pool.submit(flow.agent, "x").result()

    assert "Use `flow.map" in run(main).error


def test_a_prompt_with_no_scripted_answer_fails_the_test(run_workflow):
    @threadle.workflow
    def main(flow):
        flow.agent("known", provider="codex")
        flow.agent("other", check=False)

    with pytest.raises(threadle.RunFailed, match="no answer to this prompt: other"):
        run_workflow(main, answers={"known": "yes"})


@pytest.mark.parametrize(("form", "typed"), [("agent", AgentKeys), ("run", ProgramKeys)])
def test_every_key_of_yaml_has_a_type(threadle_app, form, typed):
    keys = set(short_forms(threadle_app.registry)[form].keys)
    assert keys - set(typed.__annotations__) == {form, "returns"}


def test_a_dry_run_calls_no_function_and_gives_a_map_an_item(run, heard):
    called = []

    def issues(name) -> "list[int]":
        called.append(name)

    @threadle.workflow
    def main(flow):
        numbers = flow.map(lambda line: flow.step("issues", issues, line), flow.run("ls").lines)
        return numbers, flow.step("post", called.append, "x")

    assert json.loads(output(run(main, dry_run=True, on_event=heard))) == [[[1]], "[dry run]"]
    assert called == []
    assert any("annotate" in line for line in heard.lines)


def test_the_log_has_each_steps_line_and_prompt(run, heard):
    @threadle.workflow
    def main(flow):
        flow.map(lambda n: (flow.agent(f"see {n}"), flow.run("true"), flow.ask("Well?")), ["a"])

    at = f"at {__file__}:{main.function.__code__.co_firstlineno + 2}"
    assert run(main, on_event=heard).error.startswith(f"ask [a] {at}: ")
    assert {f"+ agent [a] {at}: see a", f"+ true [a] {at}"} <= set(heard.lines)
