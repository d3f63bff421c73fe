"""`threadle nodes`."""

import functools
import json
import os
import pty
import subprocess
import sys
from pathlib import Path

import pytest

from tests.custom_nodes.support import Shelf, commit_all, git, through
from tests.providers.calls import working_in

CAT = {"command": ["cat"]}


@pytest.fixture
def nodes(cli):
    return functools.partial(cli, "nodes")


def listed(nodes):
    return {row["id"]: row["status"] for row in nodes("--json").json}


@pytest.mark.parametrize("kind", ["python", "command"])
def test_a_new_node_runs(nodes, kind):
    assert nodes("new", "My Node", "--kind", kind).code == 0
    tried = nodes("test", "my-node", "--param", "suffix=?", stdin="{{param:x}} hi")
    assert (tried.code, tried.out) == (0, "{{PARAM:X}} HI?\n")
    assert '"my-node" already exists' in nodes("new", "my-node").err


def test_a_new_typescript_node_runs(nodejs, nodes):
    nodes("new", "loud", "--kind", "ts")
    assert nodes("test", "loud", "--input", "hi").out == "HI!\n"


def test_test_with_named_ports_and_a_failure(nodes, shelf):
    ports = [{"name": "a"}, {"name": "b", "type": "int"}]
    shelf.add("both", {**CAT, "inputs": ports, "outputs": ports})
    assert nodes("test", "both", "--input", "x", "--in", "b=2").json == {"a": "x", "b": "2"}
    failed = nodes("test", "both", "--in", "a=", "--in", "b=two", "--json")
    assert (failed.code, failed.json["status"]) == (1, "failed")
    assert 'input "b" expects int' in failed.err


@pytest.mark.parametrize(("answer", "out"), [("y", "HI!\n"), ("n", "")])
def test_a_project_node_is_confirmed_on_the_terminal(nodes, cli, answer, out):
    nodes("new", "ours", "--project")
    assert "not yet confirmed" in nodes("test", "ours", "--input", "hi").err
    keyboard, terminal = pty.openpty()
    running = cli.start("nodes", "test", "ours", "--input", "hi", stdin=terminal, stderr=terminal)
    os.close(terminal)
    with os.fdopen(keyboard, "r+b", buffering=0) as screen:
        shown = b""
        while b"[y/N]" not in shown:
            shown += screen.read(4096)
        screen.write(f"{answer}\n".encode())
        assert running.communicate(timeout=60)[0] == out
        assert (b"not yet confirmed" in screen.read(4096)) == (answer == "n")
    assert b"python node.py" in shown
    assert nodes("test", "ours", "--input", "hi").out == out
    assert "belongs to the project" in nodes("remove", "ours").err


def test_disable_enable_and_remove(nodes, shelf, refusal, run):
    shelf.add("cat", CAT)
    nodes("disable", "cat")
    assert json.loads((shelf.path / ".disabled.json").read_text()) == ["cat"]
    assert listed(nodes) == {"cat": "disabled"}
    assert "threadle nodes enable cat" in refusal(through("cat"))
    nodes("enable", "cat")
    assert run(through("cat")).status == "done"
    kept = Path(nodes("remove", "cat", "--json").json["path"])
    assert (listed(nodes), json.loads((kept / "node.json").read_text())) == ({}, CAT)


def test_remove_takes_a_link_or_an_invalid_node_and_nothing_else(nodes, shelf, tmp_path):
    shelf.add("broken", node_json="{")
    (shelf.path / "linked").symlink_to(source := Shelf(tmp_path).add("source", CAT))
    assert "invalid node.json" in nodes().out
    assert [nodes("remove", name).code for name in ("..", "", "linked", "broken")] == [1, 1, 0, 0]
    assert (list(shelf.path.iterdir()), (source / "node.json").exists()) == ([], True)


@pytest.mark.parametrize(
    "words", [["lsit"], ["new"], ["new", "a", "--kind", "rust"], ["new", "!"], ["--input", "x"]]
)
def test_usage_errors(nodes, words):
    assert nodes(*words).code == 2


