import json
from pathlib import Path

import pytest

from tests.engine.workflows import agent, block, step, workflow


def text(name, template="x", **keys):
    return step(name, "prompt", text=template, **keys)


@pytest.fixture
def check(main):
    def check(*steps, **top):
        document = workflow(*steps, settings={"spendTripwireUsd": 1}, **top)
        Path("flow.json").write_text(json.dumps(document))
        report = main("check", "flow.json", "--json").json
        assert not report["errors"]
        return [each["message"] for each in report["warnings"]]

    return check


TWICE = {"repeat": 2, "until": "round == 2"}
MAYBE = text("maybe", if_="job.id != ''")


@pytest.mark.parametrize(
    "steps",
    [
        [MAYBE, text("b", "{{ maybe | default('') }}")],
        [MAYBE, text("b", "{{ maybe }}", if_="maybe is not skipped")],
        [MAYBE, text("b", "{{ maybe }}", if_="job.id != '' and true")],
        [MAYBE, text("b", "{{ maybe if maybe is defined }}")],
        [block("a", text("inner"), text("b", "{{ inner }}"), if_="true")],
        [block("r", text("a", "{{ previous.a }}", if_="round > 1"), **TWICE)],
        [block("r", step("a", "fail", message="no"), repeat=2)],
        [agent("fix", "x", access="edit"), text("a"), text("b", after=["a"])],
    ],
)
def test_sound_steps_get_no_warning(check, steps):
    assert check(*steps) == []


@pytest.mark.parametrize(
    ("steps", "why"),
    [
        ([MAYBE, text("b", "{{ maybe }}")], '"maybe" may be skipped'),
        ([block("a", text("inner"), if_="true"), text("b", if_="inner == ''")], "may be skipped"),
        ([block("r", text("a", "{{ previous.a }}"), **TWICE)], "no value in round 1"),
        ([block("r", agent("a", "Improve it"), repeat=3)], "ends with its first round"),
        ([text("a"), text("b", if_="a is failed")], '"optional: true"'),
        ([agent("fix", "x", access="edit"), text("b", after=[])], "does not wait for fix"),
        ([text("a", "${{ params.price }}")], "plain text"),
    ],
)
def test_doubtful_steps_get_a_warning(check, steps, why):
    (warning,) = check(*steps)
    assert why in warning


def test_the_output_and_the_params_are_looked_at_too(check):
    params = [{"name": "used"}, {"name": "idle"}]
    first, second = check(MAYBE, params=params, output="{{ maybe }} {{ params.used }}")
    assert "{{ params.idle }}" in first
    assert second.startswith('output: "maybe" may be skipped')


def test_the_command_prints_a_workflows_output(main):
    Path("flow.json").write_text(json.dumps(workflow(text("a", "hello"))))
    assert main("run", "flow.json", "--print").out == "hello\n"
