import json
import re
from pathlib import Path

import pytest

from tests.git.support import editor, python, sh, shout
from threadle import Refused
from threadle.testing.node_contract import Example, NodeTypeContract

HOSTILE = "a b; touch pwned $(touch pwned) `touch pwned` '\" \\ {{param:x}} * é\nline"
SHOW = "import json, os, sys; print(json.dumps([sys.argv[1:], os.getenv('V'), sys.stdin.read()]))"


class TestCommand(NodeTypeContract):
    node_type = "command"
    examples = (
        Example({"argv": ["cat"]}, ["a"], "a"),
        Example({"argv": ["echo", "{{input}}"]}, ["a"]),
    )
    slow = Example({"argv": ["sleep", "300"]})


def command(flow, argv, text="text", **data):
    return flow.prompt("p", text).add("c", "command", "p", argv=argv, **data).output("out", "c")


def test_text_stays_text(flow, run):
    argv = python(SHOW, "{{input}}", "--x={{param:y}}")
    command(flow, argv, "{{param:text}}", env={"V": "<{{input}}>"})
    result = run(flow, params={"text": HOSTILE, "y": "{{input}} $HOME"})
    seen = [[HOSTILE, "--x={{input}} $HOME"], f"<{HOSTILE}>", HOSTILE]
    assert json.loads(result.outputs["out"]) == seen
    assert not Path("pwned").exists()


def test_the_exit_code_picks_the_port(flow, run):
    flow.add("c", "command", argv=sh('echo out; echo err >&2; exit "$1"', "{{param:code}}"))
    flow.output("main", "c").output("yes", "c:pass")
    assert run(flow, params={"code": "0"}).outputs == {"main": "out", "yes": "out"}
    assert "failed with exit code 3\n" in run(flow, params={"code": "3"}).error
    result = run(flow.output("no", "c:fail"), params={"code": "3"})
    ((port, text),) = result.outputs.items()
    assert (result.status, port, text) == ("done", "no", "out\nerr")


@pytest.mark.parametrize(("outs", "errs"), [(9, 9), (9, 5000), (5000, 9), (5000, 5000)])
def test_a_prompt_has_the_ends_of_stdout_and_then_of_stderr(flow, run, scripted, outs, errs):
    script = f"""import os
os.write(2, b'[' + b'E' * {errs} + b']')
os.write(1, b'<' + b'O' * {outs} + b'>')
exit(1)"""
    flow.add("c", "command", argv=python(script), maxOutputChars=200).agent("a", "c:fail")
    run(flow)
    report, _, note = scripted.prompts[0].partition("\n\n")
    assert note.endswith("failed with exit code 1.")
    kept = re.sub(r"\n\[… \d+ characters left out …\]\n", "", report)
    assert re.fullmatch(r"<O+>\n\[E+\]", kept)
    assert len(kept) - 1 == min(200, outs + errs + 4)


def test_a_silent_pass_still_goes_on(flow, run):
    assert run(command(flow, ["true"])).outputs == {"out": ""}


def test_limits(flow, run):
    assert "the limit is 200,000,000" in run(command(flow, ["yes"])).error
    flow.node("c")["data"] |= {"argv": ["sleep", "300"], "timeoutMs": 50}
    assert "time limit of 0.05 s" in run(flow).error


def test_one_param_may_be_a_whole_command(flow, run):
    command(flow, ["{{param:test}}", "{{input}}"], "last")
    line = "printf '%s|' \"a b\" 'x && y' {{input}}"
    assert run(flow, params={"test": line}).outputs == {"out": "a b|x && y|{{input}}|last|"}


@pytest.mark.parametrize(
    ("line", "why"),
    [
        ("true && true", "give: sh -c 'true && true'"),
        ("CI=1 true", "no shell reads it"),
        ("true > log", "no shell reads it"),
        ("echo 'x", "no closing quotation"),
        (" ", "is empty"),
        ("no-such-program -x", 'no program "no-such-program"'),
        ("sh -c", "would run as code"),
        ("env", "cannot name the program"),
    ],
)
def test_a_param_that_is_no_command_is_refused(flow, run, line, why):
    with pytest.raises(Refused, match=why):
        run(command(flow, ["{{param:test}}", "{{input}}"]), params={"test": line})


@pytest.mark.parametrize(
    "line",
    [
        "sh|-c|echo {{input}}",
        "/bin/bash|-euo|pipefail|-c|echo {{param:x}}",
        "bash|-lc|--|{{input}}",
        "env|A=1|timeout|5|zsh|-ic|{{input}}",
        "docker|run|image|sh|-c|{{input}}",
        "python3.12|-u|-c|print('{{input}}')",
        "python3|-c{{input}}",
        "node|--eval={{input}}",
        "perl|-ne|{{input}}",
        "awk|-F|,|/{{input}}/",
        "sed|-n|s/a/{{input}}/",
        "ssh|host|echo|{{input}}",
        "env|-S|echo {{input}}",
        "sh",
        "bash|-s|x",
    ],
)
def test_text_never_becomes_code(flow, run, line):
    flow.document["params"] = [{"name": "x", "default": "x"}]
    with pytest.raises(Refused, match=r"as code\. Give the text as an argument of its own"):
        run(command(flow, line.split("|")))


@pytest.mark.parametrize(
    "line",
    [
        'sh|-c|echo "$1"|sh|{{input}}',
        "env|V={{input}}|true",
        "awk|-v|x={{input}}|{print x}",
        "sed|-n|p|{{input}}",
        "true|python|-m|pytest|-c|{{input}}",
        "grep|-c|{{input}}",
        "sh|text|-c|{{input}}",
    ],
)
def test_text_as_an_argument_is_let_by(flow, run, line):
    Path("text").write_text("true\n")
    assert run(command(flow, line.split("|"))).status == "done"


def test_text_is_never_taken_for_an_option(flow, run):
    assert 'Put "--" before' in run(command(flow, ["touch", "{{input}}"], "--help")).error
    flow.node("c")["data"]["argv"] = ["touch", "--", "{{input}}"]
    run(flow)
    assert Path("--help").exists()


@pytest.mark.parametrize(
    ("data", "why"),
    [
        ({"argv": []}, "must begin with a program"),
        ({"argv": "true"}, r"data\.argv"),
        ({"argv": ["pytest -x"]}, r'each word apart: \["pytest", "-x"\]'),
        ({"argv": ["{{input}}"]}, "cannot name the program"),
        ({"argv": ["true"], "env": {"BASH_ENV": "{{input}}"}}, "as code"),
    ],
)
def test_bad_data_is_refused(flow, run, data, why):
    with pytest.raises(Refused, match=why):
        run(command(flow, **data))


def test_an_import_shows_what_would_run(flow, cli):
    flow.document["params"] = [{"name": "test", "default": "touch ran"}]
    saved = cli("import", command(flow, ["{{param:test}}"]).save(), "--json").json
    refused = cli("run", saved["id"])
    assert (refused.code, "touch ran" in refused.err, Path("ran").exists()) == (1, True, False)


def test_reuse_takes_a_result_only_on_the_same_files(repo, flow, run):
    flow.add("c", "command", argv=["head", "-1", "a.txt"]).output("out", "c")
    run(flow)
    assert run(flow, reuse=True).nodes["c"].reused
    repo.write({"b.txt": "edited\n"})
    assert run(editor(flow, "a", shout(1), "c"), reuse=True).outputs == {"out": "line 1"}
    # Its own job changed the files, which an agent's result would outlast.
    assert run(flow, reuse=True).outputs == {"out": "LINE 1"}
