"""Live events, and the watchers that add to them."""

import socket
from pathlib import Path

import pytest

from tests.graphs import wait_for
from threadle.store.journal.jobs import Journal


@pytest.fixture
def wordy(flow):
    """Its events take several times the server's ring, and more than a socket's buffers."""
    flow.prompt("p", "é" * 500)
    for number in range(6000):
        flow.output(f"o{number}", "p")
    return flow


def stored_ids(home, job_id):
    with Journal(home) as journal:
        return [event.id for event in journal.events(journal.job(job_id))]


def ids(events):
    return [event["id"] for event in events if event["type"].startswith("job.")]


def test_a_run_in_another_process_shows_in_the_original_shapes(calls, server, cli, flow):
    flow.prompt("odd", "\0\ud83d\n\ndata: x").output("shown", "odd")
    flow.prompt("p", "hi").agent("a", "p").output("out", "a")
    with server.listening() as listener:
        result = cli("run", flow.save(), "--json").json
        events = [e for e in listener.until("job.done") if e["type"].startswith("job.")]
        flow.node("p")["data"]["text"] = "fail"
        cli("run", flow.save())
        assert "it went wrong" in listener.until("job.error")[-1]["error"]
    assert {(e["jobId"], e["graphId"]) for e in events} == {(result["jobId"], result["graphId"])}
    assert (events[0]["type"], events[0]["message"]) == ("job.progress", "running")
    states = [e["status"] for e in events if e["type"] == "job.node" and e["nodeId"] == "a"]
    assert states == ["queued", "running", "success"]
    assert ("stdout", "⇤ output: <hi>") in [(e.get("lane"), e.get("line")) for e in events]
    assert "⇤ output: \0\ud83d\n\ndata: x" in [e.get("line") for e in events]
    assert [e["spend"] for e in events if e["type"] == "job.spend"][-1] == result["spend"]


def test_a_client_that_reconnects_misses_nothing(serve, gated, threadle_home):
    server = serve()
    with server.listening() as listener:
        job = server.start(gated)
        before = ids(listener.until("job.progress", status="waiting"))
    server.stop()
    server = serve()
    server.outputs(server("POST run/workflow", {"template": "hello-wire"})["jobId"])
    with server.listening({"Last-Event-ID": str(before[-1])}, after=0, jobId=job) as listener:
        server.answer(job)
        assert before + ids(listener.until("job.done")) == stored_ids(threadle_home, job)
    with server.listening(after=10**9) as listener:
        job = server.start(gated, approveAll=True)
        assert ids(listener.until("job.done")) == stored_ids(threadle_home, job)


def test_a_slow_listener_holds_nothing_up_and_loses_nothing(server, wordy, threadle_home):
    with server.listening() as slow, socket.create_connection(("127.0.0.1", server.port)) as deaf:
        deaf.sendall(
            f"GET /api/events HTTP/1.1\r\nHost: 127.0.0.1:{server.port}\r\n"
            f"Authorization: Bearer {server.token}\r\n\r\n".encode()
        )
        wait_for(lambda: server("GET health")["listeners"] == 2)
        with server.listening() as quick:
            job = server.start(wordy)
            heard = ids(quick.until("job.done"))
        events = slow.until("job.done")
        assert ids(events) == heard == stored_ids(threadle_home, job)
        assert "sync" in [event["type"] for event in events], "it never fell behind the ring"
        server.stop()


def test_graph_files_and_custom_nodes_are_watched(server, cli, threadle_home):
    with server.listening() as listener:
        wait_for(lambda: (threadle_home / "nodes").is_dir())
        graph = cli("run", "hello-wire", "--json").json["graphId"]
        listener.until("graphs.changed", graphId=graph, exists=True)
        (threadle_home / f"graphs/{graph}.json").unlink()
        listener.until("graphs.changed", graphId=graph, exists=False)
        cli("nodes", "new", "local", "--project")
        listener.until("custom-nodes.changed")
    with server.listening() as listener:
        server("POST custom-nodes", {"name": "shout"})
        listener.until("custom-nodes.changed")
    wait_for(lambda: server("GET health")["listeners"] == 0)


def test_a_plugins_watcher_is_restarted_and_its_route_is_served(calls, serve, monkeypatch):
    monkeypatch.setenv("PROBE_EXTRAS", "1")
    server = serve()
    with server.listening() as listener:
        Path("fault").touch()
        listener.until("watcher.crashed", watcher="probe", error="RuntimeError: asked to crash")
        Path("news").touch()
        listener.until("probe.news", fresh=True)
    states = {w["id"]: (w["status"], w["crashes"]) for w in server("GET health")["watchers"]}
    assert (states["probe"], states["graph-files"]) == (("running", 1), ("running", 0))
    assert server("GET greetings/you", times=2) == ["hello you"] * 2
    assert server.http.get("/api/greetings/a/b").json() == ["hello a/b"]
    printed = server.stop()
    assert 'watcher "probe" crashed' in printed
    assert 'the route "GET /outside" was skipped' in printed
