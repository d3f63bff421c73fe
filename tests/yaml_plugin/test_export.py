"""A graph does the same after it has been written as YAML."""

import json
import random
from pathlib import Path

import pytest
import yaml

import threadle
from tests.engine.test_property import random_flow
from tests.examples.bundled import ENTRIES
from threadle.actions.running import plan_for
from threadle.graph.portable import without
from threadle_yaml.emitting import to_yaml
from threadle_yaml.scalars import plain
from threadle_yaml.tree import parse
from threadle_yaml.writing import write as as_yaml


def meaning(app, name):
    """All that a run goes by: each node's settings, and its wires in their order."""
    target = threadle.find_target(app, name)
    plan = plan_for(app, target, threadle.RunOptions(), lambda node: True)

    def facts(planned):
        node = planned.node
        flags = (node.muted, node.bypassed, node.continue_on_error, node.retry, node.sub_of)
        wires = [
            [(wire.source.id, wire.port, wire.target.id, wire.target_port) for wire in each]
            for each in (planned.sources, planned.reentries)
        ]
        flow = node.flow and without(vars(node.flow), ("params",))
        data = without(node.data, ("type", "size", "graphFile"))
        return node.id, node.type, data, flags, wires, flow, [each.id for each in planned.waits]

    params = [vars(param) for param in target.graph.params]
    top = (target.graph.name, vars(target.graph.settings), target.graph.document.get("output"))
    # Where a frame or a step is drawn only decides which of two starts first.
    in_order = sorted(
        plan.nodes, key=lambda each: each.id if each.members or each.node.flow else ""
    )
    return top, params, len(plan.problems), [*map(facts, in_order)]


def rehearsed(app, name):
    graph = threadle.find_target(app, name).graph
    params = {param.name: "true" for param in graph.params if not param.default}
    options = {"app": app, "params": params, "dry_run": True, "approve_all": True, "check": False}
    try:
        result = threadle.run(name, **options)
    except threadle.Refused as refusal:
        return len(refusal.problems)
    return result.status, result.outputs


@pytest.mark.slow
@pytest.mark.parametrize("name", ENTRIES)
def test_a_bundled_graph(name, main, threadle_app):
    assert main("export", name, "out.json").code == main("export", "out.json", "out.yaml").code == 0
    assert meaning(threadle_app, "out.yaml") == meaning(threadle_app, "out.json")
    assert main("export", name, "direct.yaml").code == 0
    # Its delays would take minutes.
    if "uses: delay" not in Path("out.yaml").read_text():
        assert rehearsed(threadle_app, "direct.yaml") == rehearsed(threadle_app, name)


@pytest.mark.parametrize("seed", range(0, 200, 8))
def test_a_random_graph(seed, threadle_app, write):
    flow = random_flow(seed)
    path = write(as_yaml(threadle_app, flow.document).encode())
    assert meaning(threadle_app, path) == meaning(threadle_app, flow.save())


def test_a_for_each_frame_with_ids_that_no_step_could_have(main, flow):
    flow.prompt("My list", "a\nb").add("split.it", "iterator", "My list", splitMode="lines")
    flow.add("each", "group", "split.it", forEach=True).convert("no", "<{{input}}>", subOf="each")
    assert main("export", flow.output("out", "each").save(), "out.yaml").code == 0
    printed = main("run", "out.yaml", "--print").out
    assert (printed, "<b>" in printed) == (main("run", "flow.json", "--print").out, True)


def test_steps_come_back_in_their_short_forms(main, write):
    text = """\
name: Round trip
budget: 2

params:
  issue: {type: int}
  test: pytest -x

steps:
  plan:
    agent: |
      Plan issue {{ params.issue }}.

      Say: no more.
    model: haiku
    returns: {files: [text]}
    timeout: 10m

  each:
    if: plan.files | length > 0
    for: plan.files
    steps:
      test:
        after: []
        run: "{{ params.test }} ./{{ item }}"
        optional: true

  wait:
    uses: delay
    with: {ms: 5}
    input: x

output: "{{ plan }}"
"""
    assert main("export", write(text), "out.json").code == 0
    assert yaml.safe_load(main("export", "out.json", "-", "--format", "yaml").out) == (
        yaml.safe_load(text)
    )


def test_an_export_needs_no_other_file(main, write, flow):
    write("Hello, {{ params.who }}", "lib/hello.md")
    write("params: {who: }\nsteps: {say: {text: {file: hello.md}}}", "lib/inner.yaml")
    write(
        "steps: {say: {workflow: inner.yaml, with: {who: Bo}}}\noutput: <{{ say }}>", "lib/a.yaml"
    )
    flow.prompt("p", "old").add("g", "group").convert("c", "{{input}}!", "p", subOf="g")
    flow.save("lib/old.json")
    write("""
        steps: {say: {workflow: lib/a.yaml}, old: {workflow: lib/old.json}}
        output: x{{ say }}{{ old }}
    """)
    assert main("export", "flow.yaml", "out.yaml").code == 0
    Path("lib").rename("gone")
    assert main("run", "out.yaml", "--print").out == "x<Hello, Bo>old!\n"


def test_the_format_comes_from_the_name_or_the_flag(main):
    assert json.loads(main("export", "hello-wire", "-").out)["nodes"]
    assert main("export", "hello-wire", "--format", "yaml").code == 0
    (path,) = Path().glob("threadle-*.yaml")
    assert main("run", path, "--print").out == main("run", "hello-wire", "--print").out
    assert main("export", "hello-wire", "out.json", "--format", "yaml").code == 2
    assert main("export", "hello-wire", "--format", "toml").code == 2


PIECES = [
    *"\n\n\t\r :#-?,[]{}&*!|>'\"%@`\\a1.",
    "\x85",
    "\u2028",
    "\ufeff",
    "\0",
    "😀",
    "é",
    "\xa0",
]
PIECES += ["no", "null", "~", "true", "1e3", "0x1", "2027-01-01", "---", "...", "<<", " #{{", "="]


@pytest.mark.parametrize("seed", range(5))
def test_any_text_is_written_so_that_it_reads_back(seed):
    rng = random.Random(seed)

    def text():
        return "".join(rng.choices(PIECES, k=rng.choice([0, 1, 1, 2, 3, 6])))

    def value(depth):
        kind = rng.randrange(5 if depth else 3)
        if kind < 3:
            return text() if kind else rng.choice([None, True, 0, -2, 1.5, 1e-7])
        members = [value(depth - 1) for _ in range(rng.randrange(3))]
        return members if kind == 3 else {text(): each for each in members}

    for _ in range(400):
        data = {text(): value(3), "last": text()}
        assert plain(parse(to_yaml(data))) == data
