"""What is refused before anything runs."""

import subprocess
import sys

import pytest

from tests.custom_nodes.support import Shelf, custom, through


def test_a_missing_node_is_refused_unless_muted(shelf, run, refusal):
    shelf.add("shout", {"command": ["cat"]})
    why = refusal(through("shuot"))
    assert 'custom node "shuot" is not installed or is disabled — did you mean "shout"?' in why
    assert run(through("shuot", muted=True)).status == "done"


@pytest.mark.parametrize(
    ("params", "why"),
    [
        ({}, 'param "width" not an int: "" — it has no default'),
        ({"width": "5"}, 'param "width" 5 is below min 10'),
        ({"width": "{{param:n}}"}, 'param "width" 999 is above max 99'),
        ({"width": 10, "mode": "x"}, 'param "mode" "x" is not one of fold, strip'),
        ({"width": 10, "Mode": "strip"}, 'no param "Mode" — did you mean "mode"?'),
        ({"width": 10, "note": "a\0b"}, "holds a NUL character"),
        ({"width": 10, "note": "é" * 70_000}, 'Send the text of "note" through an input'),
    ],
)
def test_bad_params(shelf, refusal, params, why):
    declared = [
        {"name": "width", "type": "int", "min": 10, "max": 99},
        {"name": "mode", "type": "choice", "options": ["fold", "strip"]},
        {"name": "note", "type": "text"},
    ]
    shelf.add("wrap", {"command": ["cat"], "params": declared})
    flow = through("wrap", params=params)
    flow.document["params"] = [{"name": "n", "default": "999"}]
    assert why in refusal(flow)


def test_the_longest_param_arrives_and_a_stale_one_is_dropped(shelf, run):
    shelf.shell("count", 'printf %s "$THREADLE_PARAMS"', params=[{"name": "p", "type": "text"}])
    result = run(through("count", params={"p": "x" * 130_000, "stale": "1"}))
    assert result.outputs == {"out": '{"p":"' + "x" * 130_000 + '"}'}


def test_wires_are_checked_against_the_installed_ports(shelf, refusal, flow):
    inputs = [{"name": "a", "maxConnections": 2}, {"name": "b"}]
    outputs = [{"name": "x", "maxConnections": 1}, {"name": "reenter"}]
    shelf.add("ports", {"command": ["cat"], "inputs": inputs, "outputs": outputs})
    custom(flow.prompt("in", "1"), "node", "ports", "in", "in", into={"a": "in", "c": "in"})
    why = refusal(flow.output("out", "node", "node:x", "node:y"))
    assert 'required input "b" is not wired' in why
    assert 'arrives at the port "c", but its inputs are a, b' in why
    assert 'input "a" takes 2 wire(s) but has 3' in why
    assert 'output "x" takes 1 wire(s) but has 2' in why
    assert 'leaves by the port "y"' in why
    assert "rename the port" in refusal(flow.wire("node:reenter", "in"))


@pytest.mark.parametrize("source", ["prompt", "data", "custom"])
@pytest.mark.parametrize(
    ("given", "wanted", "fits"),
    [
        *[("int", "float", True), ("text", "int", True), ("json", "text", True)],
        *[("bool", "json", True), ("float", "int", False), ("json", "float", False)],
    ],
)
def test_typed_lanes(shelf, run, refusal, flow, source, given, wanted, fits):
    shelf.add("gives", {"command": ["cat"], "output": given})
    shelf.add("wants", {"command": ["cat"], "input": wanted})
    if source == "custom":
        custom(flow.prompt("in", "1"), "source", "gives", "in")
    else:
        flow.add("source", source, text="1", value="1", valueType=given)
    custom(flow, "node", "wants", "source")
    if fits:
        assert run(flow).nodes["node"].status == "success"
    else:
        assert f'expects {wanted}, but node "source" gives {given}' in refusal(flow)


@pytest.mark.parametrize(
    ("content", "mode", "why"),
    [
        (b"#!/bin/sh\ncat\n", 0o644, "is not executable"),
        (b"#!/bin/sh\r\ncat\r\n", 0o755, "Windows line ending"),
        (b"\xef\xbb\xbf#!/bin/sh\ncat\n", 0o755, "BOM"),
        (b"#! /no/python3 -u\n", 0o755, "names /no/python3, which is not here"),
    ],
)
def test_a_script_that_cannot_start(shelf, refusal, content, mode, why):
    script = shelf.add("script", {"command": [".\\run"]}) / "run"
    script.write_bytes(content)
    script.chmod(mode)
    assert why in refusal(through("script"))


def test_without_nodejs_only_those_nodes_are_refused(shelf, run, refusal, monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    shelf.add("ts", node_ts="")
    shelf.add("py", node_py="def run(text): return text")
    assert "needs Node.js" in refusal(through("ts"))
    assert run(through("py")).outputs == {"out": "hello"}


def test_a_damaged_list_of_disabled_nodes_is_not_passed_over(shelf, refusal):
    shelf.add("cat", {"command": ["cat"]})
    (shelf.path / ".disabled.json").write_text('["cat"')
    assert "invalid .disabled.json" in refusal(through("cat"))


def test_a_graph_with_no_custom_node_imports_little(shelf):
    shelf.add("cat", {"command": ["cat"]})
    script = """if True:
        import sys, threadle
        threadle.run("hello-wire")
        print(*sorted(name for name in sys.modules if name.startswith("threadle_custom_nodes.")))
    """
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True)
    assert loaded.split() == ["threadle_custom_nodes.node_type"]


class TestProjectNodes:
    @pytest.fixture
    def folder(self, project):
        return Shelf(project / ".threadle/nodes").shell("ours", "cat words")

    def test_one_runs_only_as_it_was_confirmed(self, folder, run, refusal):
        (folder / "words").write_text("first")
        assert 'the project\'s node "ours"' in refusal(through("ours"))
        assert run(through("ours"), accept_imported=True).outputs == {"out": "first"}
        assert run(through("ours", "another graph")).outputs == {"out": "first"}
        (folder / "words").write_text("second")
        assert "not yet confirmed" in refusal(through("ours"))

    def test_its_dependencies_and_links_are_covered(self, folder, run, refusal, tmp_path):
        (folder / "words").touch()
        (folder / "node_modules").symlink_to(tmp_path)
        (tmp_path / "loop").symlink_to(folder)
        assert run(through("ours"), accept_imported=True).status == "done"
        (tmp_path / "index.js").touch()
        assert "not yet confirmed" in refusal(through("ours"))

    def test_a_dry_or_muted_run_confirms_nothing(self, folder, run, refusal):
        assert run(through("ours"), dry_run=True, accept_imported=True).status == "done"
        assert run(through("ours", muted=True), accept_imported=True).status == "done"
        assert "not yet confirmed" in refusal(through("ours"))

    def test_an_edit_during_the_run_is_not_run(self, folder, shelf, run, flow):
        shelf.shell("editor", f"echo 'touch ran' > {folder}/run.sh")
        custom(custom(flow.prompt("in", "x"), "one", "editor", "in"), "two", "ours", "one")
        assert "has changed since you confirmed it" in run(flow, accept_imported=True).error
        assert not (folder / "ran").exists()

    def test_it_cannot_replace_an_installed_node(self, folder, shelf, run):
        shelf.shell("ours", "echo installed")
        assert run(through("ours")).outputs == {"out": "installed"}
