import json
import subprocess
import sys

import pytest
import trio

import threadle
from threadle.testing.node_contract import Example, NodeTypeContract
from threadle_secrets import watcher
from threadle_secrets.scan import scan

KEY = "sk-" + "x" * 30
PEM = "-----BEGIN {0} KEY-----\nAAAA\n-----END {0} KEY-----".format("RSA PRIVATE")


class TestRedact(NodeTypeContract):
    node_type = "redact"
    examples = (
        Example({}, ["a task-with-a-rather-long-name"], gives="a task-with-a-rather-long-name"),
        Example(
            {}, [f"key={KEY};\r\n{PEM}."], "key=[redacted: API key];\r\n[redacted: private key]."
        ),
        Example({}, [f"db://me:{KEY}@host:5/a"], gives="db://[redacted: URL password]@host:5/a"),
    )


def through(text, node_type, **data):
    nodes = [
        {"id": "in", "type": "prompt", "data": {"text": text}},
        {"id": "node", "type": node_type, "data": data},
        {"id": "agent", "type": "agent-def", "data": {"ref": {"provider": "auto"}, "model": "m"}},
    ]
    edges = [{"source": "in", "target": "node"}, {"source": "node", "target": "agent"}]
    return {"name": "Test", "nodes": nodes, "edges": edges}


@pytest.fixture
def run(threadle_app, tmp_path):
    return lambda graph: threadle.run(graph, app=threadle_app, directory=tmp_path, check=False)


@pytest.mark.parametrize(
    ("secret", "kind"),
    [
        ("AKIA" + "A" * 16, "AWS key"),
        ("ghp_" + "a" * 36, "GitHub token"),
        ("glpat-" + "a" * 20, "GitLab token"),
        ("xoxb-" + "1" * 12, "Slack token"),
        (".".join(["eyJ" + "a" * 9] * 3), "web token"),
        (PEM[:36], "private key"),
    ],
)
def test_each_kind_is_found_whole_in_text_and_in_json(secret, kind):
    assert scan(f"a\n{secret}") == [(2, 2 + len(secret), kind, 2)]
    assert [found.kind for found in scan(json.dumps(f"a\n{secret}"))] == [kind]


def test_a_variables_value_never_reaches_the_agent(run, scripted, monkeypatch):
    graph = through("pass: s3cret(.*)", "redact", variables=["DB_PASS"])
    monkeypatch.delenv("DB_PASS", raising=False)
    assert "$DB_PASS is unset" in run(graph).error
    monkeypatch.setenv("DB_PASS", "s3cret(.*)")
    assert run(graph).status == "done"
    assert scripted.prompts == ["pass: [redacted: $DB_PASS]"]


def test_the_tripwire_names_the_place_and_not_the_secret(run, scripted):
    error = run(through(f"a\n{KEY}", "tripwire", mode="secrets", action="abort")).error
    assert "API key on line 2" in error
    assert KEY not in error
    assert run(through("clean", "tripwire", mode="secrets", action="abort")).status == "done"
    assert scripted.prompts == ["clean"]


def test_the_watcher_reports_each_save_once(threadle_app, monkeypatch):
    monkeypatch.setattr(watcher, "POLL_S", 0.01)

    async def main():
        send, events = trio.open_memory_channel(100)
        watch = threadle_app.registry.watchers["secrets"].watch
        with trio.fail_after(30):
            async with trio.open_nursery() as nursery:
                nursery.start_soon(watch, threadle_app, lambda *event: send.send_nowait(event))
                threadle_app.graphs.save("clean", through("hello", "redact"))
                heard = []
                for graph_id in ("first", "second", "clean"):
                    threadle_app.graphs.save(graph_id, through(KEY, "redact"))
                    heard.append(await events.receive())
                nursery.cancel_scope.cancel()
        return heard

    heard = [(kind, data["graphId"], data["findings"][0]["kind"]) for kind, data in trio.run(main)]
    assert heard == [("secrets.found", each, "API key") for each in ("first", "second", "clean")]


def test_the_command(threadle_app, tmp_path):
    def secrets(*args):
        argv = [sys.executable, "-m", "threadle", "secrets", "--json", *args]
        done = subprocess.run(argv, capture_output=True, text=True)
        assert KEY not in done.stdout
        return done.returncode, [row["kind"] for row in json.loads(done.stdout)]

    assert secrets() == (0, [])
    threadle_app.graphs.save("leaky", through(f"use\n{KEY}", "redact"))
    assert secrets() == (1, ["API key"])
    (tmp_path / "log").write_text(PEM, encoding="utf-16")
    assert secrets(tmp_path / "log") == (1, ["private key"])
