import jsonschema
import pytest
import trio

from threadle import Refused
from threadle.graph.durations import duration_of, seconds_in
from threadle.sdk.short_forms import form_of, short_forms

STEPS = [
    {"agent": "Go", "provider": "codex", "access": "edit", "tools": ["WebFetch"], "session": "a"},
    {"agent": {"file": "p.md"}, "returns": {"ok": "bool"}, "label": "Check"},
    {"run": "make {{ a }}", "env": {"CI": "1"}, "stdin": "x", "edits": True},
    {"run": ["make", "test"], "schema": {"type": "object"}},
    {"shell": "a | b", "isolation": "worktree"},
    {"approve": "Good?", "pick": True},
    {"ask": "Which?", "choices": ["a", "b"], "default": "a"},
    {"apply": {}},
    {"apply": {"branch": "b", "message": "m"}},
    {"text": "x", "returns": "a | b"},
    {"fail": "No"},
]


@pytest.fixture
def forms(threadle_app):
    return short_forms(threadle_app.registry)


@pytest.mark.parametrize("step", STEPS, ids=str)
def test_a_step_comes_back_from_its_data_and_fits_its_schema(threadle_app, forms, step):
    form = forms[next(iter(step))]
    data = form.to_data(step)
    assert (form_of(form.node_type, data).key, form.to_step(data)) == (form.key, step)
    schema = jsonschema.Draft7Validator(form.schema(threadle_app.registry))
    assert schema.is_valid(step)
    assert not schema.is_valid({**step, form.key: 7})


@pytest.mark.parametrize(
    ("key", "data"),
    [
        ("agent", {"prompt": "Go", "ref": {"provider": "auto"}, "model": "default"}),
        ("run", {"line": "make", "maxOutputChars": 200}),
        ("run", {"argv": ["make"]}),
        ("apply", {"branch": "b"}),
    ],
)
def test_data_that_would_change_its_meaning_has_no_form(forms, key, data):
    assert form_of(forms[key].node_type, data) is None


def test_a_problem_is_traced_to_the_steps_key(forms):
    assert forms["agent"].step_path("data.allowedTools[1]") == "tools[1]"
    assert forms["agent"].step_path("data.promptFile") == "agent.file"
    with pytest.raises(Refused, match='did you mean "branch"') as caught:
        forms["apply"].to_data({"apply": {"brnch": "b"}})
    assert caught.value.problems[0].path == "apply.brnch"


@pytest.mark.parametrize(
    ("written", "seconds", "usual"),
    [("90s", 90, "90s"), ("1h30m", 5400, "90m"), (120, 120, "2m"), ("0.25 S", 0.25, "250ms")],
)
def test_durations(written, seconds, usual):
    assert (seconds_in(written), duration_of(round(seconds * 1000))) == (seconds, usual)


@pytest.mark.parametrize("written", ["0", "-1s", "soon", "1m30", "400d", True, "", None])
def test_what_is_no_duration(written):
    with pytest.raises(ValueError, match="such as 90s"):
        seconds_in(written)


def test_any_step_takes_the_common_keys(cli, steps, repo):
    common = "label: L, retry: 1, timeout: 10m, isolation: worktree"
    path = steps(
        f"""
        a: {{text: x, {common}}}
        b: {{ask: "{{{{ a }}}}?", {common}}}
        c: {{fail: No, if: b == "no", {common}}}
        d: {{shell: touch new, edits: true, {common}}}
        e: {{approve: Good?, {common}}}
        f: {{apply: {{}}, {common}}}
        """
    )
    assert (ran := cli("check", path, "--strict")).code == 0, ran.out


def test_a_question_has_its_time_limit(run, steps):
    async def silent(gate):
        await trio.sleep_forever()

    assert "time limit" in run(steps("a: {ask: Why?, timeout: 20ms}"), on_gate=silent).error
