import json

import jsonschema
import pytest

from threadle import Refused
from threadle_nodes.returns import problems, schema_of

FINDINGS = {"ok": "bool", "found": [{"line": "int", "kind": "bug | style", "cost": "float"}]}


@pytest.mark.parametrize(
    ("found", "expected"),
    [
        ({"ok": True, "found": [{"line": 1, "kind": "bug", "cost": 2}]}, ""),
        ({"ok": 1, "found": []}, "$.ok must be true or false, not 1"),
        ({"ok": True}, "$.found is missing"),
        ([], "$ must be an object, not []"),
        (
            {"ok": True, "found": [{"line": True, "kind": "Bug", "cost": "2"}]},
            "$.found[0].line must be a whole number, not true; $.found[0].kind must be one of bug, "
            'style, not "Bug"; $.found[0].cost must be a number, not "2"',
        ),
    ],
)
def test_it_judges_as_its_json_schema_does(found, expected):
    schema = schema_of(FINDINGS)
    assert problems(schema, found) == expected
    assert jsonschema.Draft202012Validator(schema).is_valid(found) == (not expected)


@pytest.mark.parametrize(
    ("returns", "why"),
    [
        ("string", "write text"),
        ({"a": ["boool"]}, r'data.returns.a\[0\]: there is no type "boool" — did you mean "bool"'),
        (["a", "b"], r"write a \| b"),
        ("a |", "a word on each side"),
        ("text | null", "not among types"),
        ({}, "names no type"),
        (json.loads("[" * 40 + '"int"' + "]" * 40), "levels deep"),
    ],
)
def test_what_is_no_type(returns, why):
    with pytest.raises(Refused, match=why):
        schema_of(returns)


@pytest.mark.parametrize(
    ("returns", "text", "expression", "expected"),
    [
        ("int", " 07 ", "v + 1", "8"),
        ("float", "1.50", "v * 2 > 2.9", "true"),
        ("bool", "True", "not v", "false"),
        ("yes | no", "no", "v == 'no'", "true"),
        ("yes | no", '"no"', "v", "no"),
        ("text", '"kept"', "v", '"kept"'),
        ("[int]", "[1, 2]", "v | sum", "3"),
        ("{a: text}", '{"a": "x", "more": 1}', "v.a", "x"),
    ],
)
def test_a_text_with_a_type(run, steps, returns, text, expression, expected):
    path = steps(
        f"v:\n  text: {json.dumps(text)}\n  returns: {returns}", f'output: "{{{{ {expression} }}}}"'
    )
    assert list(run(path).outputs.values()) == [expected]


def test_a_program_that_prints_something_else_fails(run, steps):
    result = run(steps('a: {run: echo one, returns: [text]}\nb: {agent: "{{ a }}"}'))
    assert "does not fit returns: not valid JSON" in result.error
    assert "the filter `lines`" in result.error


def test_a_schema_in_place_of_returns(run, steps):
    def with_minimum(least):
        return run(steps(f"a: {{run: echo 5, schema: {{type: integer, minimum: {least}}}}}"))

    assert list(with_minimum(5).outputs.values()) == ["5"]
    assert "5 is less than the minimum of 6" in with_minimum(6).error
    with pytest.raises(Refused, match="keep one of the two"):
        run(steps("a: {run: echo 5, returns: int, schema: {type: integer}}"))


@pytest.mark.parametrize(
    ("returns", "answer", "expected"),
    [
        ("{bug: bool}", 'So:\n```json\n{"bug": true}\n```', '{"bug":true}'),
        ("[text]", '{"result": ["a"]}', '["a"]'),
        ("[text]", '["a"]', '["a"]'),
        ("bug | feature", '{"result": "bug"}', "bug"),
        ("bug | feature", "bug", "bug"),
        ("int", "3", "3"),
    ],
)
def test_an_agents_answer(run, steps, scripted, returns, answer, expected):
    scripted.script = lambda request, emit: answer
    result = run(steps(f"a:\n  agent: Decide\n  returns: {returns}"))
    [request] = scripted.requests
    assert (list(result.outputs.values()), request.output_schema["type"]) == ([expected], "object")


def test_an_answer_that_does_not_fit_gets_one_repair(run, steps, scripted):
    scripted.script = lambda request, emit: '{"bug": "maybe"}'
    result = run(steps("a: {agent: Decide, returns: {bug: bool}}\nb: {agent: Go on}"))
    assert "even after a repair: $.bug must be true or false" in result.error
    assert [request.session for request in scripted.requests] == [None, "session-1"]
