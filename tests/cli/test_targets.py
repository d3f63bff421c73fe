"""What a target names, and the saved copy that takes its results."""

import json
from pathlib import Path

import pytest


def test_the_kinds_of_target_in_their_order(main, saying, catalog, threadle_app):
    def said():
        return main("run", "name", "--print").out.strip()

    threadle_app.graphs.save("name", saying("saved").document)
    assert said() == "saved"
    for place in ("examples/workflows/name.json", "examples/recipes/name", "name"):
        Path(place).parent.mkdir(parents=True, exist_ok=True)
        saying(place).save(place)
        assert said() == place
    for kind in ("template", "recipe"):
        catalog.add("name", kind, saying(kind))
        assert said() == kind
    assert main("run", "./name", "--print").out == "name\n"


@pytest.mark.parametrize("name", ["flwo.json", ".", "a/b/c", "x" * 5000, "[*", "\udcff"], ids=len)
def test_no_match(main, saying, name):
    saying("x").save()
    code, _, err = main("run", name)
    assert (code, err.startswith('✗ nothing to run for "')) == (1, True)
    assert ('did you mean "flow.json"' in err) == (name == "flwo.json")


def test_results_go_to_one_copy_and_make_no_version(main, flow, saved, threadle_app):
    flow.prompt("p", "{{param:q}}").add("d", "data", "p").output("out", "d")
    path = flow.add("own", "data", value=" 1.0", valueType="float").save()
    content = path.read_bytes()
    graph_id = main("run", path, "--param", "q=one", "--json").json["graphId"]
    updated = saved()[graph_id]["updatedAt"]
    job_id = main("run", "flow.json", "--param", "q=" + "x" * 300, "--json").json["jobId"]
    (document,) = saved().values()
    _, data, out, own = document["nodes"]
    assert (out["status"], out["lastRunId"], data["data"]) == (
        "success",
        job_id,
        {"value": "x" * 300},
    )
    assert out["data"] == {"content": "x" * 300, "preview": "x" * 200}
    assert own["data"]["value"] == " 1.0"
    assert (document["updatedAt"], threadle_app.graphs.versions(graph_id)) == (updated, [])
    assert path.read_bytes() == content


def test_a_failed_run_leaves_its_red_node_and_no_old_output(main, flow, saved):
    path = flow.prompt("p", "{{param:q}}", valueType="int").output("out", "p").save()
    assert [main("run", path, "--param", f"q={value}").code for value in "1x"] == [0, 1]
    (document,) = saved().values()
    assert [node["status"] for node in document["nodes"]] == ["error", "idle"]
    assert document["nodes"][1]["data"] == {}


def test_a_changed_file_updates_its_copy(main, saying, saved, threadle_app):
    for text in ("one", "two"):
        main("run", saying(text).save())
    ((graph_id, document),) = saved().items()
    assert document["nodes"][0]["data"]["text"] == "two"
    assert len(threadle_app.graphs.versions(graph_id)) == 1


@pytest.mark.parametrize("edit", ['"mine"', "broken"])
def test_a_copy_that_the_user_edited_is_never_overwritten(
    main, saying, catalog, threadle_app, edit
):
    catalog.add("word", "template", saying("theirs"))
    first = threadle_app.graphs.path(main("run", "word", "--json").json["graphId"])
    first.write_text(edited := first.read_text().replace('"text": "theirs"', f'"text": {edit}'))
    later = [main("run", "word", "--json").json for _ in range(2)]
    assert later[0]["graphId"] == later[1]["graphId"] != first.stem
    assert (later[0]["outputs"], first.read_text()) == ({"out": "theirs"}, edited)


def test_an_edit_made_during_the_run_is_kept(main, flow, scripted, saved, threadle_app):
    def script(request, emit):
        threadle_app.graphs.save("g", {**flow.document, "name": "Renamed"})
        return "answer"

    scripted.script = script
    threadle_app.graphs.save("g", flow.prompt("p", "x").agent("a", "p").output("out", "a").document)
    main("run", "g")
    assert (saved()["g"]["name"], saved()["g"]["nodes"][2]["data"]["content"]) == (
        "Renamed",
        "answer",
    )


def test_a_saved_graphs_own_file_is_not_written_when_named_as_a_file(main, saying, threadle_app):
    path = threadle_app.graphs.path(main("run", saying("x").save(), "--json").json["graphId"])
    content = path.read_bytes()
    assert main("run", path).code == 0
    assert path.read_bytes() == content


def test_ephemeral_keeps_no_copy_and_removes_no_earlier_one(main, saying, saved):
    path = saying("x").save()
    assert "· ephemeral graph " in main("run", path, "--ephemeral").out
    assert saved() == {}
    assert "· graph kept as " in main("run", path, "--ephemeral", "--keep").out
    before = saved()
    main("run", path, "--ephemeral")
    assert saved() == before
    main("run", *before, "--ephemeral")
    assert len(saved()) == 1


def test_the_catalog_is_listed(main, saying, catalog):
    catalog.add("word", "template", saying("x"))
    catalog.add("job", "recipe", saying("x", params=[{"name": "focus"}]))
    out = main("templates").out
    assert out.split("\n")[0].split() == ["id", "level", "name", "description"]
    assert "word beginner Test Says a word." in " ".join(out.split())
    assert main("--list-templates").out == out
    recipes = {row["id"]: row for row in json.loads(main("recipes", "--json").out)}
    assert (recipes["job"]["params"], "word" in recipes) == (["focus"], False)
