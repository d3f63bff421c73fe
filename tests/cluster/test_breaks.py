"""Calls that go on after their run has crashed, or its line has broken."""

import contextlib
import os
import shutil
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psutil
import pytest
import trio

import threadle
from tests.agent_fixtures import SEARCH_PATH
from tests.cluster.conftest import NO_MODEL, SHORT_PATIENCE_MS
from tests.cluster.flows import agent, answers
from tests.cluster.line import Line
from tests.cluster.machines import Cluster
from tests.graphs import Flow, wait_for
from tests.mcp_plugin.support import is_alive
from threadle.sdk.calls import agent_calls
from threadle.testing.mock_model import Reply
from threadle_dask.keep import KEPT_S, Keep
from threadle_dask.messages import Kept, Outcome


class Slow:
    """A call that spends $2 and edits once it is let go. In its own session it only looks."""

    def __init__(self, folder, then="echo paid"):
        self._folder = folder
        self.script = (
            f"grep -qs $SESSION {folder}/calls && exec cat b.txt; echo $SESSION >>{folder}/calls; "
            f"echo working >&2; until test -e {folder}/go; do sleep 0.05; done; "
            rf"echo \$2 >&2; echo late >>b.txt; printf . >>{folder}/spent; {then}"
        )

    @property
    def sessions(self):
        calls = self._folder / "calls"
        return len(calls.read_text().split()) if calls.exists() else 0

    def let_go(self):
        (self._folder / "go").touch()
        wait_for((self._folder / "spent").exists)


def shut_down(worker):
    """Until its host has ended, a new one would take another folder."""
    (host,) = psutil.Process(worker.process.pid).children()
    worker.kill()

    def has_ended():
        with contextlib.suppress(psutil.NoSuchProcess):
            return host.status() == psutil.STATUS_ZOMBIE
        return True

    wait_for(has_ended)


def kept(cluster):
    return [path for worker in cluster.workers.values() for path in worker.kept]


@pytest.fixture
def crashed(cli, repo, tmp_path, plugin_path, monkeypatch):
    """Returns the id of a job whose runner was killed once `has_begun`."""
    monkeypatch.setenv("PYTHONPATH", plugin_path)

    def crashed(cluster, flow, has_begun, *flags):
        file = flow.save(tmp_path / "flow.json")
        running = cli.start("run", file, "--cluster", cluster.ready(), *flags)
        wait_for(lambda: has_begun() or running.poll() is not None, within=240)
        # Before the crash, from which the workers' patience counts.
        jobs = cli("jobs", "--json").json
        running.kill()
        assert has_begun(), running.communicate()
        running.wait()
        return jobs[0]["id"]

    return crashed


@pytest.fixture
def resume(threadle_app, settings):
    def resume(job, **more):
        settings()
        return threadle.resume(job, app=threadle_app, **more)

    return resume


@pytest.mark.parametrize("between", ["nothing", "a stop", "a restart of the worker"])
def test_a_call_that_finished_after_a_crash_is_not_made_again(
    cli, crashed, resume, repo, tmp_path, plugin_path, between
):
    slow = Slow(tmp_path)
    with Cluster(tmp_path, NO_MODEL) as cluster:
        worker = cluster.add("one", PYTHONPATH=plugin_path)
        job = crashed(cluster, agent(slow.script), lambda: slow.sessions)
        slow.let_go()
        wait_for(lambda: worker.kept)
        if between == "a stop":
            assert cli("stop", job).code == 0
            assert cli("jobs", "--json").json[0]["spend"]["usd"] == 2
        elif between != "nothing":
            shut_down(worker)
            worker.start()
            cluster.ready()
        result = resume(job)
        assert (answers(result), result.spend.usd, result.spend.calls) == (["paid"], 2, 1)
        assert (repo.read("b.txt"), worker.kept, worker.jobs) == ("b\nlate\n", [], [])


