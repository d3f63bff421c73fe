"""What agents and programs do while the runner is dead or suspended, and what becomes of it."""

import contextlib
import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import psutil
import pytest

from tests.custom_nodes.support import Shelf, commit_all, custom
from tests.graphs import wait_for
from tests.test_supervisor import DAEMON
from tests.web.served import Server
from threadle.process.file_backed import FileBackedProcess
from threadle.process.tree import has_processes
from threadle.testing.mock_model import Reply, Tokens

PROVIDERS = ["claude-code", "codex", "opencode"]
DEPLOY = "touch {0}/began; until [ -e {0}/go ]; do sleep 0.02; done; echo done | tee -a {0}/effects"


@pytest.fixture(autouse=True)
def nothing_is_left(cli, threadle_home):
    yield
    for runner in cli.started:
        runner.kill()
        runner.wait()
    for job in threadle_home.glob("runs/job_*"):
        if has_processes(job.name):
            cli("stop", job.name)


@pytest.fixture
def job(threadle_home):
    return lambda: next(threadle_home.glob("runs/job_*")).name


@pytest.fixture
def call(threadle_home, job):
    return lambda: FileBackedProcess(threadle_home / "runs" / job() / "call-1")


@pytest.fixture
def busy_agent(flow, real_cli, mock_model):
    """An agent that uses a tool after each response of 10,000 tokens, `turns` times."""

    def make(provider, turns):
        def script(request):
            time.sleep(0.3)

        agent = real_cli(provider)
        mock_model.script, mock_model.tokens = script, Tokens(9000, 1000, 0, 0)
        flow.prompt("p", " ".join(f"[[shell:git log -{n + 1}]]" for n in range(turns)))
        flow.agent("a", "p", provider=provider, model=agent.model, access="read")
        return flow.output("out", "a").save()

    return make


def turns_of(mock_model):
    return sum(bool(request.tools) for request in mock_model.requests)


def interrupt(runner, number):
    runner.send_signal(number)
    if number == signal.SIGKILL:
        runner.wait()


def go_on(cli, runner, job):
    """Returns the job's result."""
    if runner.returncode is not None:
        return cli("resume", job, "--json").json
    runner.send_signal(signal.SIGCONT)
    return json.loads(runner.communicate(timeout=100)[0])


BOTH_WAYS = pytest.mark.parametrize(
    "number", [signal.SIGKILL, signal.SIGSTOP], ids=["KILL", "STOP"]
)


@BOTH_WAYS
@pytest.mark.parametrize("provider", PROVIDERS)
def test_a_ceiling_holds(cli, busy_agent, mock_model, job, call, provider, number):
    runner = cli.start("run", busy_agent(provider, 20), "--max-tokens", 15_000, "--json")
    wait_for(lambda: turns_of(mock_model))
    interrupt(runner, number)
    wait_for(lambda: call().is_paused)
    time.sleep(1)
    assert turns_of(mock_model) <= 3
    result = go_on(cli, runner, job())
    assert (result["status"], result["spend"]["calls"]) == ("failed", 1)
    assert turns_of(mock_model) <= 4
    assert not has_processes(job())


@pytest.mark.parametrize("provider", PROVIDERS)
def test_a_paused_call_goes_on_and_is_paid_once(cli, busy_agent, mock_model, job, call, provider):
    runner = cli.start("run", busy_agent(provider, 3), "--max-spend", 100)
    wait_for(lambda: turns_of(mock_model))
    interrupt(runner, signal.SIGKILL)
    wait_for(lambda: call().is_paused)
    result = go_on(cli, runner, job())
    assert (result["status"], result["spend"]["calls"], turns_of(mock_model)) == ("done", 1, 4)


@BOTH_WAYS
def test_the_session_goes_on_after_too_long_a_pause(cli, busy_agent, mock_model, job, call, number):
    impatient = """if True:
        import runpy, threadle.process.file_backed
        threadle.process.file_backed.LONGEST_PAUSE_S = 2
        runpy.run_module("threadle", run_name="__main__")
    """
    args = ["run", busy_agent("claude-code", 4), "--max-spend", "100", "--json"]
    runner = subprocess.Popen([sys.executable, "-c", impatient, *args], stdout=subprocess.PIPE)
    cli.started.append(runner)
    wait_for(lambda: turns_of(mock_model) > 1)
    interrupt(runner, number)
    assert wait_for(lambda: call().outcome).cause == "pause-expired"
    mock_model.script = lambda request: Reply("finished")
    assert go_on(cli, runner, job())["outputs"] == {"out": "finished"}
    assert "continuing its session" in cli("logs", job()).out


