"""Editing graphs, and the rest of the config dir, through the API."""

import copy
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from tests.graphs import Flow, wait_for


@pytest.fixture
def hello(flow):
    return flow.prompt("p", "hi").output("out", "p").document


def saying(graph, text):
    edited = copy.deepcopy(graph)
    edited["nodes"][0]["data"]["text"] = text
    return edited


def made(server, document, **head):
    empty = server("POST graphs", head)
    return server(f"PUT graphs/{empty['id']}", {**empty, **document})


def test_a_stale_save_gets_409_and_loses_nothing(server, hello):
    graph = made(server, {**hello, "viewport": {"zoom": 2}})
    path = f"graphs/{graph['id']}"

    def save(text):
        return server.http.put(f"/api/{path}", json=saying(graph, text))

    with ThreadPoolExecutor(4) as pool:
        replies = dict(zip("abcd", pool.map(save, "abcd"), strict=True))
    (winner,) = [text for text, reply in replies.items() if reply.status_code == 200]
    current = server(f"GET {path}")
    assert (current["nodes"][0]["data"]["text"], current["viewport"]) == (winner, {"zoom": 2})
    assert save(winner).status_code == 200
    for text in replies.keys() - {winner}:
        refusal = replies[text].json()
        assert (replies[text].status_code, refusal["current"]) == (409, current)
        kept = server(f"GET {path}/versions/{refusal['keptAs']}")
        assert kept["nodes"][0]["data"]["text"] == text
    versions = server(f"GET {path}/versions")
    assert [version["conflict"] for version in versions] == [True] * 3 + [False] * 2
    assert "revision" in server(f"PUT {path}", {**hello, "revision": 1}, 400)["error"]
    server(f"PUT {path}", {**current, "id": "other"}, 400)
    server(f"PUT {path}", {**current, "edges": [{"source": "p", "target": "gone"}]}, 400)


def test_a_run_neither_conflicts_with_an_edit_nor_loses_its_results_to_it(server, hello):
    graph = made(server, hello)
    path = f"graphs/{graph['id']}"
    server("POST run/workflow", {"graphId": graph["id"]})
    wait_for(lambda: server(f"GET {path}")["nodes"][1]["data"].get("content"))
    assert server(f"GET {path}")["revision"] == graph["revision"]
    saved = server(f"PUT {path}", saying(graph, "new"))
    assert (saved["nodes"][1]["status"], saved["nodes"][1]["data"]["content"]) == ("success", "hi")
    saved["nodes"][1]["data"] = {}
    assert server(f"PUT {path}", saved)["nodes"][1]["data"] == {}
    assert len(server(f"GET {path}/versions")) == 2


def test_a_deleted_or_damaged_graph_can_be_restored(server, hello, threadle_home):
    graph = made(server, hello)
    path = f"graphs/{graph['id']}"
    server(f"DELETE {path}")
    server(f"GET {path}", expect=404)
    server(f"PUT {path}", graph, 404)
    last = {"ts": server(f"GET {path}/versions")[0]["ts"]}
    assert server(f"POST {path}/restore", last)["revision"] == graph["revision"]
    (threadle_home / f"{path}.json").write_text("{")
    assert "invalid graph JSON" in server(f"GET {path}", expect=400)["error"]
    assert server(f"POST {path}/restore", last)["revision"] == graph["revision"]


def test_an_import_runs_only_once_confirmed(calls, server, flow):
    flow.prompt("p", "hi").agent("a", "p", access="full").output("out", "a")
    claims = {"origin": "mine", "confirmedAt": 1, "unconfirmedImport": False}
    graph = server("POST graphs/import", {**flow.document, **claims})
    path, run = f"graphs/{graph['id']}", {"graphId": graph["id"]}
    refusal = server("POST run/workflow", run, 428)
    assert refusal["code"] == "confirmation-required"
    assert [(row["nodeId"], row["flags"]) for row in refusal["manifest"]] == [("a", ["elevated"])]
    assert server(f"GET {path}/review")["manifest"] == refusal["manifest"]
    edited = server(f"PUT {path}", {**saying(graph, "edited"), **claims})
    bare = {key: edited[key] for key in ("name", "nodes", "edges", "revision")}
    assert server(f"PUT {path}", bare)["origin"] == "imported"
    assert server("GET graphs")[0]["unconfirmedImport"]
    server("POST run/workflow", run, 428)
    server(f"POST {path}/confirm-import", {"revision": graph["revision"]}, 409)
    server(f"POST {path}/confirm-import", {"revision": edited["revision"]})
    assert not server(f"PUT {path}", saying(edited, "mine"))["unconfirmedImport"]
    assert server.outputs(server("POST run/workflow", run)["jobId"]) == {"out": "<mine>"}
    original = server(f"GET {path}/versions")[-1]["ts"]
    assert server(f"POST {path}/restore", {"ts": original})["unconfirmedImport"]
    assert calls.started == ["mine"]


