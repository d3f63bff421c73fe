"""A config dir as the TypeScript threadle lays it out."""

import hashlib
import json
import sys

import pytest

import threadle
from tests.stored.releases import contents
from threadle.sdk.editing import graph_version
from threadle.sdk.folders import read_folders
from threadle_backup.restore import restore_backup

TIMES = {"createdAt": 1_750_000_000_000, "updatedAt": 1_750_000_001_000}
JOB, STAMP = "job_mbxk3v9c_1", "2025-06-15T15-06-40.000Z"
SOURCE = {"provider": "claude-code", "sessionId": "s1"}
PAYLOAD = hashlib.sha256(b"distilled-summary\0claude-code\0s1\0Use tabs.").hexdigest()


def node(node_id, node_type, **data):
    state = {"position": {"x": 0, "y": 0}, "status": "success", "lastRunId": JOB}
    return {"id": node_id, "type": node_type, **state, "data": {"type": node_type, **data}}


def graph(graph_id, text, **more):
    nodes = [node("p", "prompt", text=text), node("c", "custom", ref={"name": "upper"})]
    return {
        **{"id": graph_id, "schemaVersion": 1, "name": f"Graph {graph_id}", **TIMES, **more},
        "nodes": [*nodes, node("out", "output", content="earlier")],
        "edges": [{"id": s, "source": s, "target": t} for s, t in (("p", "c"), ("c", "out"))],
        "viewport": {"x": 1.5, "y": 0, "zoom": 0.8},
    }


FILES = {
    "graphs/starter.json": graph("starter", "now"),
    "graphs/0a1b2c3d.json": graph("0a1b2c3d", "theirs", origin="imported", confirmedAt=1),
    f"graphs/versions/starter/{STAMP}.json": graph("starter", "before"),
    "workflow-folders.json": {
        "schemaVersion": 1,
        "folders": [{"id": "f", "name": "Work", "parentId": None, **TIMES}],
        "placements": {"starter": "f"},
    },
    "settings.json": {
        **{"editor": {"mode": "zed"}, "claudeBilling": "api", "appearance": "dark"},
        **{"showExamples": False, "notifications": False, "providerColors": {"cursor": "#123456"}},
        **{"mcpClientEnabled": True, "mcpDisabledServers": ["off"], "mcpPublishAllowlist": None},
    },
    f"payloads/{PAYLOAD[:2]}/{PAYLOAD}.json": {
        **{"hash": PAYLOAD, "kind": "distilled-summary", "createdAt": 1, "source": SOURCE},
        **{"content": "Use tabs.", "meta": {"tokenEstimate": 3}},
    },
    f"payloads/{PAYLOAD[:2]}/{PAYLOAD}.md": "Use tabs.",
    "payloads/tags.json": {PAYLOAD: ["style"]},
    "nodes/upper/node.json": {"command": ["tr", "a-z", "A-Z"]},
    "nodes/.disabled.json": [],
    "favorites.json": {"items": [{"kind": "workflow", "id": "starter"}]},
    "skills/custom/tidy/SKILL.md": "---\nname: tidy\ndescription: Tidies up\n---\nTidy.\n",
    "mcp/servers.json": {"mcpServers": {"mine": {"command": sys.executable}}},
    "triggers.json": {
        "triggers": [{"id": "nightly", "graphId": "starter", "kind": "cron", "cron": "0 3 * * *"}]
    },
    "runs/jobs.jsonl": json.dumps({"id": JOB, "kind": "workflow", "status": "done"}) + "\n",
    f"runs/logs/{JOB}.jsonl": '{"ts": 1, "lane": "meta", "line": "done"}\n',
    f"runs/{JOB}/outputs.json": {"out": {"text": "earlier"}},
    "search.db": "another schema",
    "tmp/draft.md": "x",
}
BACKED_UP = ("graphs/s", "graphs/0", "payloads", "nodes", "settings", "workflow-", "favorites")


def as_text(content):
    return content if isinstance(content, str) else json.dumps(content, indent=2)


@pytest.fixture
def home(threadle_home):
    for name, content in FILES.items():
        (threadle_home / name).parent.mkdir(parents=True, exist_ok=True)
        (threadle_home / name).write_text(as_text(content))
    return threadle_home


def test_it_opens_and_none_of_its_files_is_harmed(home, cli):
    before, app = contents(home), threadle.App(home)
    assert read_folders(app) == FILES["workflow-folders.json"]
    assert graph_version(app, "starter", STAMP).nodes[0].data["text"] == "before"
    settings = cli("config", "--json")
    assert settings.err == ""
    assert all(
        settings.json[k] == v for k, v in FILES["settings.json"].items() if k in settings.json
    )
    assert {row["id"] for row in cli("graphs", "--json").json} == {"starter", "0a1b2c3d"}
    assert PAYLOAD[:12] in cli("library", "--tag", "style").out
    assert "tidy" in cli("skills").out
    assert "mine" in cli("mcp", "servers").out
    assert [(t["id"], t["problem"]) for t in cli("triggers", "--json").json] == [("nightly", None)]
    assert f"runs/logs/{JOB}.jsonl" in cli("logs", JOB).err
    # A stamp inside the file is no confirmation: any file could bring one.
    assert "not yet confirmed" in cli("run", "0a1b2c3d").err
    assert cli("run", "starter", "--print").out == "NOW\n"
    assert cli("search", "tabs").code == 0
    assert "removed 1 job" in cli("prune", "--older-than", "0", "--resumable").out
    after = contents(home)
    assert [name for name in before if after[name] != before[name]] == ["graphs/starter.json"]
    ran = json.loads(after["graphs/starter.json"])
    assert ran | {"nodes": []} == FILES["graphs/starter.json"] | {"nodes": []}

    threadle.change_settings(app, {"maxAgentCalls": 2})
    assert json.loads(contents(home)["settings.json"]).items() >= FILES["settings.json"].items()


def test_its_backup_is_restored_whole(threadle_app):
    files = [
        {"path": name, "encoding": "utf8", "content": as_text(content)}
        for name, content in FILES.items()
        if name.startswith(BACKED_UP)
    ]
    bundle = {"$schema": "threadle/backup@1", "exportedAt": 1, "files": files}
    report = restore_backup(threadle_app, bundle, ["all"])
    assert report["written"] == [file["path"] for file in files]
    assert {skip["why"].split()[0] for skip in report["skipped"]} == {
        "editor",
        "mcpPublishAllowlist",
    }
    assert threadle.run("starter", app=threadle_app, accept_imported=True).outputs == {"out": "NOW"}
