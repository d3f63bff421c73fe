"""The runner is killed; the real CLIs go on against the mock model."""

import contextlib
import json
import random
import resource
import sqlite3
import subprocess
import threading
import time
from pathlib import Path

import psutil
import pytest

from tests.graphs import wait_for
from threadle.graph.values import SEPARATOR
from threadle.testing.mock_model import echo

PROVIDERS = ["claude-code", "opencode", "codex"]


def processes_of(job):
    found = []
    for process in psutil.process_iter():
        with contextlib.suppress(psutil.Error):
            if f"THREADLE_MARK_{job}" in process.environ():
                found.append(process)
    return found


@pytest.fixture
def crashed(flow, cli, real_cli, mock_model):
    """Kills the runner during the second of two calls, which the mock holds until `release`."""
    release = threading.Event()

    def crash(provider):
        real_cli(provider)
        mock_model.script = lambda r: None if r.prompt == "one" or release.wait(100) else "too late"
        flow.prompt("p", "one").agent("a", "p").agent("b", "a").output("out", "b")
        runner = cli.start("run", flow.save())
        wait_for(lambda: len(mock_model.requests) == 2)
        runner.kill()
        runner.wait()
        (job,) = cli("jobs", "--json").json
        assert job["status"] == "interrupted"
        return job["id"]

    crash.release = release.set
    yield crash
    release.set()


@pytest.mark.parametrize("provider", PROVIDERS)
def test_resume_reattaches_to_a_live_call(crashed, cli, mock_model, provider):
    job = crashed(provider)
    resumed = cli.start("resume", job, "--json")
    wait_for(lambda: "taking up the call" in cli("logs", job).out)
    crashed.release()
    result = json.loads(resumed.communicate(timeout=60)[0])
    assert result["outputs"] == {"out": echo(echo("one"))}
    assert (len(mock_model.requests), result["spend"]["calls"]) == (2, 2)
    assert result["spend"]["tokens"] == (320 if provider == "codex" else 340)


def test_an_agents_edits_through_a_crash_outdate_no_command(flow, cli, real_cli, mock_model):
    def edit(request):
        Path("edited.txt").write_text("by the agent")
        runner.kill()

    real_cli("claude-code")
    mock_model.script = edit
    flow.add("setup", "command", argv=["sh", "-c", "echo ran | tee -a ../setup.log"])
    runner = cli.start("run", flow.agent("a", "setup", access="edit").output("out", "a").save())
    runner.wait()
    (job,) = cli("jobs", "--json").json
    assert cli("resume", job["id"]).code == 0
    assert Path("../setup.log").read_text() == "ran\n"


@pytest.mark.parametrize("provider", PROVIDERS)
def test_resume_collects_a_call_that_ended_meanwhile(crashed, cli, mock_model, provider):
    job = crashed(provider)
    crashed.release()
    wait_for(lambda: not processes_of(job))
    assert cli("resume", job, "--print").out == echo(echo("one")) + "\n"
    assert len(mock_model.requests) == 2


@pytest.mark.parametrize("provider", ["claude-code", "codex"])
def test_resume_continues_the_session_of_a_call_that_died(crashed, cli, mock_model, provider):
    job = crashed(provider)
    # The CLI saves its session a moment after it has sent the request.
    wait_for(lambda: sum(echo("one") in f.read_text() for f in Path.home().rglob("*.jsonl")) >= 2)
    for process in processes_of(job):
        with contextlib.suppress(psutil.Error):
            process.kill()
    wait_for(lambda: not processes_of(job))
    crashed.release()
    ran = cli("resume", job, "--print")
    assert "continuing its session" in ran.err
    assert ran.out == echo(echo("one")) + "\n"
    assert json.dumps(mock_model.requests[-1].body).count(echo("one")) == 2


def test_an_edit_ends_the_old_call_before_the_new_one_starts(crashed, cli, flow, mock_model):
    job = crashed("claude-code")
    old = processes_of(job)
    flow.node("b")["data"]["access"] = "read"
    flow.save()
    resumed = cli.start("resume", job)
    wait_for(lambda: len(mock_model.requests) == 3)
    assert old
    assert not set(old) & set(processes_of(job))
    crashed.release()
    assert resumed.wait(60) == 0


def test_stop_ends_a_leftover_call(crashed, cli):
    job = crashed("claude-code")
    assert processes_of(job)
    assert cli("stop", job).out == f"■ cancelled {job}\n"
    assert not processes_of(job)
    result = cli("attach", job, "--json").json
    assert (result["status"], result["nodes"]["b"]["status"]) == ("cancelled", "idle")
    crashed.release()
    assert cli("resume", job).code == 0


def test_stop_spares_a_stranger_that_took_the_pid(crashed, cli, threadle_home):
    job = crashed("claude-code")
    with subprocess.Popen(["sleep", "100"]) as stranger:
        (threadle_home / "runs" / job / "call-2/pid").write_text(str(stranger.pid))
        assert cli("stop", job).code == 0
        spared = stranger.poll() is None
        stranger.kill()
    assert spared
    assert not processes_of(job)


