import json
import sys

import pytest

from threadle import Refused

HOSTILE = "a b; $(touch x) `touch x` '\" {{ params.v }} *"


def output(result):
    assert result.error is None
    [text] = result.outputs.values()
    return text


def test_a_value_is_one_argument_whatever_it_holds(run, steps, project):
    (project / "show.py").write_text("import json, sys; print(json.dumps(sys.argv[1:]))")
    path = steps(
        """
        v: {text: "{{ params.v }}"}
        a:
          run: "{{ params.show }} {{ v }} --to={{ v }} 'in {{ params.v }}'"
        """,
        "params: {v: x, show: x}",
    )
    result = run(path, params={"v": HOSTILE, "show": f"{sys.executable} show.py"})
    assert json.loads(output(result)) == [HOSTILE, f"--to={HOSTILE}", f"in {HOSTILE}"]
    assert not (project / "x").exists()


def test_a_list_of_words(run, steps):
    assert output(run(steps('v: {text: a  b}\nw: {run: [echo, "{{ v }}", "*"]}'))) == "a  b *"


def test_a_value_never_becomes_an_option(run, steps, project):
    result = run(steps("v: {text: --version}\nw: {run: 'touch {{ v }}'}"))
    assert '"--version" would be taken for an option' in result.error
    with pytest.raises(Refused, match="would be taken for an option"):
        run(steps("w: {run: 'touch {{ params.v }}'}", "params: {v: --version}"))


@pytest.mark.parametrize(
    ("step", "why"),
    [
        ("{run: ls | wc}", "(?s)flow.yaml:5:.*Use `shell`"),
        ("{run: no-such-program}", 'there is no program "no-such-program"'),
        ("{run: cd src}", "Use a `shell` step"),
        ("{shell: 'echo {{ a }}'}", "through env"),
        ("{shell: ' '}", "it is empty"),
        ("{run: sh, stdin: '{{ a }}'}", "would run its input as code"),
        ("{shell: date, env: {BASH_ENV: '{{ a }}'}}", "run this variable as code"),
    ],
)
def test_refused_before_any_spend(run, steps, scripted, step, why):
    with pytest.raises(Refused, match=why):
        run(steps(f"a: {{agent: Go}}\nb: {step}"))
    assert scripted.requests == []


def test_its_text_is_stdout_less_the_final_newline(run, steps):
    assert output(run(steps("a:\n  shell: printf ' x\\n\\n'; echo noise >&2"))) == " x\n"


def test_a_script_gets_values_through_env_and_keeps_its_braces(run, steps):
    path = steps(
        """
        a:
          env: {V: "{{ params.v }}", N: 3.10}
          shell: |
            list=(1 2)
            echo "$V ${#list[@]} $N {{.Name}}"
        """,
        "params: {v: x}",
    )
    assert output(run(path, params={"v": HOSTILE})) == f"{HOSTILE} 2 3.10 {{{{.Name}}}}"


@pytest.mark.parametrize("script", ["false; true", "false | true", "echo $UNSET_NAME"])
def test_a_script_stops_at_its_first_failure(run, steps, script):
    assert "failed with exit code 1" in run(steps(f"a:\n  shell: {script}")).error


def test_stdin_is_only_what_the_step_says(run, steps):
    path = steps(
        """
        lines: {run: seq 3}
        piped: {run: wc -l, stdin: "{{ lines }}"}
        exact: {run: wc -c, stdin: abc}
        blank: {run: echo -e 'a\\n\\n'}
        whole: {run: wc -l, stdin: "{{ blank }}"}
        nothing: {run: wc -c}
        """,
        "output: '{{ piped }} {{ exact }} {{ whole }} {{ nothing }}'",
    )
    assert output(run(path)) == "3 3 3 0"


def test_a_failure_report_has_both_streams_and_the_exit_code(run, steps):
    path = steps(
        "a: {shell: 'echo out; echo err >&2; exit 3', optional: true}\nb: {text: '{{ a }}'}"
    )
    report = output(run(path))
    assert report.startswith("out\nerr\n\n")
    assert report.endswith("failed with exit code 3.")


def test_a_program_at_its_time_limit_ends_the_round(run, steps):
    path = steps(
        """
        rounds:
          repeat: 2
          steps:
            slow: {if: round == 1, run: sleep 600, timeout: 50ms}
            told: {text: "{{ feedback }}"}
        """
    )
    assert output(run(path)) == "`sleep 600` was stopped at its time limit of 0.05 s."


def test_fail(run, steps, scripted):
    path = steps(
        """
        a: {text: wrong}
        never: {if: a == "right", fail: not this one}
        stop: {if: a == "wrong", fail: "It is {{ a }}.", retry: 3}
        b: {agent: Go}
        """
    )
    assert (run(path).error, scripted.requests) == ('node "stop": It is wrong.', [])