@pytest.mark.parametrize("ended_by", ["silence", "the resume"])
def test_a_call_that_was_cut_short_counts_and_is_carried_on(
    cluster, crashed, resume, repo, tmp_path, settings, ended_by
):
    if ended_by == "silence":
        settings(clusterPatienceMs=SHORT_PATIENCE_MS)
    slow = Slow(tmp_path, then="sleep 300")
    job = crashed(cluster, agent(slow.script), lambda: slow.sessions)
    slow.let_go()
    if ended_by == "silence":
        wait_for(lambda: kept(cluster))
    result = resume(job)
    assert (answers(result), result.spend.usd, slow.sessions) == (["b\nlate"], 2.01, 1)
    assert (repo.read("b.txt"), kept(cluster)) == ("b\nlate\n", [])


def test_a_stop_after_a_crash_ends_the_call_and_counts_it(cli, cluster, crashed, resume, tmp_path):
    slow = Slow(tmp_path, then=f"echo $$ >{tmp_path}/pid; exec sleep 300")
    job = crashed(cluster, agent(slow.script), lambda: slow.sessions)
    slow.let_go()
    pid = wait_for(lambda: (tmp_path / "pid").exists() and (tmp_path / "pid").read_text())
    assert cli("stop", job).code == 0
    assert (cli("jobs", "--json").json[0]["spend"]["usd"], is_alive(int(pid))) == (2, False)
    assert (answers(resume(job)), slow.sessions) == (["b\nlate"], 1)


def test_spend_after_a_crash_counts_before_anything_starts(cluster, crashed, resume, tmp_path):
    slow = Slow(tmp_path, then="sleep 300")
    flow = agent(slow.script, slow.script)
    job = crashed(cluster, flow, lambda: slow.sessions == 2, "--max-spend", "1")
    slow.let_go()
    wait_for(lambda: len((tmp_path / "spent").read_text()) == 2)
    result = resume(job, check=False)
    assert ("spend ceiling" in result.error, result.spend.usd, result.spend.calls) == (True, 4, 2)


def test_nothing_is_left_of_calls_that_ended_before_the_crash(cluster, crashed, resume, tmp_path):
    slow = Slow(tmp_path)
    job = crashed(cluster, agent("echo first", slow.script, mode="serial"), lambda: slow.sessions)
    slow.let_go()
    wait_for(lambda: len(kept(cluster)) == 2)
    result = resume(job)
    assert (answers(result), result.spend.calls, kept(cluster)) == (["first", "paid"], 2, [])


def test_a_worktree_gets_what_was_kept(cluster, crashed, resume, repo, tmp_path):
    slow = Slow(tmp_path)
    flow = Flow().prompt("p", f"#!{slow.script}")
    flow.agent("fix", "p", access="edit", isolation="worktree")
    flow.add("show", "command", "fix", argv=["cat", "b.txt"]).output("out", "show")
    job = crashed(cluster, flow, lambda: slow.sessions)
    slow.let_go()
    wait_for(lambda: kept(cluster))
    result = resume(job)
    assert (answers(result), result.spend.calls, repo.read("b.txt")) == (["b\nlate"], 1, "b\n")


def test_a_call_on_a_worker_that_is_away_is_made_again_only_by_a_second_resume(
    crashed, resume, repo, heard, threadle_app, tmp_path, plugin_path
):
    slow = Slow(tmp_path, then="echo $MACHINE")
    with Cluster(tmp_path, NO_MODEL) as cluster:
        first = cluster.add("one", PYTHONPATH=plugin_path)
        job = crashed(cluster, agent(slow.script), lambda: slow.sessions)
        slow.let_go()
        wait_for(lambda: first.kept)
        shut_down(first)
        cluster.add("two", PYTHONPATH=plugin_path)
        cluster.ready()
        result = resume(job, check=False)
        assert ("may have finished" in result.error, result.spend.calls) == (True, 1)
        result = resume(job, on_event=heard)
        assert (answers(result), result.spend.calls) == (["two"], 2)
        assert sum("is out of reach" in line for line in heard.lines) == 1
        first.start()
        cluster.ready()
        result = resume(job)
    assert (answers(result), result.spend.usd, repo.read("b.txt")) == (["two"], 4, "b\nlate\n")
    assert [call.answer for call in agent_calls(threadle_app, job)] == [None, "two"]


