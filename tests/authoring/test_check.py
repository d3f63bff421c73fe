import json
import os
import subprocess
from pathlib import Path

import pytest

from tests.examples.bundled import ENTRIES
from tests.graphs import Flow
from threadle import NoConfig, NodeType
from threadle.graph.model import graph_from
from threadle.graph.node_type import Wires
from threadle.sdk.wire_rules import breaches, wire_rules


def base(**top):
    return Flow(**top).prompt("p", "x").output("out", "p")


def found(report, key):
    return [(each["node"], each["place"]) for each in report[key]]


@pytest.mark.parametrize("name", ENTRIES)
def test_bundled_graphs_are_clean(main, name):
    subprocess.run(["git", "init", "-q"], check=True)
    assert main("check", name, "--strict").code == 0


def test_every_refusal_has_its_node_and_place(main, saved):
    flow = base(ply=2).add("d", "delay", "p", ms="soon").add("o", "output").add("t", "promt")
    code, out, _ = main("check", flow.save(), "--json")
    assert (code, json.loads(out)["ok"], saved()) == (1, False, {})
    assert set(found(json.loads(out), "errors")) == {
        *((None, None), ("d", "nodes[2].data.ms"), ("o", "nodes[3]"), ("t", "nodes[4]"))
    }


def test_a_file_that_does_not_load_is_reported_too(main, write):
    report = main("check", write("a.json", '{"name": "x",\n}'), "--json").json
    assert found(report, "errors")[0][1].startswith("line ")
    report = main("check", base().prompt("q", "x", retry=11).save(), "--json").json
    assert found(report, "errors") == [(None, "nodes[2].retry")]
    report = main("check", base().add("q", "prompt", textFile="no.md").save(), "--json").json
    assert found(report, "errors") == [("q", "nodes[2].data.textFile")]
    assert main("check", "nothing", "--json").json["status"] == "refused"


def test_a_members_fault_is_placed_at_its_frame(main, write):
    write("sub.json", Flow().add("d", "delay", ms=-1))
    flow = base().add("f", "group", "p", graphFile="sub.json").output("o", "f")
    assert found(main("check", flow.save(), "--json").json, "errors") == [("f/d", "nodes[2]")]


def judged(*arms):
    flow = Flow().prompt("p", "x").add("j", "judge", "p", matchers=[])
    return flow.add("k", "knot", *arms, strategy="first").output("out", "k")


def looping():
    flow = Flow().prompt("p", "x").agent("a", "p").add("u", "until", "a")
    return flow.wire("u:reenter", "a").output("out", "u:exhausted")


@pytest.mark.parametrize(
    ("flow", "words", "where"),
    [
        (base().convert("c", "", "p"), "reaches no output", ("c", "nodes[2]")),
        (judged("j:pass", "j:unsure"), 'arm "fail" goes nowhere', ("j", "nodes[1]")),
        (looping(), "in a loop, and the graph has no spend ceiling", ("a", "nodes[1]")),
        (base().add("u", "until", "p").output("o", "u"), "never loops", ("u", "nodes[2]")),
        (base(params=[{"name": "q"}]), "is never used", (None, "params[0]")),
        (
            base().prompt("q", "{{param:a}}").output("o", "q"),
            "is not declared",
            ("q", "nodes[2].data.text"),
        ),
        (
            base().prompt("q", "{{ params.a }}").output("o", "q"),
            "write {{param:a}}",
            ("q", "nodes[2].data.text"),
        ),
        (base().prompt("q", "y").wire("p", "q", "out"), "takes no input", ("q", "edges[1]")),
        (base().add("n", "note").wire("n", "out"), "carries nothing", ("n", "edges[1]")),
        (base().wire("p", "out"), "is there twice", ("out", "edges[1]")),
        (base().output("o", "p", wibble=1), 'the field "wibble"', ("o", "nodes[2].data")),
        (base().output("o", "p", subOf="p"), "is not a frame", ("o", "nodes[2]")),
        (Flow().prompt("p", "").output("o", "p"), "it is empty", ("p", "nodes[0].data.text")),
        (Flow(), "no output node", (None, "nodes")),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_warning_fails_only_a_strict_check(main, flow, words, where):
    report = main("check", flow.save(), "--json").json
    assert (report["ok"], found(report, "warnings")) == (True, [where])
    assert words in report["warnings"][0]["message"]
    code, out, _ = main("check", "flow.json", "--strict")
    assert (code, words in out) == (1, True)
    assert words in main("import", "flow.json").out


def test_what_the_machine_lacks_fails_nothing(cli):
    flow = Flow(params=[{"name": "n", "type": "int"}]).settings(spendTripwireUsd=1)
    flow.prompt("p", "{{param:n}}").agent("any", "p").agent("c", "any", provider="codex", model="")
    flow.add("x", "from-a-plugin", "c").add("n", "custom", "x", ref={"name": "mine"})
    flow.add("gate", "approval", "n").output("out", "gate").save()
    report = cli("check", "flow.json", "--strict", "--json").json
    assert (report["ok"], report["errors"]) == (True, [])
    assert {each["node"] for each in report["missing"]} == {None, "any", "c", "x", "n"}
    assert cli("check", "flow.json", "--ready").code == 1
    imported = cli("import", "flow.json", "--json").json
    assert imported["missing"] == [each["message"] for each in report["missing"]]


def test_the_wire_rules_are_data_that_a_plugin_adds_to():
    types = {
        "a": NodeType("a", "", NoConfig, None, wires=Wires(max_out=1, never_feeds=("a",))),
        "b": NodeType("b", "", NoConfig, None, wires=Wires(fed_by=("a",))),
    }
    rules = json.loads(json.dumps(wire_rules(types)))
    assert rules["fits"]["int"] == ["int", "text", "float"]
    flow = Flow().add("a1", "a").add("a2", "a", "a1").add("b1", "b", "a1")
    graph = graph_from(flow.add("b2", "b", "a1", "b1").document)
    assert [(each.node, each.is_harmless) for each in breaches(graph, graph.edges, rules)] == [
        *(("a2", False), ("b2", False), ("a1", True))
    ]


def test_the_setup_needs_one_agent_and_sound_settings(cli, main, write, threadle_home):
    code, out, _ = cli("check")
    assert (code, out.split()[:2], "!!  agents" in out) == (1, ["ok", "runtime"], True)
    assert main("check").code == 0
    write(threadle_home / "settings.json", "{")
    code, out, _ = main("check")
    assert (code, "!!  config" in out) == (1, True)


def test_a_cli_that_lacks_a_flag(cli, write, monkeypatch):
    Path(write("bin/codex", "#!/bin/sh\necho 9.1.0 --json --cd --models\n")).chmod(0o755)
    monkeypatch.setenv("PATH", f"{Path('bin').absolute()}{os.pathsep}{os.defpath}")
    assert cli("check").code == 0
    code, out, _ = cli("check", "--providers")
    assert code == 1
    assert "9.1.0 lacks --skip-git-repo-check, -c, -s, --ignore-rules, --model, --output" in out


@pytest.mark.parametrize("provider", ["claude-code", "opencode", "codex"])
def test_the_real_clis_have_the_flags(cli, real_cli, provider):
    real_cli(provider)
    rows = {row["id"]: row for row in cli("check", "--providers", "--json").json["checks"]}
    assert rows[provider]["ok"], rows[provider]["detail"]