def test_every_view_shows_a_call_that_outlived_the_server(
    cli, flow, real_cli, mock_model, threadle_home, tmp_path
):
    def script(request):
        wait_for((tmp_path / "go").exists)
        if request.tool_results:
            wait_for((tmp_path / "end").exists)

    real_cli("claude-code")
    mock_model.script = script
    server = Server(cli, threadle_home, "serve", "--port", "0")
    job = server.start(flow.prompt("p", "[[shell:git log]]").agent("a", "p", access="read"))
    wait_for(lambda: mock_model.requests)
    server.stop(signal.SIGKILL)
    (tmp_path / "go").touch()
    wait_for(lambda: len(mock_model.requests) == 2)
    (row,) = wait_for(lambda: [row for row in cli("jobs", "--json").json if row["spend"]["usd"]])
    assert row["leftRunning"] == [{"node": "a", "state": "running"}]
    assert "interrupted (1 still running)" in cli("jobs").out
    assert "1 still running), and has spent" in cli("status").err
    server = Server(cli, threadle_home, "serve", "--port", "0")
    events = server(f"GET jobs/{job}/progress")["events"]
    about = {event["type"]: event for event in events if event.get("nodeId") == "a"}
    assert about["job.node"]["status"] == "running"
    assert about["job.spend"]["nodeSpend"] == about["job.spend"]["spend"] == row["spend"]
    assert server(f"GET jobs/{job}/result")["nodes"]["a"]["status"] == "running"
    (tmp_path / "end").touch()
    wait_for(lambda: not has_processes(job))
    ended = server(f"GET jobs/{job}")
    server.stop()
    assert ended["leftRunning"] == [{"node": "a", "state": "ended"}]
    assert ended["spend"] == cli("resume", job, "--json").json["spend"]


def test_stop_ends_a_paused_call(cli, busy_agent, mock_model, job, call):
    runner = cli.start("run", busy_agent("claude-code", 20), "--max-spend", 100)
    wait_for(lambda: turns_of(mock_model))
    interrupt(runner, signal.SIGKILL)
    wait_for(lambda: call().is_paused)
    assert cli("jobs", "--json").json[0]["leftRunning"] == [{"node": "a", "state": "paused"}]
    assert cli("stop", job()).code == 0
    assert not has_processes(job())


@BOTH_WAYS
@pytest.mark.parametrize("answers", [True, False])
def test_an_agent_is_timed_by_what_it_did(
    cli, flow, job, call, tmp_path, monkeypatch, answers, number
):
    answer = json.dumps({"type": "result", "subtype": "success", "result": "ok"})
    (claude := tmp_path / "claude").write_text(
        '#!/bin/sh\n[ "$1" = --version ] && exec echo 9.9.9\n'
        f"({DEPLOY.format(tmp_path)}) >&2; echo '{answer}'"
    )
    claude.chmod(0o700)
    monkeypatch.setenv("PATH", f"{tmp_path}:{os.defpath}")
    flow.prompt("p", "x").agent("a", "p", provider="claude-code", timeoutMs=2000)
    runner = cli.start("run", flow.output("out", "a").save(), "--json")
    wait_for((tmp_path / "began").exists)
    interrupt(runner, number)
    if answers:
        (tmp_path / "go").touch()
        time.sleep(2)
    assert wait_for(lambda: call().outcome).cause == ("exited" if answers else "timeout")
    result = go_on(cli, runner, job())
    if answers:
        assert (result["outputs"], result["spend"]["calls"]) == ({"out": "ok"}, 1)
    else:
        assert "time limit of 2 s" in result["error"]


@pytest.fixture(params=["command", "custom"])
def program(request, flow, threadle_home):
    """Adds a node that runs a shell script."""

    def add(script, timeout_ms=100_000, **data):
        flow.prompt("p", "x")
        if request.param == "command":
            flow.add("c", "command", "p", argv=["sh", "-c", script], timeoutMs=timeout_ms, **data)
        else:
            Shelf(threadle_home / "nodes").shell("script", script, timeoutMs=timeout_ms)
            custom(flow, "c", "script", "p", **data)
        return flow.output("out", "c").save()

    return add


@pytest.fixture
def began(cli, tmp_path):
    def began(path, number=signal.SIGKILL):
        runner = cli.start("run", path, "--json")
        wait_for((tmp_path / "began").exists)
        interrupt(runner, number)
        return runner

    return began


@pytest.fixture
def let_it_end(tmp_path, job):
    def let_it_end():
        (tmp_path / "go").touch()
        wait_for(lambda: not has_processes(job()))

    return let_it_end


