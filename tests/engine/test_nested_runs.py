"""Runs that start inside a job: real processes, and an agent whose prompt is a shell script."""

import json
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import psutil
import pytest
import trio

import threadle
from tests.graphs import Flow, wait_for
from tests.mcp_plugin.support import calling, is_alive, write
from tests.web.served import Server
from threadle.sdk.spending import call_usage_since

PYTHON = shlex.quote(sys.executable)
THREADLE = f"{PYTHON} -m threadle"
PLUGIN = """
import os, threadle

class Shell(threadle.Provider):
    id, rank, reports_dollars = "shell", 999, True

    async def call(self, request, emit):
        with open("calls", "a") as calls:
            print(request.max_usd, file=calls)
        emit(threadle.Spent((threadle.Usage("m", input=100, usd=0.1),)))
        await threadle.run_piped(["sh", "-c", request.prompt], cwd=request.directory, stdin=b"",
                                 env=os.environ, owner=request.job_id, stdout=len, stderr=len)
        emit(threadle.Spent((threadle.Usage("m", input=100, usd=0.4),)))
        return request.prompt

@threadle.hookimpl
def threadle_providers():
    return [Shell()]
"""
HANG = "echo $$ >pid; exec sleep 300"


@pytest.fixture(autouse=True)
def _shell_agent(tmp_path, monkeypatch):
    """Each of its calls costs $0.10 at once, and $0.40 in the end."""
    write(tmp_path / "shell_plugin.py", PLUGIN)
    write(tmp_path / "shell-1.dist-info/METADATA", "Name: shell\nVersion: 1\n")
    write(tmp_path / "shell-1.dist-info/entry_points.txt", "[threadle]\nshell = shell_plugin\n")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    Path("calls").touch()


def agents(name, script="true", count=1):
    """A chain of calls, each of which runs the script."""
    flow = Flow().prompt("a0", script)
    for n in range(count):
        flow.agent(f"a{n + 1}", f"a{n}", provider="shell")
    return flow.output("out", f"a{count}").save(f"{name}.json")


def commands(name, *scripts):
    flow = Flow()
    for n, script in enumerate(scripts):
        flow.add(f"c{n}", "command", argv=["sh", "-c", script]).output(f"o{n}", f"c{n}")
    return flow.save(f"{name}.json")


def calls():
    """What each was told is left."""
    return Path("calls").read_text().split()


def hanging():
    return int(wait_for(lambda: Path("pid").exists() and Path("pid").read_text()))


def jobs(cli):
    return sorted(cli("jobs", "--json").json, key=lambda job: job["createdAt"])


@pytest.fixture
def server(cli, threadle_home):
    server = Server(cli, threadle_home, "serve", "--port", "0")
    yield server
    server.stop()


@pytest.mark.parametrize(
    "script",
    [
        f"{THREADLE} run inner.json",
        f"{THREADLE} run inner.json || true",
        f"THREADLE_CONFIG_DIR=$PWD/other {THREADLE} run inner.json",
        f"env -u THREADLE_PARENT_JOB -u THREADLE_PARENT_NODE {THREADLE} run inner.json; true",
        f"""{PYTHON} -c 'import threadle; threadle.run("inner.json")' 2>err""",
    ],
    ids=["command", "failure ignored", "other config dir", "variables dropped", "python"],
)
def test_the_ceiling_holds_for_a_nested_run(cli, script):
    agents("inner", count=5)
    result = cli("run", commands("outer", script), "--max-spend", 0.8, "--json").json
    assert result["error"].startswith("$ spend ceiling: $0.80 ≥ $0.8")
    assert (result["spend"]["usd"], result["spend"]["calls"], calls()) == (0.8, 2, ["0.8", "0.4"])


@pytest.mark.parametrize(
    ("flag", "limit", "error"),
    [("--max-calls", 3, "call limit: 3 of 3"), ("--max-tokens", 300, "token limit: 300 ≥ 300")],
)
def test_runs_side_by_side_share_the_limits(cli, flag, limit, error):
    agents("inner", count=3)
    outer = commands("outer", *[f"{THREADLE} run inner.json; true"] * 3)
    assert cli("run", outer, flag, limit, "--json").json["error"].startswith(error)
    assert len(calls()) == 3


def test_calls_run_side_by_side_while_the_ceiling_is_far(cli):
    agents("inner", "until [ $(wc -l <calls) = 2 ]; do sleep 0.05; done")
    outer = commands("outer", *[f"{THREADLE} run inner.json"] * 2)
    assert cli("run", outer, "--max-spend", 5, "--json").json["spend"]["usd"] == 0.8


