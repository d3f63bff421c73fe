import copy

import pytest

from tests.graphs import Flow
from threadle import Registry
from threadle.graph.model import graph_from
from threadle.graph.portable import authored, digest
from threadle_authoring.portable import exported

TYPES = Registry().node_types


def data_after_export(node_type, *sources, **data):
    flow = Flow().prompt("p", "x").add("n", node_type, *sources, **data)
    return exported(graph_from(flow.document), TYPES)["nodes"][1]["data"]


def test_export_drops_what_is_saved_only_and_keeps_settings():
    saved = {"id": "g", "schemaVersion": 1, "createdAt": 1, "updatedAt": 2, "confirmedAt": 3}
    flow = Flow(**saved, origin="imported", mine=1).settings(spendTripwireUsd=2).prompt("p", "x")
    flow.node("p").update(status="error", lastRunId="job", lastDurationMs=3, retry=1)
    before = copy.deepcopy(flow.document)
    assert exported(graph_from(flow.document), TYPES) == {
        "$schema": "threadle/graph@1",
        **{"name": "Test", "edges": [], "mine": 1, "settings": {"spendTripwireUsd": 2}},
        "nodes": [
            {"id": "p", "type": "prompt", "data": {"text": "x"}, "status": "idle", "retry": 1}
        ],
    }
    assert flow.document == before


def test_export_drops_results_but_not_an_authored_value():
    assert data_after_export("output", "p", content="secret", preview="s") == {}
    assert data_after_export("data", "p", value="secret", valueType="text") == {"valueType": "text"}
    assert data_after_export("data", value="typed") == {"value": "typed"}


def test_export_drops_what_belongs_to_this_machine():
    assert data_after_export("context", kind="files", payloadHash="ab") == {"kind": "files"}
    assert data_after_export("group", graphId="ab", label="x") == {"label": "x"}
    assert data_after_export("skill", name="s", path="/home/me/s") == {"name": "s", "path": ""}
    snapshot = {"title": "t", "projectDir": "/home/me"}
    assert data_after_export(
        "session", ref={"sessionId": "s"}, snapshot=snapshot, resolved=True
    ) == {
        "ref": {"sessionId": ""},
        "snapshot": {"title": "t"},
    }


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("/home/me/a.md", "cursor:file"),
        ("C:\\me\\a.md", "cursor:file"),
        (".cursor/agents/a.md", "cursor:file"),
        ("cursor:builtin/ask", "cursor:builtin/ask"),
        ("builtin", "builtin"),
    ],
)
def test_export_hides_an_agents_path(source, expected):
    ref = {"provider": "cursor", "source": source}
    assert data_after_export("agent-def", ref=ref)["ref"]["source"] == expected


def test_the_digest_follows_content_and_not_results():
    def of(text, **result):
        flow = Flow().prompt("p", text).output("out", "p", **result)
        return digest(authored(graph_from(flow.document), TYPES))

    assert of("a") == of("a", content="a", preview="a") != of("b")
