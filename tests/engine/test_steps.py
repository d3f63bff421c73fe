import json
from pathlib import Path

import pytest
import trio

import threadle
from tests.engine.workflows import agent, block, step, work, workflow
from threadle import Answer, Refused

TRIAGE = {
    "type": "object",
    "properties": {
        "bug": {"type": "boolean"},
        "tags": {"type": "array"},
        "title": {"type": "string"},
    },
}
FOUND = '{"bug": true, "tags": ["a", "b"], "title": "Crash"}'


def statuses(result):
    return {name: state.code or state.status for name, state in result.nodes.items()}


def saved(document, name="flow.json"):
    Path(name).write_text(json.dumps(document))
    return Path(name).absolute()


@pytest.fixture
def resume(steps_app):
    return lambda result: threadle.resume(result.job_id, app=steps_app, check=False)


@pytest.fixture
def problems(run_steps):
    def problems(document):
        with pytest.raises(Refused) as refusal:
            run_steps(document)
        return refusal.value.problems

    return problems


def test_steps_run_in_order_and_get_only_what_they_name(run_steps, scripted):
    result = run_steps(workflow(agent("a", "one"), agent("b", "two"), agent("c", "3 {{ a }}")))
    assert scripted.prompts == ["one", "two", "3 <one>"]
    assert result.outputs == {"output": "<3 <one>>"}


def test_fields_and_params_have_their_types(run_steps):
    params = [{"name": "n", "type": "int"}, {"name": "dry", "type": "bool", "default": "0"}]
    output = {"sum": "{{ params.n + 1 }} {{ params.dry }}", "tags": "{{ t.tags }} {{ t.tags[1] }}"}
    document = workflow(work("t", FOUND, returns=TRIAGE), params=params, output=output)
    assert run_steps(document, params={"n": 4}).outputs == {"sum": "5 false", "tags": '["a","b"] b'}


def test_text_that_is_filled_in_is_not_expanded_again(run_steps):
    plain = '${HOME} ${#list[@]} ${{ github.sha }} {% x %} {# y #} {{ "{{" }}'
    document = workflow(
        work("a", "{{ params.x }}"),
        step("b", "prompt-convert", template="{{ a }} {{param:x}} {{input}}", input=plain),
        params=[{"name": "x", "default": "{{ a }}{{param:x}}{{input}}"}],
    )
    value = "{{ a }}{{param:x}}{{input}}"
    expected = f"{value} {value} {plain.removesuffix(plain[-10:])}{{{{"
    assert run_steps(document).outputs == {"output": expected}


def test_a_node_that_is_no_step_keeps_its_braces_and_can_be_named(run_steps):
    old = [{"id": "old", "type": "prompt", "data": {"text": "{{ x | y }}"}}]
    assert run_steps(workflow(work("a", "{{ old }}!"), old)).outputs == {"output": "{{ x | y }}!"}


def test_a_false_condition_skips_a_step_or_a_block_but_not_what_is_below(run_steps):
    result = run_steps(
        workflow(
            work("t", FOUND, returns=TRIAGE),
            work("docs", FOUND, returns=TRIAGE, if_="not t.bug"),
            block("more", work("inner"), if_="{{ docs is not skipped }}"),
            work("end", '{{ docs.tags[0] | default("none") }} {{ inner is skipped }}'),
        )
    )
    assert result.outputs == {"output": "none true"}
    assert [statuses(result)[name] for name in ("docs", "more", "inner")] == ["skipped"] * 3


@pytest.mark.parametrize("use", ["{{ a }}", "{{ a | length }}", "{{ 'x' ~ a }}", "{{ [a] }}"])
def test_a_skipped_value_without_a_guard_fails_before_any_cost(run_steps, scripted, use):
    result = run_steps(workflow(work("a", if_="false"), agent("b", use)))
    assert result.status == "failed"
    assert "a was skipped" in result.error
    assert not scripted.requests


@pytest.mark.parametrize(
    ("keys", "why"),
    [
        ({"if_": "a | upper"}, '"if" must give a bool'),
        ({"if_": "a == 1"}, 'compares text ("1") with a number'),
        ({"for_": "a | trim"}, '"for" must give a list'),
        ({"repeat": 2, "until": "round + 1"}, '"until" must give a bool'),
        ({"repeat": "{{ a | int - 1 }}"}, "from 1 to 1,000"),
    ],
)
def test_a_value_of_the_wrong_type_fails_the_step(run_steps, keys, why):
    result = run_steps(workflow(work("a", "1"), block("b", work("c"), **keys)))
    assert why in result.error
    assert statuses(result)["b"] == "error"


