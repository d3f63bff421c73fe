import json

import pytest

from threadle import Refused
from threadle.testing.mock_model import Reply

PLAN = {
    "type": "object",
    "properties": {
        "ok": {"type": "boolean"},
        "tasks": {"type": "array", "items": {"type": "string"}},
    },
    "required": ["ok", "tasks"],
    "additionalProperties": False,
}
GOOD = '{"ok":true,"tasks":["a","b"]}'


def planned(flow, schema=PLAN, **agent):
    return flow.prompt("p", "plan").agent("a", "p", outputSchema=schema, **agent).output("out", "a")


def answers(scripted, *texts):
    left = iter(texts)
    scripted.script = lambda request, emit: next(left)


def test_a_fenced_answer_that_fits_takes_one_call(flow, run, scripted):
    answers(scripted, f"Here:\n```json\n{json.dumps(json.loads(GOOD), indent=2)}\n```")
    assert run(planned(flow)).outputs == {"out": GOOD}
    assert '"required":["ok","tasks"]' in scripted.prompts[0]
    assert scripted.requests[0].output_schema == PLAN


def test_one_repair_turn_in_the_same_session(flow, run, scripted):
    answers(scripted, '{"ok": "yes", "tasks": []}', GOOD)
    result = run(planned(flow))
    assert (result.outputs, result.spend.calls) == ({"out": GOOD}, 2)
    assert "$.ok: 'yes' is not of type 'boolean'" in scripted.prompts[1]
    assert scripted.requests[1].session == "session-1"


@pytest.mark.parametrize(
    "later",
    [
        '```json\n{"ok":false,"tasks":[]}\n```',
        '```json\n{"okay":false}\n```',
        'Mine is {"ok":"no"}.',
    ],
)
def test_an_answer_with_rival_values_is_repaired(flow, run, scripted, later):
    old = '{"ok":true,"tasks":["old"]}'
    answers(scripted, f"It said:\n```json\n{old}\n```\nThat is wrong.\n{later}", GOOD)
    assert run(planned(flow)).outputs == {"out": GOOD}
    assert "ambiguous" in scripted.prompts[1]


def test_other_json_before_the_answer_needs_no_repair(flow, run, scripted):
    answers(scripted, f'```json\n{{"port": 1}}\n```\nSo:\n```json\n{GOOD}\n```')
    assert run(planned(flow)).outputs == {"out": GOOD}


def test_a_second_misfit_fails_the_node(flow, run, scripted):
    answers(scripted, "no", "{}")
    result = run(planned(flow))
    assert (result.status, result.outputs, result.spend.calls) == ("failed", {}, 2)
    assert "'ok' is a required property" in result.error


@pytest.mark.parametrize(
    ("schema", "said"),
    [
        ({"type": "objekt"}, "outputSchema.type is no JSON Schema"),
        ({"$ref": "other.json"}, "nothing is fetched"),
        ({"$ref": "#/$defs/gone"}, "does not hold"),
        ({"description": "x" * 60_000}, "make it smaller"),
    ],
)
def test_a_bad_schema_is_refused(flow, run, scripted, schema, said):
    with pytest.raises(Refused, match=said):
        run(planned(flow, schema))


def test_a_schema_that_only_refers_to_itself_fails_plainly(flow, run, scripted):
    answers(scripted, "1")
    assert "refers to itself" in run(planned(flow, {"$ref": "#"})).error


def judged(flow, field):
    matchers = [{"port": "pass", "kind": "equals", "pattern": "true", "field": field}]
    planned(flow).add("j", "judge", "a", matchers=matchers)
    flow.add("split", "iterator", "j:pass", splitMode="json", field="tasks")
    return flow.convert("c", "do {{input}}", "split").output("todo", "c")


def test_a_judge_tests_a_field_and_an_iterator_takes_one(flow, run, scripted):
    answers(scripted, GOOD, '{"ok":false,"tasks":["true"]}')
    assert run(judged(flow, "ok")).outputs["todo"] == "do a\n\n---\n\ndo b"
    assert "todo" not in run(flow).outputs


def test_a_missing_field_fails_the_node(flow, run, scripted):
    answers(scripted, GOOD)
    assert 'no field "task.0" — did you mean "tasks"?' in run(judged(flow, "task.0")).error


def test_a_dry_run_goes_on_with_a_sample(flow, run, scripted):
    assert run(judged(flow, "ok"), dry_run=True).outputs["todo"] == "do [dry run]"


@pytest.mark.parametrize("provider", ["claude-code", "codex", "opencode"])
def test_on_the_real_clis(flow, run, real_cli, mock_model, provider):
    def script(request):
        tasks = ["a", "b"] if "does not fit" in request.prompt or "Redo" in request.prompt else []
        if "StructuredOutput" not in request.tools:
            return json.dumps({"ok": True, "tasks": tasks})
        if "successfully" in str(request.tool_results[-1:]):
            return "done"
        return Reply(tool=("StructuredOutput", json.loads(GOOD)))

    cli = real_cli(provider)
    mock_model.script = script
    schema = json.loads(json.dumps(PLAN).replace('"array"', '"array", "minItems": 1'))
    planned(flow, schema, provider=provider, model=cli.model, access="read")
    result = run(flow, directory=cli.project)
    assert (result.error, result.outputs) == (None, {"out": GOOD})
    assert result.spend.calls == (1 if provider == "claude-code" else 2)
    if provider == "codex":
        assert all(r.body["text"]["format"]["schema"] == schema for r in mock_model.requests)
