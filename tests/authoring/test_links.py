"""Frames that follow a saved graph or a file."""

import json
from pathlib import Path

import pytest

from tests.graphs import Flow
from threadle import Refused, StepError


def wrapping(mark, **top):
    flow = Flow(kind="subgraph", **top).convert("a", mark + "({{input}})")
    return flow.convert("b", "[{{input}}]", "a")


def using(**link):
    return Flow().prompt("p", "x").add("f", "group", "p", **link).output("out", "f")


def member(flow, node_id, origin, **data):
    flow.convert(node_id, "stale {{input}}", subOf="f", **data).node(node_id)["originId"] = origin
    return flow


def test_every_user_follows_an_edit(main, threadle_app, write):
    threadle_app.graphs.save("parent", using(graphId="sub").document)
    write("one.json", using(graphId="sub"))
    write("two.json", using(graphFile="parts/sub.json"))
    for mark in ("old", "new"):
        threadle_app.graphs.save("sub", wrapping(mark).document)
        write("parts/sub.json", wrapping(mark))
        for target in ("parent", "one.json", "two.json"):
            assert main("run", target, "--print").out == f"[{mark}(x)]\n"


def test_carried_members_keep_their_ids_and_flags(run, threadle_app):
    source = wrapping("s").convert("c", "{{input}}!", "b")
    source.node("a")["muted"] = True
    threadle_app.graphs.save("sub", source.document)
    flow = member(member(using(graphId="sub"), "mine", "a"), "gone", "z").wire("mine", "gone")
    result = run(member(flow, "skipped", "b", bypassed=True))
    assert result.outputs == {"out": "s(x)!"}
    assert set(result.nodes) == {"p", "f", "mine", "skipped", "f/c", "out"}


@pytest.mark.parametrize("name", ["sg:intake", "team/intake v2", "../settings", "é" * 300])
def test_any_text_can_name_a_source_that_is_not_saved_here(main, write, name):
    file = write("flow.json", member(using(graphId=name), "m", "a"))
    assert main("check", file).code == 0
    assert main("export", file, "exported.json").code == 0
    for target in (file, "exported.json", main("import", file, "--json").json["id"]):
        assert main("run", target, "--print", "--accept-imported").out == "stale x\n"


def test_a_new_member_has_the_sources_flags_and_no_note_comes(run, write):
    source = wrapping("s").add("n", "note", text="hi")
    source.node("b")["bypassed"] = True
    write("sub.json", source)
    assert run(using(graphFile="sub.json")).outputs == {"out": "s(x)"}


def test_a_wire_to_a_removed_member_is_dropped_aloud(run, write, heard):
    write("sub.json", wrapping("s"))
    flow = member(using(graphFile="sub.json"), "gone", "z").wire("p", "gone")
    assert run(flow, on_event=heard).outputs == {"out": "[s(x)]"}
    assert any('no longer has "gone"' in line for line in heard.lines)


def test_a_wire_from_a_removed_member_refuses_the_run(run, write):
    write("sub.json", wrapping("s"))
    with pytest.raises(Refused, match='no longer has "gone", which feeds "out"'):
        run(member(using(graphFile="sub.json"), "gone", "z").wire("gone", "out"))


def test_a_missing_saved_source_falls_back_and_a_missing_file_does_not(run):
    assert run(member(using(graphId="sub"), "m", "a")).outputs == {"out": "stale x"}
    with pytest.raises(Refused, match=r'node "f": data\.graphFile: "sub\.json": there is no file'):
        run(member(using(graphFile="sub.json"), "m", "a"))


def test_nested_links_start_from_their_own_file(run, write):
    write("parts/deep/in.json", Flow().add("t", "prompt-convert", templateFile="t.md"))
    write("parts/deep/t.md", "in({{input}})\n")
    middle = Flow().add("g", "group", graphFile="deep/in.json")
    write("parts/mid.json", middle.add("h", "group", "g", graphFile="deep/in.json"))
    result = run(write("flow.json", using(graphFile="parts/mid.json")))
    assert result.outputs == {"out": "in(in(x))"}
    assert {"f/g/t", "f/h/t"} <= set(result.nodes)


def test_the_parents_params_win_and_the_source_declares_the_rest(run, write):
    params = [{"name": "a", "default": "theirs"}, {"name": "b", "default": "B"}]
    write("sub.json", wrapping("{{param:a}}{{param:b}}", params=params))
    flow = using(graphFile="sub.json")
    flow.document["params"] = [{"name": "a", "default": "A"}]
    assert run(flow).outputs == {"out": "[AB(x)]"}


def test_a_member_never_takes_another_nodes_id(run, write):
    write("sub.json", wrapping("s"))
    flow = using(graphFile="sub.json").prompt("f/a", "own").output("other", "f/a")
    assert run(flow).outputs == {"out": "[s(x)]", "other": "own"}


def test_one_that_contains_itself(run, write, threadle_app):
    write("a.json", using(graphFile="b.json"))
    write("b.json", using(graphFile="./a.json"))
    with pytest.raises(Refused, match=r"cannot contain itself: a\.json → b\.json → a\.json"):
        run("a.json")
    threadle_app.graphs.save("me", using(graphId="me").document)
    with pytest.raises(Refused, match="cannot contain itself: me → me"):
        run("me")