@pytest.mark.parametrize("goes_on_by", ["resume", "retry"])
def test_a_call_that_finished_behind_a_broken_line_is_not_made_again(
    run, cluster, resume, repo, heard, tmp_path, goes_on_by
):
    slow = Slow(tmp_path)
    flow = agent(slow.script, retry=int(goes_on_by == "retry"))
    with Line(cluster.address) as line, ThreadPoolExecutor() as pool:
        running = pool.submit(run, flow, cluster=line.address, on_event=heard)
        wait_for(lambda: slow.sessions or running.done())
        line.cut()
        slow.let_go()
        wait_for(lambda: kept(cluster))
        wait_for(lambda: running.done() or "was lost" in str(heard.lines), within=240)
        if goes_on_by == "resume":
            assert "was lost" in running.result().error
        line.mend()
        result = running.result() if goes_on_by == "retry" else resume(running.result().job_id)
    outcome = (answers(result), result.spend.usd, result.spend.calls)
    assert outcome == (["paid"], 2, 1), "\n".join(heard.lines)
    assert (repo.read("b.txt"), kept(cluster)) == ("b\nlate\n", [])


def test_a_fetched_answer_is_not_reused_for_files_that_it_never_saw(run, cluster, repo, tmp_path):
    slow = Slow(tmp_path, then="cat c.txt")
    flow = agent(slow.script, retry=1)
    repo.commit({"c.txt": "old"})

    def save_before_the_retry(event):
        if isinstance(event, threadle.Log) and "retrying" in event.line:
            slow.let_go()
            wait_for(lambda: kept(cluster))
            Path("c.txt").write_text("new")
            line.mend()

    with Line(cluster.address) as line, ThreadPoolExecutor() as pool:
        running = pool.submit(run, flow, cluster=line.address, on_event=save_before_the_retry)
        wait_for(lambda: slow.sessions or running.done())
        line.cut()
        assert answers(running.result()) == ["old"]
    assert answers(run(flow, cluster=cluster.address, reuse=True)) == ["new"]


def test_claude_code_is_not_paid_twice(cli, crashed, repo, mock_model, tmp_path):
    claude = shutil.which("claude", path=SEARCH_PATH)
    if not claude:
        pytest.skip("claude is not installed: run scripts/install-agent-clis")
    has_crashed = threading.Event()

    def model(request):
        has_crashed.wait(240)
        write = Reply(tool=("Write", {"file_path": "new.txt", "content": "new\n"}))
        return "Written." if request.tool_results else write

    mock_model.script = model
    flow = Flow().prompt("p", "go").agent("a", "p", provider="claude-code", access="edit")
    with Cluster(tmp_path, mock_model.url) as cluster:
        worker = cluster.add("one", programs=[claude])
        try:
            job = crashed(cluster, flow.output("out", "a"), lambda: mock_model.requests)
        finally:
            has_crashed.set()
        wait_for(lambda: worker.kept, within=240)
        result = cli("resume", job, "--json", timeout=240).json
    assert (result["outputs"], repo.read("new.txt")) == ({"out": "Written."}, "new\n")
    assert (len(mock_model.requests), result["spend"]["unpricedCalls"]) == (2, 0)
    assert result["spend"]["usd"] > 0


async def test_what_nobody_fetches_is_kept_for_a_week(tmp_path, autojump_clock):
    keep, outcome = Keep(tmp_path / "kept"), Kept([], Outcome("paid"), "")
    for call in ("old", "new", "damaged"):
        keep.put("job", call, outcome)
    os.utime(tmp_path / "kept/job-old", (0, time.time() - KEPT_S - 60))
    (tmp_path / "kept/job-damaged").write_text("?")
    with trio.move_on_after(1):
        await keep.sweep()
    assert [keep.get("job", call) for call in ("old", "new", "damaged")] == [None, outcome, None]
