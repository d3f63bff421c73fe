"""Detached jobs: gates, restarts and limits."""

import itertools
import signal
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psutil
import pytest

from tests.graphs import Flow, wait_for

SIGNALS = [signal.SIGTERM, signal.SIGKILL]


def calling(name):
    return Flow().prompt("p", name).agent("a", "p").output("out", "a")


def beside(gated, name, **data):
    return gated.prompt(f"{name}-p", name).agent(name, f"{name}-p", **data)


def test_what_a_job_leaves_to_read(calls, server, flow):
    job = server.start(flow.prompt("p", "{{param:x}}").output("out", "p"), params={"x": "\ud83d!"})
    assert server.outputs(job) == {"out": "\ud83d!"}
    assert server(f"GET jobs/{job}/outputs")["p"] == {"text": "\ud83d!"}
    assert server(f"GET jobs/{job}/graph") == flow.document
    page = server(f"GET jobs/{job}/logs")
    assert page["lines"] == server(f"GET jobs/{job}/logs", after=0)["lines"] != []
    assert server(f"GET jobs/{job}/logs", after=page["cursor"])["lines"] == []
    assert [line["jobId"] for line in server("GET jobs/logs/all", limit=1)] == [job]
    server(f"DELETE jobs/{job}", expect=404)
    server("GET jobs/job_none", expect=404)
    asked = server("POST run/agent", {"provider": "probe", "prompt": "hi"})
    assert server.outputs(asked["jobId"]) == {"answer": "<hi>"}
    assert [row["id"] for row in server("GET jobs", graphId=asked["graphId"])] == [asked["jobId"]]


def test_a_partial_run_builds_on_the_job_that_it_names(calls, serve, flow):
    flow.prompt("p", "{{param:x}}").agent("a", "p").add("gate", "approval", "a")
    flow.output("out", "gate")
    server, jobs = serve(), {}
    for text in ("old", "new"):
        jobs[text] = server.start(flow, params={"x": text}, approveAll=True)
        server.outputs(jobs[text])
    scope = ["gate", "out"]
    assert server.outputs(server.start(flow, scope=scope, approveAll=True)) == {"out": "<new>"}
    job = server.start(flow, scope=scope, replayFromJobId=jobs["old"])
    assert server.gate(job)["text"] == "<old>"
    server.stop()
    (server := serve()).answer(job)
    assert (server.outputs(job), calls.started) == ({"out": "<old>"}, ["old", "new"])
    other = {"file": {"path": "/other.json", "graph": flow.document}, "scope": scope}
    server("POST run/workflow", {**other, "replayFromJobId": "job_none"}, 404)
    refused = server("POST run/workflow", {**other, "replayFromJobId": job}, 400)
    assert "runs of this graph" in refused["error"]


def test_the_first_answer_wins(server, gated):
    job = server.start(gated)
    path = f"/api/jobs/{job}/gates/{server.gate(job)['key']}"

    def answer(text):
        return server.http.post(path, json={"approved": True, "text": text}).status_code

    with ThreadPoolExecutor(8) as pool:
        statuses = list(pool.map(answer, "01234567"))
    assert sorted(statuses) == [200] + [409] * 7
    assert server.outputs(job) == {"out": str(statuses.index(200))}


def test_an_answer_holds_only_for_the_text_that_was_shown(server, gated):
    job = server.start(gated)
    old = f"POST jobs/{job}/gates/{server.gate(job)['key']}"
    server(old, {"approved": False})
    assert "rejected" in server.when(job, "failed", live=False)["error"]
    server(old, {"approved": True}, 409)
    gated.node("p")["data"]["text"] = "another draft"
    gated.save()
    wait_for(lambda: server("GET health")["jobs"] == 0)
    server(f"POST jobs/{job}/resume", {})
    assert server.gate(job)["text"] == "another draft"
    server(old, {"approved": True}, 409)
    assert "still running" in server(f"POST jobs/{job}/resume", {}, 400)["error"]
    assert server(f"DELETE jobs/{job}")["status"] == "cancelled"


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_ends_every_child_and_leaves_jobs_resumable(calls, serve, cli, number):
    server, flow = serve(), calling("first").prompt("q", "slow").agent("b", "q")
    calls.hold("slow")
    job, other = server.start(flow), server("POST run/workflow", {"template": "detached-delay"})
    child = calls.pid_of("slow")
    wait_for(lambda: server(f"GET jobs/{job}/result")["outputs"])
    server.stop(number)
    assert not psutil.pid_exists(child)
    calls.release("slow")
    server = serve()
    assert [row["status"] for row in server("GET jobs", which="unfinished")] == ["interrupted"] * 2
    assert server("GET health")["jobs"] == 0
    assert server(f"DELETE jobs/{other['jobId']}")["status"] == "cancelled"
    assert cli("resume", job, "--detach", "--port", server.port).code == 0
    assert server.outputs(job) == {"out": "<first>"}
    assert sorted(calls.started) == ["first", "slow", "slow"]


@pytest.mark.parametrize("number", SIGNALS)
def test_a_gate_waits_through_restarts_and_nothing_is_paid_twice(calls, serve, cli, number):
    flow = calling("before").add("gate", "approval", "a").agent("after", "gate")
    beside(flow.output("end", "after"), "fail", continueOnError=True)
    job = (server := serve()).start(flow)
    shown = server.gate(job)
    wait_for(lambda: server(f"GET jobs/{job}/result")["nodes"]["fail"]["status"] == "error")
    flow.node("p")["data"]["text"] = "edited since"
    flow.save()
    for _ in range(2):
        server.stop(number)
        assert [row["status"] for row in cli("status", "--json").json] == ["waiting"]
        server = serve()
        assert server.when(job, "waiting", live=True)["gates"] == [shown]
    assert "kept" not in cli("approve", job, "--text", "go").out
    assert server.outputs(job) == {"out": "<before>", "end": "<go>"}
    assert sorted(calls.started) == ["before", "fail", "go"]


