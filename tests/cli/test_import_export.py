import json
import re
from pathlib import Path

import pytest

UNCONFIRMED = "imported workflow not yet confirmed"


@pytest.fixture
def asking(flow):
    return flow.prompt("p", "x").agent("a", "p", model="m").output("out", "a")


def test_import_makes_a_new_graph(main, saying, saved):
    flow = saying("x", id="theirs", confirmedAt=1, createdAt=1).settings(spendTripwireUsd=2)
    flow.node("out").update(status="error", lastRunId="job")
    line = main("import", flow.save()).out.splitlines()[0]
    document = saved()[re.fullmatch(r'✓ imported workflow "Test" \(([0-9a-f]{8})\)', line)[1]]
    assert (document["origin"], document["settings"]) == ("imported", {"spendTripwireUsd": 2})
    assert document["nodes"][1] == {"id": "out", "type": "output", "data": {}, "status": "idle"}
    assert document["createdAt"] > 1
    assert UNCONFIRMED in main("run", document["id"]).err


def test_import_refuses_a_wrong_field_but_not_a_missing_plugin(main, flow, saved):
    ran = main("import", flow.add("d", "delay", ms="soon").save())
    assert (ran.code, saved()) == (1, {})
    assert 'flow.json: node "d": data.ms: must be' in ran.err
    flow.node("d")["type"] = "not-installed"
    assert 'before it can run: node "d": unknown node type' in main("import", flow.save()).out
    assert "cannot read gone.json" in main("import", "gone.json").err


def test_an_import_is_confirmed_by_its_content(main, asking, scripted, threadle_app):
    graph_id = main("import", asking.agent("off", "p", muted=True).save(), "--json").json["id"]
    refused = main("run", graph_id, "--approve-all")
    assert (refused.code, scripted.requests) == (1, [])
    assert UNCONFIRMED in refused.err
    assert 'node "a": scripted, model m, access ask' in refused.err
    assert re.search(r'node "off": .* \(muted\)', refused.err)
    assert main("run", graph_id, "--accept-imported").code == main("run", graph_id).code == 0
    path = threadle_app.graphs.path(graph_id)
    path.write_text(path.read_text().replace('"text": "x"', '"text": "other"'))
    assert UNCONFIRMED in main("run", graph_id).err


def test_import_can_confirm_at_once(main, asking):
    graph_id = main("import", asking.save(), "--accept-imported", "--json").json["id"]
    assert main("run", graph_id).code == 0


@pytest.mark.parametrize(
    "full",
    [
        {"access": "full"},
        {"permissionMode": "bypassPermissions"},
        {"sandbox": "danger-full-access"},
    ],
)
def test_a_file_needs_confirmation_only_for_full_access(main, asking, saved, catalog, full):
    asking.node("a")["data"].update(full)
    assert UNCONFIRMED in main("run", asking.save()).err
    assert saved() == {}
    catalog.add("bundled", "recipe", asking)
    assert main("run", "bundled").code == 0
    assert main("run", "flow.json", "--accept-imported").code == main("run", "flow.json").code == 0
    asking.node("p")["data"]["text"] = "other"
    assert UNCONFIRMED in main("run", asking.save()).err


def test_a_graph_found_under_examples_needs_confirmation(main, asking):
    Path("examples/workflows").mkdir(parents=True)
    path = asking.save("examples/workflows/theirs.json")
    assert UNCONFIRMED in main("run", "theirs").err
    assert main("run", path).code == 0


def test_export_by_id_or_name_round_trips(main, saying):
    graph_id = main("run", saying("é", name="My: Flow").save(), "--json").json["graphId"]
    assert main("export", graph_id).code == main("export", "My: Flow", "other.json").code == 0
    text = Path("threadle-my-flow.json").read_text()
    assert text == Path("other.json").read_text() == main("export", graph_id, "-").out
    assert set(json.loads(text)) == {"$schema", "name", "nodes", "edges"}
    assert "content" not in text
    assert main("run", "other.json", "--print").out == "é\n"


def test_export_overwrites_nothing_unasked(main, saying):
    Path("broken.json").write_text("{")
    assert main("export", "broken.json").code == 1
    assert "--force" in main("export", saying("x").save(), "broken.json").err
    assert Path("broken.json").read_text() == "{"
    assert main("export", "flow.json", "broken.json", "--force").code == 0
    assert "gone/out.json: No such file" in main("export", "flow.json", "gone/out.json").err


def test_graphs_lists_what_it_can_read(main, saying, threadle_app):
    assert main("graphs") == (0, "(no graphs)\n", "")
    for graph_id in ("one", "two"):
        threadle_app.graphs.save(graph_id, saying("x", name="A\nB").document)
    assert "several graphs are named" in main("export", "A\nB").err
    threadle_app.graphs.path("two").write_text("{")
    code, out, err = main("workflows")
    header, row = out.splitlines()
    assert header == "kind      name  nodes  edges  updated  id"
    assert re.fullmatch(r"workflow  A B   2      1      \d+s +one", row)
    assert (code, "two.json: line 1" in err) == (0, True)