def test_importing_and_listing_execute_nothing(nodes, shelf, tmp_path):
    ran = tmp_path / "ran"
    source = Shelf(tmp_path).add(
        "Quiet Node",
        node_py=f"open({str(ran)!r}, 'w').close()\ndef run(text): return text",
        package_json=json.dumps({"scripts": {"install": f"touch {ran}"}}),
        _gitattributes="* filter=mine",
    )
    (source / "secret").symlink_to(tmp_path)
    commit_all(source)
    (hooks := tmp_path / "hooks").mkdir()
    (hooks / "post-checkout").write_text(f"#!/bin/sh\ntouch {ran}\n")
    (hooks / "post-checkout").chmod(0o755)
    git(source, "config", "--global", "core.hooksPath", hooks)
    git(source, "config", "--global", "filter.mine.smudge", f"touch {ran}; cat")
    subprocess.run(["git", "clone", "-q", "--bare", source, bare := f"{source}.git"], check=True)
    for place in (source.as_uri(), bare, source):
        assert nodes("import", place).code == 0
        assert listed(nodes) == {"quiet-node": "ready"}
        files = {path.name for path in (shelf.path / "quiet-node").iterdir()}
        assert files == {"node.py", "package.json", ".gitattributes"}
        nodes("remove", "quiet-node")
    assert not ran.exists()
    git(tmp_path, "clone", source, "plain")
    assert ran.exists()


def test_a_pack_comes_in_but_for_its_bad_nodes(nodes, shelf, tmp_path, run):
    pack = Shelf(tmp_path / "nodes")
    script = pack.add("dir", {"id": "good", "command": ["./run"]}, run="#!/bin/sh\necho hi") / "run"
    script.chmod(0o755)
    pack.add("bad", {"command": []})
    pack.add("taken", CAT)
    pack.add("docs", readme_md="")
    shelf.add("mine", {"id": "taken", **CAT})
    done = nodes("import", tmp_path, "--json")
    errors = {row["id"]: row["error"] for row in done.json}
    assert (done.code, errors.keys()) == (1, {"bad", "good", "taken"})
    assert errors["bad"].startswith("import rejected — ")
    assert '"taken" already exists' in errors["taken"]
    assert {path.name for path in shelf.path.iterdir()} == {"good", "mine"}
    assert run(through("good")).outputs == {"out": "hi"}


@pytest.mark.parametrize(
    ("source", "why"),
    [
        (".", "holds no node"),
        ("startr", 'did you mean "starter"'),
        ("file:///none", "cannot clone"),
    ],
)
def test_nothing_to_import(nodes, source, why):
    done = nodes("import", source)
    assert (done.code, listed(nodes)) == (1, {})
    assert why in done.err


def test_an_import_keeps_empty_folders_and_names_what_it_leaves(nodes, shelf, tmp_path):
    source = Shelf(tmp_path).add("tool", CAT)
    for folder in ("out", ".venv/bin"):
        (source / folder).mkdir(parents=True)
    (source / "settings").symlink_to("node.json")
    done = nodes("import", source)
    assert {path.name for path in (shelf.path / "tool").iterdir()} == {"node.json", "out"}
    assert "links are not copied: settings" in done.err
    assert "its .venv is not copied" in done.err


def test_a_manifest_that_never_ends_blocks_nothing(nodes, shelf):
    os.mkfifo(shelf.add("pipe") / "node.json")
    assert "not a regular file" in nodes("--json").json[0]["error"]


@pytest.mark.skipif(sys.platform != "linux", reason="needs a subreaper")
def test_test_leaves_no_process_that_has_hidden(nodes, shelf):
    script = "env -i setsid sh -c ': > up; exec sleep 30' & until [ -e up ]; do sleep 0.02; done"
    folder = shelf.shell("daemon", script)
    assert (nodes("test", "daemon", "--input", "x").code, working_in(folder)) == (0, [])
