"""The project's own workflow files, through the API."""

import json
from pathlib import Path

from tests.round_trip.files import FIX, project_file

ECHO = "steps:\n  say:\n    run: echo one\n"
NAMED = {"path": ".threadle/workflows/echo.yaml"}


def edit(server, line, **more):
    opened = server("GET workflow-file", **NAMED)
    opened["graph"]["nodes"][0]["data"].update(line=line)
    opened["graph"]["nodes"] += more.values()
    server("PUT workflow-file", {key: opened[key] for key in ("graph", "revision")}, **NAMED)


def needs_consent(server):
    return server("POST run/preview", {"workflowFile": NAMED})["consent"] is not None


def test_the_files_are_listed_and_others_are_left_out(server, flow):
    project_file("team/fix.yaml", FIX)
    project_file("broken.json", "{")
    Path("top.json").write_text(json.dumps(flow.prompt("p", "hi").document))
    Path("pipeline.yml").write_text("steps:\n  - name: of another tool\n")
    rows = [(r["path"], r["nodeCount"], r["problemCount"]) for r in server("GET workflow-files")]
    assert rows == [
        (".threadle/workflows/broken.json", 0, 1),
        (".threadle/workflows/team/fix.yaml", 8, 0),
        ("top.json", 1, 0),
    ]
    for path, status in (("../a.yaml", 400), ("/a.yaml", 400), ("a.txt", 400), ("a.yaml", 404)):
        server("GET workflow-file", path=path, expect=status)


def test_an_edit_from_the_canvas_keeps_consent_and_gives_none(server):
    file = project_file("echo.yaml", ECHO)
    edit(server, "echo two")
    assert needs_consent(server)
    started = server("POST run/workflow", {"workflowFile": NAMED, "acceptImported": True})
    assert list(server.outputs(started["jobId"]).values()) == ["two"]
    assert started["graphId"] == server("GET workflow-file", **NAMED)["graphId"]
    assert server("GET graphs") == []

    edit(server, "echo three")
    assert not needs_consent(server)
    confirmed = file.read_text()
    project_file("other.yaml", ECHO)
    link = {"id": "sub", "type": "group", "flow": {}, "data": {"graphFile": "other.yaml"}}
    edit(server, "echo three", link=link)
    assert needs_consent(server), "the other file has not been seen"
    file.write_text(confirmed + "  more:\n    run: echo pulled\n")
    edit(server, "echo four")
    assert needs_consent(server), "nor has what came in by git"


def test_a_first_program_that_the_user_adds_needs_no_consent(server):
    project_file("echo.yaml", "steps:\n  hi: {text: hi}\n")
    opened = server("GET workflow-file", **NAMED)
    opened["graph"]["nodes"] += [{"id": "r", "type": "command", "flow": {}, "data": {"line": "ls"}}]
    body = {key: opened[key] for key in ("graph", "revision")}
    server("PUT workflow-file", body, **NAMED)
    assert not needs_consent(server)
    server("PUT workflow-file", body, expect=409, **NAMED)


def test_the_names_on_offer_are_those_in_scope(server):
    each = "  each:\n    for: ticket.body | lines\n    as: line\n    steps: {say: {text: hi}}\n"
    project_file("echo.yaml", FIX.replace("  triage:\n", each + "  triage:\n"))
    graph = server("GET workflow-file", **NAMED)["graph"]

    def names(**query):
        return {row["name"] for row in server("POST drafts/names", graph, **query)}

    always = {"params.issue", "params.test", "job.id", "job.scratch"}
    ticket = {"ticket", "ticket.title", "ticket.body"}
    assert names(node="ticket") == always
    assert names(node="say") == always | ticket | {"line"}
    assert names(node="triage") == always | ticket | {"each"}
    assert names(node="test") - names(node="triage") == {
        *("triage", "triage.bug", "triage.title", "fix", "feedback", "round"),
        *("previous.fix", "previous.test", "previous.review"),
    }
    assert "review" in names(node="rounds", atItsEnd="true") - names(node="rounds")


def test_open_leads_to_a_file_by_its_name_or_its_path(cli, closed_port):
    file = project_file("echo.yaml", ECHO)
    for name in ("echo", str(file)):
        address = cli("open", "workflow", name, "--print", "--port", str(closed_port)).out
        assert "/file?path=.threadle%2Fworkflows%2Fecho.yaml&projectDir=" in address