def test_every_level_shows_all_below_it_and_each_call_is_stored_once(cli, threadle_home):
    agents("inner")
    agents("middle", f"{THREADLE} run inner.json")
    cli("run", agents("outer", f"{THREADLE} run middle.json"), "--max-spend", 1.25)
    outer, middle, inner = jobs(cli)
    assert [job["spend"]["usd"] for job in (outer, middle, inner)] == [1.2, 0.8, 0.4]
    assert outer["status"] == "done"
    assert f"nested in {middle['id']}" in cli("logs", inner["id"]).out
    assert len(call_usage_since(threadle_home, None)[0]) == 3


def test_mcp_calls_count_and_are_booked_to_their_nodes(cli, threadle_home, tmp_path):
    cli("mcp", "publish", agents("inner"), "--accept-imported")
    ours = {"command": sys.executable, "args": ["-m", "threadle", "mcp"]}
    servers = {"wf": ours | {"env": {"PYTHONPATH": str(tmp_path)}}}
    write(threadle_home / "mcp/servers.json", {"mcpServers": servers})
    flow, events = calling("wf_inner", "wf"), []
    for name in ("b", "c", "d"):
        flow.add(name, "mcp-tool", ref={"server": "wf"}, tool="wf_inner").output(f"o{name}", name)
    result = threadle.run(flow.document, max_spend=0.8, on_event=events.append, check=False)
    assert (result.status, result.spend.usd, len(calls())) == ("failed", 0.8, 2)
    by_node = {e.node: e.of_node.usd for e in events if isinstance(e, threadle.SpendChanged)}
    assert list(by_node.values()) == [0.4, 0.4]


@pytest.mark.parametrize("provider", ["claude-code", "codex", "opencode"])
def test_a_run_from_a_real_agents_shell_counts(cli, real_cli, mock_model, provider):
    project = real_cli(provider).project
    inner = Flow().prompt("p", "inner").agent("a", "p").save(project / "inner.json")
    may = {"allowedTools": ["Bash"]} if provider == "claude-code" else {"access": "full"}
    flow = Flow().prompt("p", f"[[shell:{THREADLE} run {inner}]]").agent("a", "p", **may)
    result = cli("run", flow.save(), "--dir", project, "--accept-imported", "--json").json
    assert (result["status"], result["spend"]["calls"]) == ("done", 2)


def test_a_run_from_a_real_agents_own_mcp_server_counts(cli, real_cli, mock_model):
    claude = real_cli("claude-code")
    inner = Flow().prompt("p", "inner").agent("a", "p").save("inner.json")
    cli("mcp", "publish", inner, "--accept-imported")
    ours = {"command": sys.executable, "args": ["-m", "threadle", "mcp"]}
    write(claude.home / ".claude/.claude.json", {"mcpServers": {"wf": ours}})
    flow = Flow().prompt("p", "[[tool:mcp__wf__wf_inner {}]]")
    flow.agent("a", "p", allowedTools=["mcp__wf__wf_inner"])
    result = cli("run", flow.save(), "--max-calls", 1, "--accept-imported", "--json").json
    assert result["error"].startswith("call limit: 1 of 1")
    assert "inner" not in [request.prompt for request in mock_model.requests]


def test_a_run_in_the_same_process_counts(run, flow, scripted, threadle_app):
    # The outer call holds the only slot.
    write(threadle_app.home / "settings.json", {"maxAgentCalls": 1})
    inner = Flow().prompt("p", "inner").agent("a", "p").document

    async def script(request, emit):
        if request.prompt == "outer":
            await threadle.run_async(inner, app=threadle_app)
            threadle.run(inner, app=threadle_app)
            await trio.to_thread.run_sync(lambda: threadle.run(inner, app=threadle_app))
        return "ok"

    scripted.script = script
    assert run(flow.prompt("p", "outer").agent("a", "p")).spend.calls == 4
    assert run(inner).spend.calls == 1


def test_a_rehearsal_inside_a_job_is_free(cli):
    agents("inner", count=2)
    outer = commands("outer", f"{THREADLE} run inner.json --dry-run")
    result = cli("run", outer, "--max-calls", 1, "--json").json
    assert (result["status"], result["spend"]["calls"]) == ("done", 0)


def test_a_detached_run_stays_under_the_ceiling_after_its_parent_has_ended(cli, server):
    agents("inner", "until [ -e go ]; do sleep 0.05; done", count=5)
    outer = commands("outer", f"{THREADLE} run inner.json --detach --port {server.port}")
    parent = cli("run", outer, "--max-spend", 0.8, "--json").json
    assert parent["status"] == "done"
    Path("go").touch()
    nested = server.when(jobs(cli)[1]["id"], "failed")
    assert f"spend ceiling of the parent job {parent['jobId']}" in nested["error"]
    assert (jobs(cli)[0]["spend"]["usd"], len(calls())) == (0.8, 2)
    # The server's next job is nobody's.
    assert server.outputs(server.start(Flow().prompt("p", "true").agent("a", "p"))) == {}


