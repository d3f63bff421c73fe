"""Nodes that are programs: the protocol, the limits and the environment."""

import json
import os
import signal
import sys

import pytest

from tests.custom_nodes.support import custom, through
from tests.graphs import wait_for
from tests.providers.calls import working_in

DAEMON = (
    f'({sys.executable} -c \'import os; os.setsid(); os.execvp("sleep", ["sleep", "61"])\' &)'
    "; (env -i sleep 62 &); until [ -e go ]; do sleep 0.02; done\n"
)


def test_input_and_params_arrive_as_data(shelf, run, project):
    script = 'printf "%s|%s|" "$THREADLE_PARAM_MY_NOTE" "$THREADLE_PARAMS"; cat; echo; echo'
    params = [{"name": "my-note", "type": "text"}, {"name": "n", "type": "int", "default": 1}]
    folder = shelf.shell("echo", script, params=params)
    note, text = "it's $(touch x)", "é `touch x` " * 20_000
    flow = through("echo", text, params={"my-note": "{{param:note}}", "n": 7})
    result = run(flow, params={"note": note})
    assert result.outputs["out"] == f'{note}|{{"my-note":"{note}","n":"7"}}|{text}\n'
    assert not [*folder.glob("x"), *project.glob("x")]


@pytest.mark.parametrize("inherits", [False, True])
def test_the_environment(shelf, run, monkeypatch, project, inherits):
    monkeypatch.setenv("ANTHROPIC_API_KEY", "dummy")
    monkeypatch.setenv("THREADLE_PARAMS", "of an outer node")
    folder = shelf.add("env", {"command": ["env"], "env": "inherit" if inherits else "minimal"})
    env = dict(line.partition("=")[::2] for line in run(through("env")).outputs["out"].split("\n"))
    assert ("ANTHROPIC_API_KEY" in env) == inherits
    assert "THREADLE_PARAMS" not in env
    assert (env["THREADLE_NODE"], env["THREADLE_PROJECT_DIR"]) == ("env", str(project))
    assert (env["PWD"], env["HOME"]) == (str(folder), os.environ["HOME"])


def test_one_that_never_reads_blocks_nothing(shelf, run):
    shelf.shell("deaf", "head -c 300000 /dev/zero | tr '\\0' x")
    assert run(through("deaf", "y" * 2_000_000)).outputs == {"out": "x" * 300_000}


@pytest.mark.parametrize(
    ("script", "manifest", "why"),
    [
        ("echo out; echo err >&2; exit 3", {}, "failed with exit code 3: sh run.sh\nerr\nout"),
        ("kill -9 $$", {}, "was killed by signal 9"),
        ("yes", {}, "its stdout is over the limit of 4194304 characters"),
        ("yes >&2", {}, "its stderr is over the limit"),
        ("sleep 60 & sleep 60", {"timeoutMs": 200}, "timed out after 200 milliseconds: sh run.sh"),
        ("echo prose", {"output": "int"}, 'bad declares int output but not an int: "prose"'),
        ("cat", {"input": "json"}, "bad expects json input but not valid JSON"),
        ("cat", {"inputs": [{"name": "n", "type": "int"}]}, 'input "n" expects int but not an'),
        ("echo []", {"outputs": [{"name": "a"}]}, "bad declares named outputs but"),
        ("echo {}", {"outputs": [{"name": "a"}]}, 'bad: output is missing port "a"'),
        (
            """echo '{"a": 1.5}'""",
            {"outputs": [{"name": "a", "type": "int"}]},
            'output "a" declares int but not an int',
        ),
    ],
)
def test_failures_are_clear(shelf, run, script, manifest, why):
    folder = shelf.shell("bad", script, **manifest)
    result = run(through("bad"))
    assert (result.status, result.outputs) == ("failed", {})
    assert why in result.error
    assert len(result.error) < 5000
    assert working_in(folder) == []


def test_the_cap_counts_characters(shelf, run):
    shelf.add("big", {"command": [sys.executable, "-Xutf8", "-c", "print('é' * 4194304, end='')"]})
    assert run(through("big")).outputs == {"out": "é" * 4_194_304}


def test_a_timeout_gives_it_time_to_tidy_up(shelf, run):
    script = "trap 'echo bye >&2; touch tidied; exit' TERM; while :; do sleep 1 & wait; done"
    folder = shelf.shell("slow", script, timeoutMs=1500)
    assert "timed out" in run(through("slow")).error
    assert (folder / "tidied").exists()


def test_stderr_is_logged_while_it_runs(shelf, run):
    folder = shelf.shell(
        "talks", "echo early >&2; until [ -e go ]; do sleep 0.02; done; seq 50000 >&2; echo done"
    )
    lines = []

    def listen(event):
        if getattr(event, "lane", None) == "stderr":
            lines.append(event.line)
            (folder / "go").touch()

    assert run(through("talks"), on_event=listen).outputs == {"out": "done"}
    assert lines[0] == "⌁ talks: early"
    assert lines[-1].endswith("49999\n50000")
    assert sum(map(len, lines)) < 200_000


