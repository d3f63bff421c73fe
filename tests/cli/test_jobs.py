"""Watching and steering jobs from another terminal, with no server."""

import json
import os
import re

import pytest

from tests.graphs import wait_for


def job_with(cli, status):
    return wait_for(lambda: [j for j in cli("jobs", "--json").json if j["status"] == status])[-1]


@pytest.fixture
def hello(flow):
    return flow.prompt("p", "hi").output("out", "p").save()


@pytest.fixture
def at_gate(flow, cli):
    """A run on a terminal of its own, waiting at a gate."""
    ours, theirs = os.openpty()
    flow.prompt("p", "draft").add("gate", "approval", "p").output("out", "gate")
    runner = cli.start("run", flow.save(), "--json", stdin=theirs, stderr=theirs)
    yield runner, job_with(cli, "waiting")["id"]
    runner.kill()
    os.close(ours)
    os.close(theirs)


def test_with_no_jobs(cli):
    assert [cli(c).out for c in ("jobs", "status", "logs")] == [
        "(no jobs)\n",
        "(no running jobs)\n",
        "(no logs)\n",
    ]


@pytest.mark.parametrize("command", ["attach", "logs", "stop", "resume", "approve", "reject"])
def test_an_unknown_job(cli, command):
    ran = cli(command, "job_nope")
    assert (ran.code, ran.err) == (1, '✗ there is no job "job_nope". `threadle jobs` lists them.\n')


def test_a_finished_job(cli, hello):
    result = cli("run", hello, "--json").json
    job = result["jobId"]
    header, row = cli("jobs").out.splitlines()
    assert header.split() == ["status", "kind", "age", "spend", "label", "graph", "id"]
    assert row.split()[::6] == ["done", job]
    assert (cli("status", "--json").json, len(cli("status", "--all", "--json").json)) == ([], 1)
    assert re.search(r"^\d\d:\d\d:\d\d   ⇤ output: hi\n· done\n\Z", cli("logs", job).out, re.M)
    assert f"{job}   ⇤ output: hi" in cli("logs").out
    assert cli("attach", job, "--json").json == result
    assert "is not running" in cli("stop", job).err


def test_attach_follows_until_a_stop_from_elsewhere(cli, flow):
    flow.prompt("p", "x").add("wait", "delay", "p", ms=100_000).output("out", "wait")
    runner = cli.start("run", flow.save(), "--json")
    job = job_with(cli, "running")["id"]
    follower = cli.start("logs", job, "-f")
    assert "parallelism" in follower.stdout.readline()
    assert cli("stop", job).out == f"■ cancelled {job}\n"
    result = json.loads(runner.communicate(timeout=30)[0])
    assert (runner.returncode, result["status"]) == (1, "cancelled")
    assert result["nodes"]["wait"]["status"] == "idle"
    assert follower.stdout.read().endswith("· cancelled: run cancelled\n")
    assert follower.wait(30) == 1


def test_a_long_log_is_shown_whole(cli, flow):
    flow.prompt("p", "x")
    for number in range(6000):
        flow.output(f"o{number}", "p")
    job = cli("run", flow.save(), "--json", "--ephemeral").json["jobId"]
    assert cli("attach", job).out.count("⇤ output") == 6000


def test_status_says_why_it_waits_and_approve_answers(cli, at_gate):
    runner, job = at_gate
    shown = cli("status").out
    assert (
        f'{job} waits for approval at node "gate"\n  │ draft\n  next: threadle approve {job}'
        in shown
    )
    assert "not at other" in cli("approve", job, "other").err
    assert cli("approve", job, "gate", "--text", "better").code == 0
    assert cli("reject", job).code == 1
    assert json.loads(runner.communicate(timeout=30)[0])["outputs"] == {"out": "better"}


def test_after_a_rejection_a_resume_asks_again(cli, at_gate):
    runner, job = at_gate
    assert cli("reject", job).code == 0
    assert "rejected at approval gate" in json.loads(runner.communicate(timeout=30)[0])["error"]
    assert "interactive gate" in cli("resume", job).err
    assert cli("resume", job, "--approve-all", "--print").out == "draft\n"


def test_a_waiting_job_outlives_its_runner_and_keeps_an_answer(cli, at_gate):
    runner, job = at_gate
    runner.kill()
    runner.wait()
    assert job_with(cli, "waiting")["next"] == f"threadle approve {job}"
    assert f"threadle resume {job}" in cli("approve", job, "--text=-edited").out
    assert cli("resume", job, "--print").out == "-edited\n"


def test_a_park_that_failed_a_run_can_be_approved(cli, flow):
    flow.prompt("p", "x").add("t", "tripwire", "p", mode="content", action="park", minChars=5)
    first = cli("run", flow.output("out", "t").save(), "--json").json
    assert "circuit breaker parked" in first["error"]
    assert cli("approve", first["jobId"]).code == 0
    assert cli("resume", first["jobId"], "--print").out == "x\n"


def test_prune_frees_space_and_spares_what_can_be_resumed(cli, flow, threadle_home):
    flow.prompt("p", "{{param:text}}").add("n", "data", "p", valueType="json").output("out", "n")
    texts = [json.dumps(os.urandom(500_000).hex()), "not JSON " * 500]
    done, failed = (
        cli("run", flow.save(), "--param-file", "text=-", "--json", stdin=text).json["jobId"]
        for text in texts
    )
    assert "removed 0" in cli("prune").out
    assert "would remove 1" in cli("prune", "--older-than", "0", "--dry-run").out
    assert "kept 1 that can be resumed" in cli("prune", "--older-than", "0").out
    assert [job["id"] for job in cli("jobs", "--json").json] == [failed]
    assert not (threadle_home / "runs" / done).exists()
    assert (threadle_home / "journal.db").stat().st_size < 300_000
    flow.node("n")["data"]["valueType"] = "text"
    flow.save()
    assert cli("resume", failed, "--print").out == texts[1] + "\n"


def test_prune_takes_failed_jobs_when_asked_but_never_a_waiting_one(cli, at_gate, flow):
    flow.document.update(nodes=[], edges=[])
    assert cli("run", flow.prompt("p", "x", valueType="int").save("bad.json")).code == 1
    assert "removed 1" in cli("prune", "--older-than", "0", "--resumable").out
    assert [job["id"] for job in cli("jobs", "--json").json] == [at_gate[1]]