@pytest.mark.parametrize("parent", ["running", "crashed", "done"])
def test_a_stop_ends_a_detached_run(cli, server, parent):
    agents("inner", HANG)
    detach = f"{THREADLE} run inner.json --detach --port {server.port}"
    runner = cli.start("run", commands("outer", detach + "; sleep 300" * (parent != "done")))
    pid = hanging()
    if parent == "crashed":
        runner.kill()
    if parent != "running":
        runner.communicate()
    assert cli("stop", jobs(cli)[0]["id"]).code == 0
    assert not is_alive(pid)
    outer, inner = jobs(cli)
    assert (inner["status"], outer["spend"]["usd"]) == ("cancelled", 0.1)


def test_the_ceiling_holds_through_the_parents_crash_and_resume(cli):
    agents("inner", "until [ -e go ]; do sleep 0.05; done", count=5)
    outer = commands("outer", f"{THREADLE} run inner.json >/dev/null 2>&1")
    runner = cli.start("run", outer, "--max-spend", 0.8)
    wait_for(calls)
    runner.kill()
    runner.wait()
    Path("go").touch()
    wait_for(lambda: jobs(cli)[1]["status"] == "failed")
    parent = jobs(cli)[0]
    assert parent["spend"]["usd"] == 0.8
    result = cli("resume", parent["id"], "--json").json
    assert result["error"].startswith("$ spend ceiling: $0.80")
    assert len(calls()) == 2


def test_a_nested_run_that_crashed_is_ended_with_its_parent(cli):
    agents("inner", HANG)
    runner = cli.start("run", commands("outer", f"{THREADLE} run inner.json"), "--json")
    parents = psutil.Process(pid := hanging()).parents()
    # A call whose first figure has not reached the journal is charged the flat one.
    wait_for(lambda: jobs(cli)[1]["spend"]["usd"] == 0.1)
    next(parent for parent in parents if "inner.json" in parent.cmdline()).kill()
    assert json.loads(runner.communicate()[0])["spend"]["usd"] == 0.1
    assert (is_alive(pid), jobs(cli)[1]["status"]) == (False, "cancelled")


def test_a_resume_by_hand_keeps_the_parents_ceiling_until_a_flag_replaces_it(cli):
    agents("inner", count=3)
    cli("run", commands("outer", f"{THREADLE} run inner.json"), "--max-spend", 0.8)
    nested = jobs(cli)[1]["id"]
    result = cli("resume", nested, "--max-calls", 9, "--json").json
    assert ("ceiling of the parent job" in result["error"], len(calls())) == (True, 2)
    assert cli("resume", nested, "--max-spend", 5).code == 0
    assert [job["spend"]["usd"] for job in jobs(cli)] == [1.2, 1.2]


@pytest.mark.parametrize("flag", ["", "--reuse"])
def test_a_resumed_parent_pays_only_for_what_was_missing(cli, flag):
    Path(".gitignore").write_text("calls\n")
    subprocess.run(["git", "init", "-q"], check=True)
    agents("inner", count=3)
    outer = commands("outer", f"{THREADLE} run inner.json {flag}")
    job = cli("run", outer, "--max-calls", 2, "--json").json["jobId"]
    result = cli("resume", job, "--max-calls", 3, "--json").json
    assert (result["status"], result["spend"]["usd"], len(calls())) == ("done", 1.2, 3)


def test_a_finished_nested_run_stands_for_one_new_run(cli):
    Path(".gitignore").write_text("calls\ngo\n")
    subprocess.run(["git", "init", "-q"], check=True)
    agents("inner")
    nested = f"{THREADLE} run inner.json"
    job = cli("run", commands("outer", f"{nested}; test -e go && {nested}"), "--json").json["jobId"]
    Path("go").touch()
    assert (cli("resume", job).code, len(calls())) == (0, 2)


def test_a_job_that_another_resumes_counts_there_from_then_on(cli):
    earlier = cli("run", agents("inner", count=3), "--max-calls", 1, "--json").json["jobId"]
    outer = commands("outer", f"{THREADLE} resume {earlier} --max-calls 9 --max-spend 9")
    result = cli("run", outer, "--max-spend", 0.4, "--json").json
    assert (result["status"], result["spend"]["usd"], len(calls())) == ("failed", 0.4, 2)


def test_nested_spend_outlasts_the_jobs_folder(cli, threadle_home):
    """A job from a backup has none."""
    agents("inner")
    job = cli("run", commands("outer", f"{THREADLE} run inner.json; false"), "--json").json["jobId"]
    shutil.rmtree(threadle_home / "runs" / job)
    commands("outer", "true")
    assert cli("resume", job, "--json").json["spend"]["usd"] == 0.4
