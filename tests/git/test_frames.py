"""For-each frames whose items have worktrees, against the rest of the engine."""

import random
import re
import signal
import subprocess
import time
from pathlib import Path

import threadle
from tests.git.support import checkouts, sh
from tests.graphs import wait_for
from threadle import Answer, StepError, UsageLimit

FILES = {"task": "x", "files": "a.txt\nb.txt", "test": "grep -q new"}


def file_of(request):
    return Path(request.directory, re.search("<file>(.*)</file>", request.prompt)[1])


def rewrite(request, emit):
    file_of(request).write_text("new\n")
    return "done"


def on_branch(repo, branch):
    return repo.git("diff", "--name-only", "main", branch).split()


def frame_of(flow, items):
    flow.prompt("p", "\n".join(items))
    flow.add("split", "iterator", "p", splitMode="lines", mode="parallel")
    return flow.add("each", "group", forEach=True)


def test_reuse_replay_and_plan(repo, run, scripted, cli, tmp_path):
    scripted.script = rewrite
    first = run("migrate-files", params=FILES | {"branch": "one"})
    run("migrate-files", params=FILES | {"branch": "two"}, reuse=True)
    cli("record", first.job_id, tmp_path / "tape")
    run("migrate-files", params=FILES | {"branch": "three"}, replay=str(tmp_path / "tape"))
    assert [on_branch(repo, name) for name in ("one", "two", "three")] == [["a.txt", "b.txt"]] * 3
    assert len(scripted.requests) == 2


def test_a_usage_limit_keeps_each_items_tree(repo, run, scripted):
    def script(request, emit):
        if not file_of(request).read_text().startswith("half"):
            file_of(request).write_text("half\n")
            emit(threadle.ToolCalled("Edit", ""))
            raise UsageLimit("enough", resets_at=time.time() + 0.1)
        return rewrite(request, emit)

    scripted.script = script
    result = run("migrate-files", params=FILES | {"branch": "one"})
    assert (result.error, on_branch(repo, "one")) == (None, ["a.txt", "b.txt"])
    assert len(scripted.requests) == 4


def test_retries_an_error_port_and_a_gate_for_each_item(
    repo, flow, run, scripted, resume, monkeypatch
):
    def script(request, emit):
        Path(request.directory, request.prompt).write_text("agent")
        if request.prompt == "broken":
            raise StepError("fallback")
        return "done"

    async def gatekeeper(gate):
        shown.append(re.findall(r"\+\+\+ b/(\w+)", str(gate.evidence)))
        return Answer("refused" not in gate.title or len(shown) > 3)

    monkeypatch.setattr("threadle.engine.durable.BACKOFF_S", 0)
    scripted.script, shown, own = script, [], set(repo.files)
    frame_of(flow, ["good", "broken", "refused"])
    flow.agent("a", "split", isolation="worktree", retry=1, subOf="each")
    flow.agent("spare", "a:err", subOf="each").add("gate", "approval", "a", "spare", subOf="each")
    first = run(flow.add("apply", "apply-patch", "gate"), on_gate=gatekeeper)
    assert (first.status, sorted(shown)) == ("failed", [["fallback"], ["good"], ["refused"]])
    assert set(repo.files) - own == {"good", "fallback"}
    assert resume(first, on_gate=gatekeeper).status == "done"
    assert (set(repo.files) - own, len(shown)) == ({"good", "fallback", "refused"}, 4)


def test_killed_or_stopped_at_any_time(repo, flow, cli, threadle_home, tmp_path):
    names, chance, own = [f"n{number}" for number in range(12)], random.Random(8), repo.own_state
    frame_of(flow, names)
    argv = sh('echo once >> "$1"', "{{input}}")
    flow.add("edit", "command", "split", argv=argv, isolation="worktree", edits=True, subOf="each")
    flow.add("test", "command", "edit", argv=["true"], subOf="each")
    running = cli.start("run", flow.add("apply", "apply-patch", "test").save(tmp_path / "f.json"))
    job = wait_for(lambda: checkouts(threadle_home))[0].parent.parent.name
    for _ in range(6):
        try:
            running.wait(chance.uniform(0.2, 1.5))
        except subprocess.TimeoutExpired:
            running.send_signal(chance.choice([signal.SIGKILL, signal.SIGKILL, signal.SIGTERM]))
        assert "Traceback" not in running.communicate()[1]
        running = cli.start("resume", job)
    _, err = running.communicate()
    assert running.returncode == 0, err
    assert [repo.read(name) for name in names] == ["once\n"] * 12
    assert (repo.own_state, checkouts(threadle_home)) == (own, [])


def test_a_resume_with_nothing_to_do_still_clears_the_trees_away(
    repo, flow, run, resume, threadle_home, monkeypatch
):
    async def killed(app, job_id):
        pass

    flow.add("edit", "command", argv=["touch", "new"], isolation="worktree", edits=True)
    with monkeypatch.context() as patched:
        patched.setattr("threadle_git.cleaning.release", killed)
        first = run(flow)
    assert checkouts(threadle_home)
    assert (resume(first).status, checkouts(threadle_home)) == ("done", [])