@BOTH_WAYS
def test_a_program_that_ended_in_time_is_collected_after_its_limit(
    cli, program, began, let_it_end, job, tmp_path, threadle_home, number
):
    runner = began(program(DEPLOY.format(tmp_path), timeout_ms=2000), number)
    let_it_end()
    time.sleep(2)
    assert go_on(cli, runner, job())["outputs"] == {"out": "done"}
    assert (tmp_path / "effects").read_text() == "done\n"
    assert not list(threadle_home.glob("runs/*/programs/*"))


def test_a_program_that_still_runs_is_attached_to(cli, program, began, job, tmp_path):
    began(program(f"echo early; echo >>{tmp_path}/starts; {DEPLOY.format(tmp_path)}"))
    assert cli("jobs", "--json").json[0]["leftRunning"] == [{"node": "c", "state": "running"}]
    resumed = cli.start("resume", job(), "--json")
    wait_for(lambda: "attaching to it" in cli("logs", job()).out)
    (tmp_path / "go").touch()
    assert json.loads(resumed.communicate(timeout=60)[0])["outputs"] == {"out": "early\ndone"}
    assert (tmp_path / "starts").read_text() == "\n"


def test_a_program_that_ran_out_of_time_fails_once(cli, program, began, job, tmp_path):
    began(program(DEPLOY.format(tmp_path), timeout_ms=1500))
    wait_for(lambda: not has_processes(job()))
    (tmp_path / "go").touch()
    error = cli("resume", job(), "--json").json["error"]
    assert "time limit of 1.5 s" in error or "timed out after 1500" in error
    assert cli("resume", job()).code == 0


def test_a_program_that_was_stopped_runs_again(cli, program, began, job, tmp_path):
    began(program(DEPLOY.format(tmp_path)))
    cli("stop", job())
    (tmp_path / "go").touch()
    assert cli("resume", job(), "--json").json["outputs"] == {"out": "done"}


@pytest.mark.parametrize("edit", ["script", "input"])
def test_an_edit_ends_the_old_program(cli, flow, began, job, tmp_path, edit):
    old = f"echo $$ >{tmp_path}/pid; {DEPLOY.format(tmp_path)}"
    script = f'[ "$(cat)$1" = old ] && {{ {old}; }}; ! kill -0 $(cat {tmp_path}/pid)'
    began(flow.prompt("p", "old").add("c", "command", "p", argv=["sh", "-c", script]).save())
    if edit == "script":
        flow.node("c")["data"]["argv"] += ["sh", "new"]
    else:
        flow.node("p")["data"]["text"] = "new"
    flow.save()
    assert cli("resume", job()).code == 0


def test_a_collected_pass_holds_only_for_the_files_that_it_saw(
    cli, flow, began, let_it_end, job, tmp_path
):
    argv = ["sh", "-c", f"{DEPLOY.format(tmp_path)}; [ ! -e broken ]"]
    began(flow.add("c", "command", argv=argv, rerun="always").save())
    let_it_end()
    time.sleep(0.1)
    Path("broken").touch()
    assert "it had passed" in cli("resume", job()).err


def test_what_a_command_wrote_in_a_worktree_is_collected(
    cli, flow, began, let_it_end, job, tmp_path, project
):
    Path("a.txt").touch()
    commit_all(project)
    argv = ["sh", "-c", f"echo one >>a.txt; {DEPLOY.format(tmp_path)}; echo two >>a.txt"]
    flow.add("c", "command", argv=argv, isolation="worktree", edits=True)
    began(flow.add("apply", "apply-patch", "c").save(tmp_path / "flow.json"))
    let_it_end()
    assert cli("resume", job()).code == 0
    assert Path("a.txt").read_text() == "one\ntwo\n"
    assert (tmp_path / "effects").read_text() == "done\n"


def daemons_in(folder):
    found = []
    for process in psutil.process_iter():
        with contextlib.suppress(psutil.Error):
            if process.cmdline() == ["sleep", "61"] and process.cwd() == str(folder.resolve()):
                found.append(process)
    return found


@pytest.mark.parametrize("how", ["foreground", "detached", "crashed"])
def test_stop_ends_the_daemon_of_a_finished_step(
    cli, flow, program, job, tmp_path, threadle_home, how
):
    program(f"cd {tmp_path}; {DAEMON} >/dev/null 2>&1; echo up")
    path = flow.add("wait", "delay", "c", ms=100_000).save()
    if how == "detached":
        server = Server(cli, threadle_home, "serve", "--port", "0")
        assert cli("run", path, "--detach", "--port", server.port).code == 0
    else:
        runner = cli.start("run", path)
    wait_for(lambda: daemons_in(tmp_path) and not list(threadle_home.glob("runs/*/programs/*")))
    if how == "crashed":
        interrupt(runner, signal.SIGKILL)
    assert cli("stop", job()).code == 0
    assert not daemons_in(tmp_path)
    if how == "detached":
        server.stop()