def assert_whole(home):
    with contextlib.closing(sqlite3.connect(home / "journal.db")) as db:
        assert db.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
    for path in (home / "graphs").glob("*.json"):
        assert json.loads(path.read_text())["nodes"]


@pytest.mark.parametrize("seed", range(50))
def test_a_kill_at_any_point_repeats_no_call(flow, cli, real_cli, mock_model, threadle_home, seed):
    real_cli("claude-code")
    flow.prompt("p", "one\ntwo").add("each", "iterator", "p", splitMode="lines", mode="parallel")
    flow.agent("a", "each").add("join", "knot", "a", strategy="concat")
    path = flow.add("wait", "delay", "join", ms=30).agent("b", "wait").output("out", "b").save()
    original = path.read_bytes()
    # Counting from a log line puts the points all through the run, however fast the machine is.
    chance = random.Random(seed)
    runner = cli.start("run", path)
    for _ in range(1 + seed % 22):
        runner.stdout.readline()
    time.sleep(chance.choice([0, 0.002, 0.01, 0.1]) * chance.random())
    runner.kill()
    runner.wait()
    assert_whole(threadle_home)
    (job,) = (folder.name for folder in (threadle_home / "runs").iterdir())
    result = cli("resume", job, "--json").json
    joined = SEPARATOR.join([echo("one"), echo("two")])
    assert (result["status"], result["outputs"]) == ("done", {"out": echo(joined)})
    assert sorted(mock_model.prompts) == sorted(["one", "two", joined])
    assert result["spend"]["tokens"] == 3 * 170
    assert path.read_bytes() == original
    assert_whole(threadle_home)


def test_a_full_disk_fails_the_run_and_damages_nothing(
    flow, cli, real_cli, mock_model, threadle_home
):
    def little_room():
        resource.setrlimit(resource.RLIMIT_FSIZE, (2 << 20, 2 << 20))

    real_cli("claude-code")
    flow.prompt("p", "one").agent("a", "p").convert("big", "{{input}}" * 50_000, "a")
    flow.convert("bigger", "{{input}}{{input}}", "big").add("wait", "delay", "a", ms=1000)
    path = flow.agent("b", "wait").output("out", "b").save()
    first = cli("run", path, "--json", preexec_fn=little_room)
    assert (first.code, len(mock_model.requests)) == (1, 1)
    assert "Check that the disk is not full" in first.json["error"]
    assert_whole(threadle_home)
    assert cli("resume", first.json["jobId"], "--print").out == echo(echo("one")) + "\n"
    assert len(mock_model.requests) == 2


def test_what_a_leftover_spent_counts_before_any_new_call(crashed, cli, flow, mock_model):
    job = crashed("claude-code")
    crashed.release()
    wait_for(lambda: not processes_of(job))
    flow.agent("new", "p").save()
    assert "spend ceiling" in cli("resume", job, "--max-spend", "0.001").err
    assert len(mock_model.requests) == 2


def test_the_call_of_a_removed_node_is_ended_first(crashed, cli, flow, mock_model):
    job = crashed("claude-code")
    old = processes_of(job)
    flow.node("b")["muted"] = True
    flow.agent("new", "a").save()
    resumed = cli.start("resume", job)
    wait_for(lambda: len(mock_model.requests) == 3)
    assert old
    assert not set(old) & set(processes_of(job))
    crashed.release()
    assert resumed.wait(60) == 0


def test_a_call_that_failed_for_good_meanwhile_is_not_made_again(flow, cli, real_cli, mock_model):
    real_cli("claude-code")
    release = threading.Event()
    mock_model.script = lambda request: None if release.wait(100) else "too late"
    runner = cli.start("run", flow.prompt("p", "[[write:x.txt]]").agent("a", "p").save())
    wait_for(lambda: mock_model.requests)
    runner.kill()
    runner.wait()
    release.set()
    ran = cli("resume", cli("jobs", "--json").json[0]["id"])
    assert (ran.code, len(mock_model.requests)) == (1, 2)
    assert "denied an edit" in ran.err


def test_work_done_while_nobody_watched_is_not_reused(crashed, cli, mock_model):
    job = crashed("claude-code")
    crashed.release()
    cli("resume", job)
    nodes = cli("run", "flow.json", "--reuse", "--json").json["nodes"]
    assert (nodes["a"]["reused"], nodes["b"]["reused"]) == (True, False)


def test_stop_ends_the_agents_even_with_a_broken_journal(crashed, cli, threadle_home):
    job = crashed("claude-code")
    for path in threadle_home.glob("journal.db*"):
        path.write_text("rubbish " * 1000)
    ran = cli("stop", job)
    assert (ran.code, processes_of(job)) == (1, [])
    assert "have been ended" in ran.err


def test_a_log_that_nobody_reads_holds_up_no_limit(flow, cli):
    flow.prompt("p", "x" * 500).add("wait", "delay", "p", ms=200_000)
    for number in range(1000):
        flow.output(f"o{number}", "p")
    runner = cli.start("run", flow.save(), "--timeout", "2s")
    (job,) = wait_for(lambda: [j for j in cli("jobs", "--json").json if j["status"] == "failed"])
    assert job["error"].startswith("time limit")
    assert runner.communicate(timeout=60)[0].count("⇤ output") == 1000
