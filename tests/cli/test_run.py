import json
import os
import re
import subprocess
from pathlib import Path

import pytest

from tests.conftest import THREADLE
from threadle import Denied, Said, StepError
from threadle.graph.values import SEPARATOR


def test_banners_and_lanes(main, flow, scripted):
    def script(request, emit):
        emit(Said("stderr", "careful"))
        emit(Said("text", "one\n✓ done"))
        return "answer"

    scripted.script = script
    code, out, err = main("run", flow.prompt("p", "x").agent("a", "p").output("out", "a").save())
    lines = out.splitlines()
    graph_id = re.fullmatch(r'❯ running "Test" \(([0-9a-f]{8})\) \[imported\]', lines[0])[1]
    assert {"· ǁ parallelism 4", "! a: careful", "  ✓ done", "  ⇤ output: answer"} < set(lines)
    assert lines[-2] == "✓ done — 1 output node(s) updated"
    assert lines[-1].startswith(f"· graph kept as {graph_id}")
    assert (code, err, "\x1b" in out) == (0, "", False)
    assert main("run", graph_id).out.startswith(f'❯ running "Test" ({graph_id})\n')


def test_a_failure_exits_1(main, flow):
    code, out, err = main("run", flow.prompt("p", "x", valueType="int").save())
    assert (code, err) == (1, '✗ node "p": prompt is typed int but not an int: "x"\n')
    assert "✓" not in out


def test_json(main, flow):
    flow.prompt("p", "é\ud800").agent("a", "p").output("out", "a").output("off", "a", muted=True)
    ran = main("run", "--json", flow.save())
    expected = {"status": "done", "error": None, "outputs": {"out": "<é\ud800>"}}
    assert ran.json.items() > expected.items()
    assert ran.json["nodes"]["a"] == {"status": "success", "attempts": 1, "reused": False}
    assert ran.json["nodes"]["off"].items() > {"status": "idle", "reason": "muted"}.items()
    assert ran.json["spend"].items() > {"usd": 0.01, "unpricedCalls": 0}.items()
    assert f'"Test" ({ran.json["graphId"]})' in ran.err
    assert ran.json["jobId"] in ran.err


def test_json_of_a_failure_and_of_a_refusal(main, flow):
    failed = main("run", flow.prompt("p", "x", valueType="int").save(), "--json")
    assert (failed.code, failed.json["status"]) == (1, "failed")
    assert failed.json["nodes"]["p"]["error"] in failed.json["error"]
    refused = main("run", flow.output("out").save(), "--json")
    assert (refused.code, refused.json["status"]) == (1, "refused")
    assert refused.err == f"✗ {refused.json['error']}\n"


def test_the_summary_lists_denials_and_red_nodes(main, flow, scripted):
    def script(request, emit):
        emit(Denied("Bash", "pytest", False))
        raise StepError("boom")

    scripted.script = script
    path = flow.prompt("p", "x").agent("a", "p", continueOnError=True).save()
    out = main("run", path).out
    assert '· denied: node "a" could not use Bash: pytest' in out
    assert "1 red node(s): a" in out
    assert main("run", path, "--json").json["denials"][0]["tool"] == "Bash"


def test_print(main, flow):
    long = "x" * 9000 + "\x1b[1m\tend"
    path = flow.prompt("p", long).convert("c", "c", "p").output("out", "p").save()
    for words in ([path, "--print"], ["--print", path], [path, "--print", "--keep"]):
        assert main("run", *words)[:2] == (0, f"{long}\n")
    assert main("run", path, "--print", "c").out == f"c\n\n{long}\n"
    assert (
        main("run", flow.output("two", "p").save(), "--print").out == f"{long}{SEPARATOR}{long}\n"
    )


def test_print_with_nothing_to_print_fails(main, flow):
    path = flow.prompt("p", "x", muted=True).output("out", "p").save()
    assert main("run", path, "--print")[:2] == main("run", path, "--print", "p")[:2] == (1, "")


@pytest.mark.parametrize(
    "value", ["a=b", "", "-x", "--json", "null", " é\n", "x" * 100_000], ids=len
)
def test_a_params_value_is_taken_as_typed(main, saying, value):
    path = saying("<{{param:q}}>").save()
    assert main("run", path, "--param", f"q={value}", "--print").out == f"<{value}>\n"
    assert main("run", f"--param=q={value}", path, "--print").out == f"<{value}>\n"


def test_param_files(main, saying):
    Path("a.txt").write_bytes("\ufeffé\r\n\rb".encode() + b"x" * 200_000)
    words = ["--param-file", "a=a.txt", "--param-file", "b=-", "--print"]
    ran = main("run", saying("{{param:a}}|{{param:b}}").save(), *words, stdin=b"piped")
    assert ran.out == f"é\n\nb{'x' * 200_000}|piped\n"


