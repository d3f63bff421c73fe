import json
import random
from pathlib import Path

import pytest

from tests.graphs import Flow
from threadle_authoring.subworkflows import save_subworkflow

pytestmark = pytest.mark.slow


@pytest.fixture
def chain():
    flow = Flow(params=[{"name": "m", "default": "a"}, {"name": "q", "default": "x"}], mine=1)
    flow.prompt("p", "{{param:q}}").convert("a", "{{param:m}}({{input}})", "p", retry=2)
    return flow.convert("b", "b({{input}})", "a").output("out", "b")


@pytest.fixture
def other():
    return Flow(name="Other").prompt("p", "y").output("out")


def save(main, graph, name="Two Steps"):
    return main("subworkflow", "save", graph, name, "--node", "a", "--node", "b", "--json")


def test_between_files(main, chain, other, write):
    assert save(main, chain.save()).json["frame"] == "two-steps"
    parent, child = (json.loads(Path(n).read_text()) for n in ("flow.json", "two-steps.json"))
    assert ([node["id"] for node in parent["nodes"]], parent["mine"]) == (
        ["p", "two-steps", "out"],
        1,
    )
    assert (child["params"], child["nodes"][0]["retry"]) == ([{"name": "m", "default": "a"}], 2)
    assert main("check", "two-steps.json", "--strict").code == 0
    write("in/other.json", other)
    main("subworkflow", "use", "in/other.json", "two-steps.json", "--from", "p", "--to", "out")
    edited = Flow(**child).convert("c", "c({{input}})", "b")
    write("two-steps.json", edited)
    assert main("run", "flow.json", "--print").out == "c(b(a(x)))\n"
    assert main("run", "in/other.json", "--print").out == "c(b(a(y)))\n"


def test_it_goes_into_a_wire_that_is_there(main, write):
    write("loud.json", Flow(name="Loud", kind="subgraph").convert("c", "{{input}}!"))
    flow = Flow().prompt("p", "x").prompt("q", "y")
    flow.add("j", "judge", "p", matchers=[{"port": "pass", "kind": "contains", "pattern": "x"}])
    flow.add("k", "knot", "j:pass", "q", strategy="concat", separator="|").output("out", "j:pass")
    flow.output("both", "k").save()
    main("subworkflow", "use", "flow.json", "loud.json", "--from", "j", "--to", "k", "--to", "out")
    assert main("run", "flow.json", "--json").json["outputs"] == {"out": "x!", "both": "x!|y"}
    edges = json.loads(Path("flow.json").read_text())["edges"]
    assert [e["sourceHandle"] for e in edges if e["target"] == "loud"] == ["out:pass"]


def test_between_saved_graphs(main, chain, other, threadle_app):
    graphs = threadle_app.graphs
    graphs.save("one", chain.document)
    graphs.save("two", other.document)
    source = save(main, "one").json["source"]
    main("subworkflow", "use", "Other", "Two Steps", "--from", "p", "--to", "out")
    graphs.save(source, Flow(**graphs.load(source).document).convert("c", "c", "b").document)
    assert main("run", "one", "--print").out == "c\n\nb(a(x))\n"
    assert main("run", "two", "--print").out == "c\n\nb(a(y))\n"
    graphs.path(source).unlink()
    assert main("run", "two", "--print").out == "b(a(y))\n"


def test_an_import_stays_a_strangers(main, chain, other, threadle_app):
    source = save(main, main("import", chain.save(), "--json").json["id"]).json["source"]
    threadle_app.graphs.save("mine", other.document)
    main("subworkflow", "use", "mine", source, "--from", "p", "--to", "out")
    assert "came in by import" in main("run", "mine").err
    threadle_app.graphs.path(source).unlink()
    assert "linked frame with no members" in main("run", "mine").err


@pytest.mark.parametrize(
    ("words", "why"),
    [
        (["save", "flow.json", "N", "--node", "aa"], 'there is no node "aa"'),
        (["save", "flow.json", "N"], "--node"),
        (["save", "flow.json", "Flow", "--node", "a"], "exists already"),
        (["save", "hello-wire", "N", "--node", "a"], "cannot be changed"),
        (["use", "flow.json", "flow.json"], "cannot contain itself"),
        (["use", "flow.json", "hello-wire"], "cannot link"),
        (["use", "flow.json", "flow.json", "--to", "nope"], 'there is no node "nope"'),
        (["use", "flow.json", "flow.json", "--node", "a"], "--node goes with"),
        (["sve", "flow.json", "N"], 'did you mean "save"'),
    ],
)
def test_a_refusal_changes_nothing(main, chain, words, why):
    before = chain.save().read_bytes()
    assert why in main("subworkflow", *words).err
    assert {path.name: path.read_bytes() for path in Path().iterdir()} == {"flow.json": before}


@pytest.mark.parametrize("seed", range(30))
def test_saving_any_selection_and_exporting_keep_the_outputs(seed, run, main, threadle_app):
    pick = random.Random(seed)
    flow, ids = Flow().prompt("n0", "a").prompt("n1", "b"), ["n0", "n1"]
    for number in range(2, 8):
        at = {"position": {"x": number, "y": pick.randrange(3)}} if seed % 3 == 0 else {}
        sources = pick.sample(ids, pick.randint(1, 2))
        flow.add(f"n{number}", "knot", *sources, strategy="concat", separator=str(number), **at)
        ids.append(f"n{number}")
    for node in ids[5:]:
        flow.output(f"out-{node}", node)
    pick.shuffle(flow.document["edges"])
    expected, target = run(flow).outputs, str(flow.save())
    if seed % 2:
        threadle_app.graphs.save(target := "g", flow.document)
    first = pick.sample(ids, pick.randint(1, 4))
    frame = save_subworkflow(threadle_app, target, first, "One").frame
    assert run(target).outputs == expected
    rest = [node for node in ids if node not in first]
    save_subworkflow(threadle_app, target, [frame, *pick.sample(rest, 2)], "Two")
    assert run(target).outputs == expected
    assert run(main("export", target, "-").json).outputs == expected