def test_nothing_below_a_failure_runs_unless_it_is_optional(run_steps, worker):
    assert run_steps(workflow(work("a", passes="false"), work("b"))).status == "failed"
    assert worker.texts == ["a"]
    for passes in ("false", "error"):
        lint = work("a", passes=passes, optional=True)
        result = run_steps(workflow(lint, work("b", "{{ a }}, {{ a is failed }}")))
        assert (result.status, result.outputs) == ("done", {"output": "a failed, true"})


def test_an_optional_check_is_retried_before_its_failure_counts(run_steps, worker, monkeypatch):
    monkeypatch.setattr("threadle.engine.durable.BACKOFF_S", 0)
    assert run_steps(workflow(work("a", passes="false", optional=True, retry=2))).status == "done"
    assert worker.texts == ["a"] * 3


def test_after_runs_steps_side_by_side_and_the_next_step_joins_them(run_steps, worker):
    both = {"b": trio.Event(), "c": trio.Event()}

    async def meet(step):
        if step.node.id in both:
            both[step.node.id].set()
            for event in both.values():
                await event.wait()

    worker.before = meet
    run_steps(workflow(work("a"), work("b"), work("c", "{{ a }}c", after=[]), work("d")))
    assert (worker.texts[0], {*worker.texts[1:3]}, worker.texts[3]) == ("a", {"b", "ac"}, "d")


def test_a_round_ends_at_a_failed_check_whose_text_is_the_feedback(run_steps, worker):
    fix = work("fix", "fix {{ round }} [{{ feedback }}] {{ previous.fix | default('-') | length }}")
    rounds = block("rounds", fix, work("test", passes="{{ round == 2 }}"), work("last"), repeat=5)
    result = run_steps(workflow(rounds, work("end", "{{ fix }} / {{ rounds }}")))
    assert worker.texts[:-1] == ["fix 1 [] 1", "test", "fix 2 [test failed] 10", "test", "last"]
    assert result.outputs == {"output": "fix 2 [test failed] 10 / last"}


def test_an_error_ends_the_run_and_not_just_the_round(run_steps, worker):
    assert run_steps(workflow(block("r", work("a", passes="error"), repeat=3))).status == "failed"
    assert worker.texts == ["a"]


def test_an_exhausted_loop_fails_and_a_resume_grants_as_many_rounds(run_steps, resume, worker):
    result = run_steps(workflow(block("r", work("a", "{{ round }}"), repeat=2, until="round == 3")))
    assert "gave up after 2 round(s)" in result.error
    assert resume(result).outputs == {"output": "3"}
    assert worker.texts == ["1", "2", "3"]


def test_an_exhausted_inner_loop_ends_the_outer_round_and_counts_anew(run_steps, worker):
    inner = block("inner", work("a", "{{ n }}.{{ round }}", passes="{{ n == '2' }}"), repeat=2)
    outer = block("outer", work("n", "{{ round }}"), work("why", "{{ feedback }}"), inner, repeat=2)
    assert run_steps(workflow(outer)).status == "done"
    why = "inner gave up after 2 round(s). The last: 1.2 failed"
    assert worker.texts == ["1", "", "1.1", "1.2", "2", why, "2.1"]


def test_a_comment_at_a_gate_is_feedback_in_a_loop_and_a_refusal_outside(run_steps, scripted):
    shown = []

    async def gate(gate):
        shown.append(gate.text)
        return Answer(len(shown) == 2, "shorter" if len(shown) != 2 else None)

    steps = agent("a", "write {{ feedback }}"), work("test"), step("ok", "approval")
    assert run_steps(workflow(block("r", *steps, repeat=3)), on_gate=gate).status == "done"
    assert shown == ["<write >", "<write shorter>"]
    outside = workflow(agent("a", "write"), step("ok", "approval"), work("deploy"))
    assert statuses(run_steps(outside, on_gate=gate))["deploy"] == "not reached"


def test_serial_items_go_on_from_each_others_files(run_steps, worker):
    each = block("each", work("edit", "{{ f }}", tree=True), for_="files | lines", as_="f")
    result = run_steps(workflow(work("files", "a\n\nb\r\n"), each, work("end", "{{ each }}")))
    assert result.outputs == {"output": '["a","b"]'}
    assert worker.trees["edit in each item 2"] == ["a"]
    assert worker.trees["end"] == ["a", "b"]
    assert [item.status for item in result.items["each"]] == ["success"] * 2