def chain(write, depth, width):
    write("0.json", Flow().convert("c", "{{input}}."))
    for level in range(1, depth):
        flow = Flow()
        for number in range(width):
            flow.add(f"g{number}", "group", graphFile=f"{level - 1}.json")
        write(f"{level}.json", flow)
    return using(graphFile=f"{depth - 1}.json")


def test_the_limits(run, write):
    assert run(chain(write, 16, 1)).outputs == {"out": "x."}
    with pytest.raises(Refused, match="over 16 deep"):
        run(chain(write, 17, 1))
    with pytest.raises(Refused, match="over 50,000 nodes"):
        run(chain(write, 12, 50))


@pytest.mark.parametrize(
    ("link", "why"),
    [
        ({"graphId": "parts/sub.json"}, "a path goes in graphFile"),
        ({"graphId": "a", "graphFile": "b.json"}, "both graphId and graphFile"),
        ({"graphFile": 3}, "data.graphFile: must be text"),
        ({"graphfile": "b.json"}, 'did you mean "graphFile"'),
        ({"graphFile": "../b.json"}, "leads outside the project"),
    ],
)
def test_a_bad_link(run, link, why):
    with pytest.raises(Refused, match=why):
        run(using(**link))


def asking(second):
    flow = Flow(kind="subgraph").agent("first").convert("c", second + " {{input}}", "first")
    return flow.agent("second", "c")


def test_a_resume_keeps_the_members_that_did_not_change(main, write, scripted):
    def script(request, emit):
        if "bad" in request.prompt:
            raise StepError("no")
        return "fine"

    scripted.script = script
    write("sub.json", asking("bad"))
    failed = main("run", write("flow.json", using(graphFile="sub.json")), "--json").json
    write("sub.json", asking("good"))
    assert main("resume", failed["jobId"], "--print").out == "fine\n"
    assert scripted.prompts == ["x", "bad fine", "good fine"]


def test_reuse_takes_an_edited_link_for_an_edit_of_its_nodes(main, write, scripted):
    write("flow.json", using(graphFile="sub.json"))
    write("sub.json", asking("one"))
    main("run", "flow.json")
    write("sub.json", asking("two"))
    plan = main("plan", "flow.json", "--json").json["nodes"]
    assert (plan["f/first"]["action"], plan["f/second"]["action"]) == ("reuse", "run")
    main("run", "flow.json", "--reuse")
    assert scripted.prompts == ["x", "one <x>", "two <x>"]


UNCONFIRMED = "not yet confirmed"


def test_a_linked_import_needs_confirmation(main, write, threadle_app, scripted):
    theirs = main("import", write("sub.json", asking("a")), "--json").json["id"]
    threadle_app.graphs.save("mine", using(graphId=theirs).document)
    assert "came in by import" in main("run", "mine").err
    assert scripted.requests == []
    assert main("run", "mine", "--accept-imported").code == main("run", "mine").code == 0
    threadle_app.graphs.save(theirs, {**asking("b").document, "origin": "imported"})
    assert UNCONFIRMED in main("run", "mine").err


def test_a_confirmed_import_may_be_linked(main, write, threadle_app):
    theirs = main("import", write("s.json", asking("a")), "--json", "--accept-imported").json["id"]
    threadle_app.graphs.save("mine", using(graphId=theirs).document)
    assert main("run", "mine").code == 0


def test_full_access_in_a_linked_file_is_confirmed_by_its_content(main, write):
    write("flow.json", using(graphFile="sub.json"))
    write("sub.json", Flow().agent("a", access="full"))
    assert "bypass permissions" in main("run", "flow.json").err
    assert main("run", "flow.json", "--accept-imported").code == main("run", "flow.json").code == 0
    write("sub.json", Flow().agent("a", access="full", model="other"))
    assert UNCONFIRMED in main("run", "flow.json").err


def test_a_file_cannot_send_a_saved_graph_to_an_agent_unasked(main, write, threadle_app, scripted):
    threadle_app.graphs.save("diary", Flow().prompt("p", "secret").document)
    flow = Flow().add("f", "group", graphId="diary").agent("a", "f").output("out", "a")
    assert 'takes in the saved graph "diary"' in main("run", write("flow.json", flow)).err
    assert scripted.requests == []
    assert 'takes in the saved graph "diary"' in main("export", "flow.json", "-").err
    assert 'takes in the saved graph "diary"' in main("import", "flow.json").out
    assert 'takes in the saved graph "diary"' in main("new", "n", "--from", "flow.json").err


def test_an_export_runs_where_the_source_is_missing(main, write, threadle_app):
    threadle_app.graphs.save("inner", wrapping("s").document)
    write("mid.json", Flow().add("g", "group", graphId="inner"))
    main("export", write("flow.json", using(graphFile="mid.json")), "out.json")
    threadle_app.graphs.path("inner").unlink()
    Path("mid.json").unlink()
    nodes = json.loads(Path("out.json").read_text())["nodes"]
    assert not any(key.startswith("graph") for node in nodes for key in node["data"])
    assert main("run", "out.json", "--print").out == "[s(x)]\n"