def test_linking_to_an_import_does_not_confirm_it(server, hello):
    inner = Flow(kind="subgraph").convert("c", "stranger {{input}}")
    stranger = server("POST graphs/import", inner.document)["id"]
    graph = server("POST graphs/import", hello)
    server(f"POST graphs/{graph['id']}/confirm-import", {})
    graph["nodes"].append({"id": "frame", "type": "group", "data": {"graphId": stranger}})
    assert server(f"PUT graphs/{graph['id']}", graph)["unconfirmedImport"]
    assert {row["id"]: row["usedBy"] for row in server("GET graphs")}[stranger] == [graph["id"]]


def test_templates_recipes_and_export(server, cli):
    for kind in ("templates", "recipes"):
        assert server(f"GET graphs/{kind}") == cli(kind, "--json").json
    graph = server("POST graphs/templates/hello-wire")
    assert server.outputs(server("POST run/workflow", {"graphId": graph["id"]})["jobId"])
    assert server(f"GET graphs/{graph['id']}/export") == cli("export", graph["id"], "-").json
    server("POST graphs/recipes/nothing", expect=404)


def test_folders(server):
    graph = server("POST graphs", {})["id"]
    outer = server("POST folders", {"name": "a"})["id"]
    inner = server("POST folders", {"name": "b", "parentId": outer})["id"]
    server(f"PUT graphs/{graph}/folder", {"folderId": inner})
    cycle = server(f"PUT folders/{outer}", {"name": "a", "parentId": inner}, 400)
    assert "inside itself" in cycle["error"]
    server(f"PUT graphs/{graph}/folder", {"folderId": "nowhere"}, 404)
    server(f"PUT folders/{outer}", {"name": "renamed"})
    server(f"DELETE folders/{inner}")
    left = server("GET folders")
    assert ([f["name"] for f in left["folders"]], left["placements"]) == (
        ["renamed"],
        {graph: outer},
    )


def test_settings_are_checked_and_read_anew(server, cli):
    cli("config", "maxAgentCalls", "3")
    assert server("GET settings")["maxAgentCalls"] == 3
    for bad in ({"maxAgentCalls": 0}, {"nope": 1}, {"preferredProvider": "nobody"}):
        server("PATCH settings", {"unpricedCallUsd": 9, **bad}, 400)
    changed = server("PATCH settings", {"maxAgentCalls": None, "models": {"codex": "m"}})
    assert (changed["maxAgentCalls"], changed["unpricedCallUsd"]) == (8, 0.25)
    assert cli("config", "models.codex").out == "m\n"


def test_what_the_machine_offers(calls, server, project):
    (project / "other").mkdir()
    assert server("GET models", projectDir="other") == [{"provider": "probe", "id": "other"}]
    assert [row["id"] for row in server("GET providers") if row["available"]] == ["probe"]
    assert server("GET agents") == []
    types = {row["id"]: row for row in server("GET node-types")}
    assert "ms" in types["delay"]["schema"]["properties"]
    assert server("GET wire-rules")["nodeTypes"].keys() == types.keys()


def test_a_save_without_a_revision_keeps_what_it_replaces(server, flow):
    graph = server("POST graphs", {"name": "first"}, 200)
    path = f"graphs/{graph['id']}"
    edit = {**flow.prompt("p", "x").document, "id": graph["id"], "name": "second"}
    assert server(f"PUT {path}", edit)["name"] == "second"
    (version,) = server(f"GET {path}/versions")
    assert server(f"GET {path}/versions/{version['ts']}")["name"] == "first"
    server(f"PUT {path}", {**graph, "name": "third"}, 409)


def test_an_import_of_nodes_says_what_it_left_out(server, project):
    for name in ("plain", "linking"):
        made = server("POST custom-nodes", {"name": name, "kind": "command"})
        shutil.move(Path(made["path"]).parent, project / "pack" / name)
    (project / "pack/linking/data").symlink_to(project)
    rows = server("POST custom-nodes/import", {"source": str(project / "pack")})
    told = {row["id"]: row["warnings"] for row in rows}
    assert (told["plain"], "links are not copied: data" in told["linking"][0]) == ([], True)


def test_custom_nodes(server, flow):
    assert server("POST custom-nodes", {"name": "Shout", "kind": "command"})["id"] == "shout"
    assert server("POST custom-nodes/import", {"source": "json-query"})[0]["error"] is None
    flow.prompt("p", "hi").add("c", "custom", "p", ref={"name": "shout"}).output("out", "c")
    assert server.outputs(server.start(flow)) == {"out": "HI!"}
    server("POST custom-nodes", {"name": "x" * 300}, 400)
    server("PATCH custom-nodes/shout", {"enabled": False})
    server("DELETE custom-nodes/json-query")
    assert [(n["name"], n["status"]) for n in server("GET custom-nodes")] == [("shout", "disabled")]
