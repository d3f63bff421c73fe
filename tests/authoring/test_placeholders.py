"""A placeholder that nothing fills is reported before the run; other languages' are left alone."""

import pytest

from tests.graphs import Flow
from threadle import Refused


def base():
    params = [{"name": "task", "default": "x"}]
    return Flow(params=params).settings(spendTripwireUsd=1).prompt("plan", "{{param:task}}")


def in_a_prompt(text):
    return base().prompt("n", text).output("out", "n").output("shown", "plan")


def warnings(main, flow):
    report = main("check", flow.save(), "--strict", "--json").json
    return [(each["place"], each["message"]) for each in report["warnings"]]


@pytest.mark.parametrize(
    ("marker", "advice"),
    [
        ("{{node:plan.title}}", "This field takes {{param:NAME}}."),
        ("{{file:./notes.md}}", "passed on as it stands"),
        ("{{input}}", "This field takes {{param:NAME}}."),
        ("{{title}}", "passed on as it stands"),
        ("{{ plan.title }}", "passed on as it stands"),
        ("{{ steps.a.output }}", "passed on as it stands"),
        ("{{param:two words}}", "passed on as it stands"),
        ("{{ task }}", "write {{param:task}}"),
        ("{{ param: task }}", "write {{param:task}}"),
        ("{{Params.task}}", "write {{param:task}}"),
        ("{param:task}", "write {{param:task}}"),
    ],
)
def test_a_slip_is_reported_by_check_and_by_the_run(main, run, heard, marker, advice):
    flow = in_a_prompt(f"See {marker} and {marker}.")
    ((place, message),) = warnings(main, flow)
    assert place == "nodes[1].data.text"
    assert f"{marker} is not filled in" in message
    assert advice in message
    assert run(flow, on_event=heard).outputs["out"] == f"See {marker} and {marker}."
    assert heard.lines[0] == f"⚠ {message}"


@pytest.mark.parametrize(
    ("kind", "data", "key", "advice"),
    [
        ("prompt-convert", {"template": "{{ Input }} {{input}}"}, "template", "write {{input}}"),
        ("command", {"argv": ["echo", "{{input}}", "--id={{job}}"]}, "argv", "takes {{input}} and"),
        ("command", {"argv": ["true"], "env": {"A": "{{inputs}}"}}, "env", "takes {{input}} and"),
        ("knot", {"strategy": "concat", "separator": "{{param:task}}"}, "separator", "no params"),
        (
            "tripwire",
            {"mode": "content", "action": "abort", "message": "{{job}}: {{input}}"},
            "message",
            "takes {{job}}.",
        ),
        (
            "judge",
            {"matchers": [{"port": "pass", "kind": "equals", "pattern": "{{param:task}}"}]},
            "matchers",
            "no params",
        ),
    ],
)
def test_every_field_is_looked_at(main, kind, data, key, advice):
    ((place, message),) = warnings(main, base().add("n", kind, "plan", **data).output("out", "n"))
    assert (place, advice in message) == (f"nodes[1].data.{key}", True)


@pytest.mark.parametrize("marker", ["{{ param: task }}", "{{params.task}}", "{{node:plan.title}}"])
def test_a_sure_slip_is_never_paid_for(run, scripted, marker):
    with pytest.raises(Refused, match="is not filled in"):
        run(in_a_prompt(marker).agent("a", "n"))
    assert scripted.prompts == []


@pytest.mark.parametrize("marker", ["{{task}}", "{{params.other}}", "{{node:other}}"])
def test_what_could_be_meant_still_reaches_an_agent(run, scripted, marker):
    run(in_a_prompt(marker).agent("a", "n"))
    assert scripted.prompts == [marker]


def test_so_are_a_value_and_a_default(main):
    flow = base().add("n", "data", value="{{param:task}}").output("a", "n").output("b", "plan")
    flow.document["params"][0]["default"] = "run-{{job}}"
    places = [place for place, _ in warnings(main, flow)]
    assert places == ["nodes[1].data.value", "params[0].default"]


@pytest.mark.parametrize(
    "text",
    [
        '{"a":{"b":{"c":1}}} {{"a": 1}} {{}}',
        "{{.State.Status}} {{json .}} {{range .Items}}{{println}}{{end}}",
        "{% for task in tasks %}{{task}} {{ task.name | upper }}{% endfor %}",
        "Hello {{ user.name }}",
        "{{#each list}}{{this}}{{/each}}",
        "${{ steps.build.outputs.path }} ${{github.sha}} ${{ inputs.task }}",
        "<p style={{margin:0}} sx={{ color: 'red' }}>",
    ],
)
def test_other_languages_templates_stay_text(main, run, text):
    assert warnings(main, in_a_prompt(text)) == []
    assert run(in_a_prompt(text)).outputs["out"] == text


def test_what_may_be_another_languages_gets_a_note(main):
    checked = main("check", in_a_prompt("Hello {{ name }}").save(), "--strict")
    assert (checked.code, "{{ name }} is not filled in" in checked.out) == (0, True)


def test_results_labels_and_muted_nodes_are_not_looked_at(main):
    flow = base().output("out", "plan", content="{{a}}", label="{{b}}")
    assert warnings(main, flow.convert("off", "{{c}}", "plan", muted=True)) == []