def test_a_failed_parallel_item_stops_no_other_and_fails_the_run_at_its_end(run_steps, worker):
    def document(items, **keys):
        edit = work("edit", "{{ item }}", tree=True, passes="{{ item != 'b' }}")
        return workflow(
            block("each", edit, for_=items, parallel=2, **keys), work("end", "{{ each }}")
        )

    result = run_steps(document("['a', 'b', 'c']"))
    assert "1 of 3 items failed (b)" in result.error
    assert worker.texts[-1] == '["a","c"]'
    assert worker.trees["end"] == {"several": [["a"], ["c"]]}
    assert run_steps(document("['a', 'b']", optional=True)).status == "done"
    assert statuses(run_steps(document("['b']")))["end"] == "not reached"


def test_a_gate_picks_among_parallel_items(run_steps, worker):
    async def second(gate):
        assert [each["label"] for each in gate.candidates] == ["edit [a]", "edit [b]"]
        return Answer(True, pick=1)

    each = block("each", work("edit", "{{ item }}", tree=True), for_="['a', 'b']", parallel=2)
    run_steps(workflow(each, step("ok", "approval"), work("end")), on_gate=second)
    assert worker.trees["end"] == ["b"]


def test_skipped_and_failed_steps_pass_on_the_files_that_they_got(run_steps, worker):
    broken = work("c", passes="error", optional=True, tree=True)
    edits = work("d", passes="false", optional=True, tree=True)
    run_steps(workflow(work("a", tree=True), work("b", if_="false"), broken, edits, work("end")))
    assert worker.trees["end"] == ["a", "d"]


def test_a_block_is_retried_as_a_whole_and_stopped_at_its_time_limit(run_steps, worker):
    result = run_steps(workflow(block("b", work("a"), work("c", passes="error"), retry=1)))
    assert result.status == "failed"
    assert worker.texts == ["a", "c"] * 2
    worker.before = lambda step: trio.sleep_forever()
    for slow in (block("b", work("a"), timeoutMs=5), work("a", timeoutMs=5)):
        result = run_steps(workflow(slow))
        assert "time limit" in result.error
        assert "running" not in statuses(result).values()


def test_a_sub_workflow_has_its_own_params_names_and_output(run_steps):
    params = [{"name": "n", "type": "int", "required": True}, {"name": "x", "default": "own"}]
    output = {"twice": "{{ params.n * 2 }}", "text": "{{ a }}"}
    saved(workflow(work("a", "{{ params.x }}"), params=params, output=output), "inner.json")
    call = step("call", "group", graphFile="inner.json", with_={"n": "{{ item }}"})
    each = block(
        "each", call, work("b", "{{ call.twice + 1 }} {{ call.text }} {{ a }}"), for_="[1, 2]"
    )
    outer = workflow(work("a", "{{ params.x }}"), each, params=[{"name": "x", "default": "outer"}])
    assert run_steps(saved(outer)).outputs == {"output": '["3 own outer","5 own outer"]'}


def test_a_graph_of_wired_nodes_can_be_a_sub_workflow(run_steps, flow, scripted):
    flow.prompt("p", "Hi {{param:who}}").agent("a", "p").output("out", "a").save("old.json")
    call = step("call", "group", graphFile="old.json", with_={"who": "{{ name }}"})
    result = run_steps(saved(workflow(work("name", "Bo"), call, output="{{ call }}!")))
    assert result.outputs == {"output": "<Hi Bo>!"}


def test_a_model_comes_from_a_param_or_from_an_earlier_step(run_steps, scripted):
    first = agent("a", "x", "{{ params.by }}", model="{{ params.model }}")
    second = agent("b", "x", "{{ p }}", model="{{ p }}-{{ params.model }}")
    params = [{"name": "model", "default": "small"}, {"name": "by", "default": "scripted"}]
    document = workflow(first, work("p", "scripted"), second, params=params)
    assert run_steps(document).status == "done"
    assert [request.model for request in scripted.requests] == ["small", "scripted-small"]
    with pytest.raises(Refused, match='unknown provider "nope"'):
        run_steps(document, params={"by": "nope"})
    assert (
        'unknown provider "p"' in run_steps(workflow(work("p"), agent("b", "x", "{{ p }}"))).error
    )


