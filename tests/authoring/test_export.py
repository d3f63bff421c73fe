from tests.graphs import Flow


def test_an_export_has_all_that_the_format_requires(main):
    matcher = {"port": "pass", "kind": "contains", "pattern": "x"}
    flow = Flow(params=[{"name": "q", "default": None}]).prompt("p", "x").add("f", "group", "p")
    flow.add("a", "agent-def", ref={"provider": "codex"}, model=None, subOf="f").add("n", "note")
    flow.add("j", "judge", "f", matchers=[matcher]).add("off", "judge", muted=True)
    flow.add("c", "custom", "j:pass", ref={"name": "c"}, params={"width": 7, "on": True})
    flow.document["edges"][1]["id"] = "e1"
    document = main("export", flow.save(), "-").json
    data = {node["id"]: node["data"] for node in document["nodes"]}
    assert all(node["data"]["type"] == node["type"] for node in document["nodes"])
    assert data["a"] == {
        "type": "agent-def",
        "ref": {"provider": "codex", "name": "default", "source": "builtin"},
    }
    assert (data["f"]["label"], data["f"]["size"]) == ("f", {"width": 320, "height": 220})
    assert (data["j"]["matchers"], data["j"]["unmatched"]) == ([{"id": "m1", **matcher}], "unsure")
    assert (data["c"]["params"], data["n"]["text"]) == ({"width": "7", "on": "true"}, "")
    assert document["params"] == [{"name": "q", "type": "text"}]
    assert len({edge["id"] for edge in document["edges"]}) == 3
    at = {node["id"]: (node["position"]["x"], node["position"]["y"]) for node in document["nodes"]}
    assert len(set(at.values())) == len(at)
    assert at["p"] < at["f"] < at["a"] < at["j"] < at["c"]
    assert main("export", Flow(**document).save(), "-").json == document


def test_a_value_caught_deep_in_a_frame_does_not_leak(main):
    flow = Flow().prompt("p", "x").add("f", "group", "p").add("g", "group", subOf="f")
    flow.add("d", "data", value="secret", subOf="g")
    assert "secret" not in main("export", flow.save(), "-").out


def test_what_cannot_be_portable_is_refused(main):
    assert "data.ms" in main("export", Flow().add("d", "delay").save(), "-").err
    assert "no members" in main("export", Flow().add("f", "group", graphId="x").save(), "-").err


def test_a_path_that_is_left_out_is_named(main):
    flow = Flow().add("get", "of-a-plugin", path="/api/items").add("near", "of-a-plugin", path="a")
    done = main("export", flow.add("s", "skill", name="s", path="/skills/s").save(), "-")
    assert [node["data"]["path"] for node in done.json["nodes"]] == ["", "a", ""]
    assert done.err.count("is left out") == 1
    assert 'node "get": data.path "/api/items" is left out' in done.err