@pytest.mark.parametrize("approved", [True, False])
def test_a_call_cut_off_beside_a_gate_waits_for_the_answer(calls, serve, gated, approved):
    calls.hold("slow")
    job = (server := serve()).start(beside(gated, "slow"))
    calls.pid_of("slow")
    server.gate(job)
    server.stop()
    calls.release("slow")
    server = serve()
    wait_for(lambda: len(server(f"GET jobs/{job}")["waitingFor"]) == 2)
    assert calls.started == ["slow"]
    server.answer(job, approved)
    server.when(job, "done" if approved else "failed")
    assert calls.started == ["slow"] * (1 + approved)


def test_a_call_that_outlives_a_crash_beside_a_gate_is_followed(real_cli, mock_model, serve, gated):
    real_cli("claude-code")
    release = threading.Event()
    mock_model.script = lambda request: None if release.wait(100) else "too late"
    job = (server := serve()).start(beside(gated, "slow").agent("next", "slow"))
    wait_for(lambda: mock_model.requests)
    server.gate(job)
    server.stop(signal.SIGKILL)
    server = serve()
    release.set()
    wait_for(lambda: server(f"GET jobs/{job}/result")["nodes"]["next"]["status"] == "waiting")
    assert ("slow" in server(f"GET jobs/{job}/outputs"), len(mock_model.requests)) == (True, 1)
    server.answer(job)
    assert (server.outputs(job), len(mock_model.requests)) == ({"out": "draft"}, 2)


def test_an_answer_left_while_no_server_runs_is_taken_up(serve, cli, gated):
    job = (server := serve()).start(gated)
    server.gate(job)
    server.stop()
    assert "kept" in cli("approve", job).out
    assert serve().outputs(job) == {"out": "draft"}


def test_which_waiting_jobs_are_not_adopted(calls, serve, cli, gated, threadle_home):
    script = Path(cli("nodes", "new", "up", "--kind", "command", "--json").json["path"], "run.sh")
    custom = Flow().prompt("p", "x").add("c", "custom", "p", ref={"name": "up"})
    server = serve()
    changed = server.start(custom.add("gate", "approval", "c"))
    paused = server.start(calling("limited"))
    server.gate(changed)
    server.when(paused, "waiting")
    waiter = (
        f"import threadle, trio; threadle.run({gated.document}, on_gate=lambda _: trio.sleep(99))"
    )
    with psutil.Popen([sys.executable, "-c", waiter]) as foreground:
        foreign = wait_for(lambda: [j for j in server("GET jobs") if not j["detached"]])[0]["id"]
        server.gate(foreign)
        foreground.kill()
    server.stop(signal.SIGKILL)
    script.write_text("#!/bin/sh\ntouch ran\n")
    server = serve()
    states = {job["id"]: (job["status"], job["live"]) for job in server("GET jobs")}
    assert states == {
        changed: ("waiting", False),
        paused: ("interrupted", False),
        foreign: ("waiting", False),
    }
    assert "the code of one of its nodes has changed" in server.stop()
    assert (calls.started, Path("ran").exists()) == (["limited"], False)


def test_one_limit_holds_for_agent_calls_of_all_jobs_and_processes(calls, serve, cli):
    server = serve()
    server("PATCH settings", {"maxAgentCalls": 2})
    calls.hold("x")
    jobs = [server.start(calling("x")) for _ in range(5)]
    foreground = cli.start("run", calling("x").save())

    def waiting():
        return sum("maxAgentCalls" in line["line"] for line in server("GET jobs/logs/all"))

    wait_for(lambda: waiting() == 4 and len(calls.started) == 2)
    assert server(f"DELETE jobs/{jobs.pop()}")["status"] == "cancelled"
    calls.release("x")
    assert [server.outputs(job) for job in jobs] == [{"out": "<x>"}] * 4
    assert foreground.wait(60) == 0
    at_once = itertools.accumulate(1 if what == "start" else -1 for what, *_ in calls.log)
    assert (max(at_once), len(calls.started)) == (2, 5)


def test_a_crash_frees_its_slot(calls, server, cli):
    server("PATCH settings", {"maxAgentCalls": 1})
    calls.hold("stuck")
    foreground = cli.start("run", calling("stuck").save("stuck.json"))
    calls.pid_of("stuck")
    job = server.start(calling("next"))
    wait_for(lambda: "maxAgentCalls" in str(server(f"GET jobs/{job}/logs")))
    foreground.kill()
    assert server.outputs(job) == {"out": "<next>"}


def test_waiting_jobs_share_a_thread_and_keep_their_time_limit(server, gated):
    server.gate(server.start(gated))
    process = psutil.Process(server.process.pid)
    threads, files = process.num_threads(), process.num_fds()
    jobs = [server.start(gated) for _ in range(40)]
    server.gate(jobs[-1])
    assert process.num_threads() < threads + 10
    assert process.num_fds() < files + 60
    assert "time limit" in server.when(server.start(gated, timeoutS=0.3), "failed")["error"]