def test_the_scratch_folder_is_the_jobs_own_and_agents_are_told_of_it(run_steps, scripted):
    document = workflow(agent("a", "{{ job.id }} {{ job.scratch }}"), agent("b", "x"))
    first = run_steps(document)
    job, folder = scripted.prompts[0].split()
    assert job == first.job_id
    assert Path(folder).is_dir()
    assert [request.scratch for request in scripted.requests] == [folder] * 2
    again = run_steps(document, reuse=True)
    assert (again.nodes["a"].reused, again.nodes["b"].reused) == (False, True)


def test_editing_one_prompt_pays_only_for_steps_whose_input_changed(run_steps, scripted):
    def document(plan):
        rounds = block("r", agent("style", "style {{ round }}"), repeat=2, until="round == 2")
        steps = agent("plan", plan), agent("notes", "notes"), agent("code", "do {{ plan }}")
        return workflow(*steps, rounds, agent("size", "{{ plan | length }}"))

    run_steps(saved(document("plan A"), "../flow.json"))
    scripted.requests.clear()
    assert run_steps(saved(document("plan B"), "../flow.json"), reuse=True).status == "done"
    assert scripted.prompts == ["plan B", "do <plan B>"]


@pytest.mark.parametrize(
    ("keys", "again"),
    [({}, ["B"]), ({"edits": True}, ["B", "review"]), ({"tree": True}, ["B", "review"])],
)
def test_a_resume_repeats_what_follows_a_step_only_if_that_may_edit(
    run_steps, resume, worker, keys, again
):
    def document(text, passes):
        return workflow(work("fix", text, **keys), work("review"), work("end", passes=passes))

    failed = run_steps(saved(document("A", "false")))
    worker.calls.clear()
    saved(document("B", "true"))
    assert resume(failed).status == "done"
    assert worker.texts == [*again, "end"]


def test_a_resume_keeps_the_failure_of_an_optional_step(run_steps, resume, worker):
    steps = (
        work("a", passes="error", optional=True),
        work("b", "{{ a }}"),
        work("c", passes="error"),
    )
    resume(run_steps(workflow(*steps)))
    assert worker.texts == ["a", "a failed", "c", "c"]


def test_a_resume_tries_a_step_again_that_is_optional_no_longer(run_steps, resume, worker):
    end = work("end", passes="error")
    failed = run_steps(saved(workflow(work("a", passes="false", optional=True), end)))
    saved(workflow(work("a", passes="false"), end))
    assert "a failed" in resume(failed).error
    assert worker.texts == ["a", "end", "a"]


def test_a_partial_run_takes_earlier_results_also_from_a_loop(run_steps, worker):
    rounds = block("r", work("b", "b{{ round }}"), repeat=3, until="round == 2")
    path = saved(workflow(work("a"), rounds, work("c", "{{ a }} {{ b }}"), work("d")))
    run_steps(path)
    worker.calls.clear()
    assert run_steps(path, only_nodes=["c"]).status == "done"
    assert worker.texts == ["a b2"]


def test_a_dry_run_makes_up_the_results_of_programs(run_steps, worker):
    rounds = block("r", agent("b", "{{ t.title }}"), repeat=3, until="false", if_="t.bug")
    result = run_steps(workflow(work("t", returns=TRIAGE), rounds), dry_run=True)
    assert statuses(result)["b"] == result.nodes["r"].status == "success"
    assert not worker.calls


T = work("triage", FOUND, returns=TRIAGE)


@pytest.mark.parametrize(
    ("steps", "path", "offset", "why"),
    [
        (work("x", "a {{ triag }}"), "data.text", 5, 'did you mean "triage"?'),
        (work("x", "{{ triage.titel }}"), "data.text", 10, 'did you mean "title"?'),
        (work("x", "{{ triage.title.x }}"), "data.text", 16, "is text"),
        (work("x", "{{ params.isue }}"), "data.text", 10, 'no param "isue" — did you mean "issue"'),
        (work("x", "{{ issue }}"), "data.text", 3, "write params.issue"),
        (work("x", "{{ job.name }}"), "data.text", 7, "It has id, scratch"),
        (work("x", "{{ triage | lenght }}"), "data.text", 12, 'did you mean "length"?'),
        (work("x", "{{ last }}"), "data.text", 3, "further down"),
        (work("x", "{{ x }}"), "data.text", 3, "its own result"),
        (work("x", "go {{.Name}}"), "data.text", 5, '{{ "{{" }}'),
        (work("x", "{{ triage"), "data.text", 0, '{{ "{{" }}'),
        (work("x", "{{ round }}"), "data.text", 3, '"repeat"'),
        (work("x", "{{ item }}"), "data.text", 3, '"for"'),
        (work("x", "{{ params is failed }}"), "data.text", 3, "only a step"),
        (work("x", script="echo {{.Id}} {{ triage }}"), "data.script", 13, "Use env."),
        (work("x", session="last"), "data.session", None, "further down"),
        (work("x", if_="triage.title"), "flow.if", 0, "must give a bool"),
        (work("x", after=["triag"]), "flow.after[0]", None, 'did you mean "triage"?'),
        (work("x", repeat=2), "flow.repeat", None, "only a block"),
        (work("round"), "id", None, "word of the template language"),
        (work("My-Step"), "id", None, "lower-case"),
        (block("x", work("y"), repeat=1001), "flow.repeat", None, "1 to 1,000"),
        (block("x", work("y"), until="true"), "flow.until", None, 'needs "repeat"'),
        (block("x", work("y"), for_="triage.title"), "flow.for", 0, "| lines"),
        (block("x"), None, None, "no steps"),
    ],
)
def test_a_mistake_is_refused_with_its_place(problems, worker, steps, path, offset, why):
    (problem,) = problems(workflow(T, steps, work("last"), params=[{"name": "issue"}]))
    assert (problem.node, problem.path, problem.offset) == (steps[0]["id"], path, offset)
    assert why in problem
    assert not worker.calls