def test_named_ports(shelf, run, flow):
    script = """printf '{"got": %s, "err": null, "extra": 1}' "$(cat)" """
    inputs = [{"name": "a"}, {"name": "b", "type": "int"}, {"name": "c", "required": False}]
    shelf.shell("ports", script, inputs=inputs, outputs=[{"name": "got"}, {"name": "err"}])
    flow.prompt("one", "1").prompt("two", "").prompt("three", "3")
    custom(flow, "node", "ports", "one", into={"a": "two", "b": "three"})
    flow.output("main", "node").output("got", "node:got").output("err", "node:err")
    got = json.dumps({"a": "1\n\n", "b": "3"}, separators=(",", ":"))
    assert run(flow).outputs == {"main": got, "got": got, "err": "null"}
    flow.node("node")["bypassed"] = True
    assert run(flow).outputs == {"main": "1", "got": "1", "err": "1"}
    flow.node("node")["bypassed"], flow.node("three")["muted"] = False, True
    result = run(flow)
    assert (result.status, result.outputs) == ("failed", {})
    assert 'ports: required input "b" has no value' in result.error


def test_it_gets_an_iterators_text_once(shelf, run, flow):
    shelf.add("cat", {"command": ["cat"]})
    flow.prompt("in", "a\nb").add("each", "iterator", "in", splitMode="lines")
    assert run(custom(flow, "node", "cat", "each").output("out", "node")).outputs == {"out": "a\nb"}


def test_more_nodes_than_slots_queue(shelf, run, flow):
    folder = shelf.shell("count", "touch $$.tmp; sleep 0.2; ls *.tmp | wc -l; rm $$.tmp")
    flow.prompt("in", "x").settings(ply=3)
    for number in range(12):
        custom(flow, f"n{number}", "count", "in").output(f"o{number}", f"n{number}")
    counts = [int(text) for text in run(flow).outputs.values()]
    assert (len(counts), max(counts), working_in(folder)) == (12, 3, [])


def test_a_dry_run_starts_nothing(shelf, run):
    folder = shelf.shell("touch", "touch ran")
    assert run(through("touch"), dry_run=True).outputs == {"out": "hello"}
    assert not (folder / "ran").exists()


def test_no_grandchild_outlives_the_run(shelf, run):
    folder = shelf.shell("daemon", f"{DAEMON}echo started")
    finished = []

    def listen(event):
        if "finished in" in getattr(event, "line", ""):
            finished.append(wait_for(lambda: {"sleep 61", "sleep 62"} <= set(working_in(folder))))

    (folder / "go").touch()
    assert run(through("daemon"), on_event=listen).outputs == {"out": "started"}
    assert (finished, working_in(folder)) == ([True], [])


@pytest.mark.parametrize("ending", ["signal", "stop", "crash, stop", "crash, resume"])
def test_nothing_outlives_a_stop_or_a_crash(shelf, cli, ending):
    folder = shelf.shell("daemon", f"{DAEMON}echo done")
    running = cli.start("run", through("daemon").save())
    try:
        wait_for(lambda: {"sleep 61", "sleep 62"} <= set(working_in(folder)))
        job = cli("jobs", "--json").json[0]["id"]
        if ending != "stop":
            running.send_signal(signal.SIGKILL if "crash" in ending else signal.SIGTERM)
            running.wait(60)
        if ending.endswith("stop"):
            assert cli("stop", job).code == 0
        elif ending.endswith("resume"):
            (folder / "go").touch()
            assert cli("resume", job, "--json").json["outputs"] == {"out": "done"}
        assert working_in(folder) == []
    finally:
        (folder / "go").touch()


def test_resume_reruns_an_edited_node_only(shelf, cli, flow):
    kept = shelf.shell("kept", "echo x >> runs.log; cat")
    edited = shelf.shell("edited", "echo old")
    custom(custom(flow.prompt("in", "a"), "one", "kept", "in"), "two", "edited", "one")
    job = cli("run", flow.output("out", "two").save(), "--json").json["jobId"]
    (edited / "run.sh").write_text("echo new")
    assert cli("resume", job, "--json").json["outputs"] == {"out": "new"}
    assert (kept / "runs.log").read_text() == "x\n"


@pytest.mark.parametrize("name", ["prompt.txt", "Makefile"])
def test_an_edited_text_file_counts_but_not_one_that_the_node_writes(shelf, cli, name):
    folder = shelf.shell("reader", "echo x >> count.txt; cat [pM]*")
    (folder / "count.txt").touch()
    graph = through("reader").save()
    for text, calls in (("one", 1), ("one", 1), ("two", 2), ("two", 2), ("one", 2)):
        (folder / name).write_text(text)
        done = cli("run", graph, "--reuse", "--json").json
        assert done["outputs"] == {"out": text}
        assert (folder / "count.txt").read_text() == "x\n" * calls
    (folder / name).write_text("three")
    assert cli("resume", done["jobId"], "--json").json["outputs"] == {"out": "three"}


def test_a_link_to_another_of_its_folders_is_an_edit(shelf, cli):
    folder = shelf.shell("versions", "sh latest/main.sh")
    for version in "12":
        (folder / version).mkdir()
        (folder / version / "main.sh").write_text(f"echo {version}")
    for version in "12":
        (folder / "latest").unlink(missing_ok=True)
        (folder / "latest").symlink_to(version)
        done = cli("run", through("versions").save(), "--reuse", "--json")
        assert done.json["outputs"] == {"out": version}


def test_a_large_file_is_no_obstacle_and_its_change_counts(shelf, cli):
    model = shelf.shell("large", "head -c 3 model.bin") / "model.bin"
    for text in ("old", "new"):
        model.write_text(text)
        os.truncate(model, 2 << 30)
        done = cli("run", through("large").save(), "--reuse", "--json")
        assert done.json["outputs"] == {"out": text}


def test_a_script_with_no_interpreter_line_is_the_shell_s(shelf, run):
    (shelf.add("bare", {"command": ["./run", "a b"]}, run='echo "$1"') / "run").chmod(0o755)
    assert run(through("bare"), check=True).outputs == {"out": "a b"}