def test_flags_reach_the_agent(main, flow, scripted, tmp_path):
    path = flow.prompt("p", "x").agent("a", "p", provider="codex").add("g", "approval", "a").save()
    flags = ["--provider", "scripted", "--model=m", "--allow-tool", "Bash(ls:*)", "--approve-all"]
    assert main("--dir", tmp_path, "run", path, *flags).code == 0
    (request,) = scripted.requests
    assert (request.directory, request.model) == (str(tmp_path), "m")
    assert request.allowed_tools == ("Bash(ls:*)",)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("run", "missing target"),
        ("rnu flow.json", 'unknown command "rnu"'),
        ("run flow.json more", "Too many arguments"),
        ("run flow.json --aprove-all", 'did you mean "--approve-all"'),
        ("run flow.json -z", '"-z"'),
        ("run flow.json --approve-all=no", '"--approve-all"'),
        ("run flow.json --param", '"--param"'),
        ("run flow.json --param q", 'bad --param "q": write NAME=VALUE'),
        ("run flow.json --param q!=1", 'bad --param "q!=1"'),
        ("run flow.json --param other=1", 'no param "other"'),
        pytest.param("run flow.json --param q=" + "x" * 100_001, "over 100,000", id="long"),
        ("run flow.json --param-file q=gone", "--param-file q=gone: No such file"),
        ("run flow.json --param-file q=latin", "q=latin: byte 3 is not UTF-8"),
        ("run flow.json --param-file q=- --param-file r=-", "only one --param-file can read"),
        ("run flow.json --param q=1 --param-file q=-", '"q" is given twice'),
        ("run flow.json --dir gone", "--dir gone: there is no such directory"),
        ("run flow.json --dir=", "--dir is empty"),
        ("run flow.json --provider nobody", 'no provider "nobody"'),
        ("run flow.json --model=", "--model"),
        ("run flow.json --max-spend lots", "--max-spend must be an amount"),
        ("run flow.json --max-spend=", "--max-spend"),
        ("run flow.json --print ot", 'no node "ot" — did you mean "out"'),
        ("run flow.json --print --json", "both want stdout"),
    ],
)
def test_a_usage_error_exits_2_and_changes_nothing(main, saying, threadle_home, words, message):
    saying("x", params=[{"name": "q"}]).save()
    Path("latin").write_bytes(b"caf\xe9")
    code, out, err = main(*words.split())
    assert (code, len(err.splitlines()), threadle_home.exists()) == (2, 1, False)
    assert message in err
    assert not out or "--json" in words


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"Test",', '"Test"', "invalid graph JSON — flow.json: line 1, column 17"),
        ('"retry": 1', '"retry": "1"', "flow.json: nodes[1].retry: must be a whole number"),
        ('"text": "x"', '"text": 1', 'node "p": data.text: must be text'),
        ('"output"', '"outptu"', 'node "out": unknown node type "outptu" — did you mean "output"'),
        ('"source": "p"', '"source": "out"', 'cycle detected — workflow can never finish: "a" → '),
        ('"auto"', '"claude-code"', 'node "a": `claude` is not on PATH'),
    ],
)
def test_a_bad_graph_gets_one_message_and_changes_no_file(
    main, flow, threadle_home, project, old, new, message
):
    path = flow.prompt("p", "x").agent("a", "p", retry=1).output("out", "a").save()
    assert main("run", "flow.json").code == 0
    path.write_text(path.read_text().replace(old, new))

    def files():
        found = [*threadle_home.rglob("*"), *project.rglob("*")]
        return {file: file.is_file() and file.read_bytes() for file in found}

    before = files()
    code, out, err = main("run", "flow.json")
    assert (code, out, len(err.splitlines()), files()) == (1, "", 1, before)
    assert message in err


def test_a_pipeline_whose_reader_leaves_early(saying, cli):
    path = saying("{{param:q}}").save()
    argv = [*THREADLE, "run", path, "--param-file", "q=-"]
    reader, writer = os.pipe()
    os.close(reader)
    ran = subprocess.run(argv, input=b"hi", stdout=writer, stderr=subprocess.PIPE, timeout=60)
    os.close(writer)
    assert (ran.returncode, ran.stderr) == (0, b"")
    assert [job["status"] for job in json.loads(cli("jobs", "--json").out)] == ["done"]


def test_a_config_dir_that_is_a_file(main, saying, threadle_home):
    threadle_home.write_text("mine")
    code, _, err = main("run", saying("x").save())
    assert (code, threadle_home.read_text()) == (1, "mine")
    assert str(threadle_home) in err