def test_all_mistakes_are_refused_at_once(problems):
    each = block("each", work("inner", "{{ previous.inner }}"), for_="[1]")
    found = problems(workflow(each, work("x", "{{ inner }} {{ y }}"), output={"o": "{{ z }}"}))
    assert [(problem.node, problem.path) for problem in found] == [
        *(("inner", "data.text"), ("x", "data.text"), ("x", "data.text"), (None, "output.o"))
    ]
    assert "cannot be named outside" in found[1]


def test_the_params_of_a_sub_workflow_are_checked(problems):
    params = [{"name": "count", "type": "int", "required": True}]
    saved(workflow(work("a"), params=params), "inner.json")
    for given, why in (
        ({}, "needs the param"),
        ({"count": "x"}, "not an int"),
        ({"count": 1, "cuont": 1}, "did you mean"),
    ):
        call = step("call", "group", graphFile="inner.json", with_=given)
        (problem,) = problems(saved(workflow(call)))
        assert why in problem


def test_the_example_in_the_manual_gives_what_it_says(run):
    page = (Path(__file__).parents[2] / "docs/graphs.md").read_text().partition("\n## Steps\n")[2]
    example, _, rest = page.partition("```json")[2].partition("```")
    assert f"Its output is `{run(json.loads(example)).outputs['output']}`" in rest


def test_a_resume_repeats_a_step_that_reads_what_another_wrote_to_scratch(
    run_steps, resume, worker
):
    def document(text, passes):
        write, read = work("write", text + "{{ job.scratch }}"), work("read", "{{ job.scratch }}")
        return workflow(write, work("other"), read, work("end", passes=passes))

    failed = run_steps(saved(document("A", "false")))
    worker.calls.clear()
    saved(document("B", "true"))
    resume(failed)
    assert [path for path, _ in worker.calls] == ["write", "read", "end"]


def test_a_resume_keeps_that_an_optional_block_ran_out_of_time(run_steps, resume, worker):
    worker.before = lambda step: trio.sleep_forever() if step.node.id == "slow" else None
    late = block("b", work("slow"), timeoutMs=5, optional=True)
    failed = run_steps(
        workflow(late, work("next", "{{ b is failed }}"), work("end", passes="error"))
    )
    worker.before = lambda step: None
    resume(failed)
    assert worker.texts == ["true", "end", "end"]


def test_one_wrong_expression_hides_no_other_in_the_same_text(problems):
    found = problems(workflow(work("a", "{{ 1 | nope }} {{ b }} {{ ? }}")))
    assert sorted(problem.offset for problem in found) == [7, 18, 26]


def test_a_dry_run_fails_for_a_param_but_not_for_a_made_up_result(run_steps):
    def ending(condition):
        steps = work("t", returns=TRIAGE), step("stop", "fail", message="no", if_=condition)
        return run_steps(workflow(*steps, params=[{"name": "x"}]), dry_run=True).status

    assert (ending("t.bug"), ending("params.x == ''")) == ("done", "failed")


def test_too_many_steps_are_refused(problems, monkeypatch):
    monkeypatch.setattr("threadle.graph.model.MAX_NODES_WITH_STEPS", 2)
    assert "may have 2" in problems(workflow(work("a"), work("b"), work("c")))[0]
