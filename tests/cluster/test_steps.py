"""Steps on a real cluster whose workers stay up."""

import os
import shlex
import signal
import threading
import time
from pathlib import Path

import pytest
import trio

import threadle
from tests.cluster.conftest import SHORT_PATIENCE_MS
from tests.cluster.flows import agent, answers, is_running, lingering, meeting, shell
from tests.git.support import lines
from tests.graphs import Flow, wait_for
from threadle.graph.values import SEPARATOR
from threadle_dask.connection import Connection
from threadle_dask.link import Link
from threadle_dask.messages import Open, Receive


def test_files_go_out_and_changes_come_home(away, cluster, repo, project, monkeypatch, settings):
    monkeypatch.setenv("HOME_SECRET", "hush")
    settings(claudeBilling="api")
    repo.write({"b.txt": "uncommitted\n", "new.txt": "untracked\n", ".env": "KEY=hush\n"})
    script = (
        'cat b.txt new.txt; ls -A; git status -s; git log --format=%H; echo "$SETTINGS"; env; pwd; '
        r"printf '\0\377' >bin; chmod +x bin; mv a.txt 'é b.txt'; ln -s bin link; "
        r"printf 'x\r\n' >crlf; mkdir build; touch build/x; rm new.txt"
    )
    (said,) = answers(away(agent(script)))
    assert said.startswith("uncommitted\nuntracked\n.git\n.gitignore\na.txt\nb.txt\nnew.txt\n")
    assert f" M b.txt\n?? new.txt\n{repo.git('rev-parse', 'HEAD')}\n{{}}\n" in said
    assert "hush" not in said
    assert str(project) not in said
    assert (project / "bin").read_bytes() == b"\0\377"
    assert os.access(project / "bin", os.X_OK)
    assert (project / "crlf").read_bytes() == b"x\r\n"
    assert (project / "link").readlink() == Path("bin")
    assert repo.read("é b.txt") == lines()
    assert not any((project / name).exists() for name in ("a.txt", "new.txt", "build"))
    assert repo.git("diff", "--cached") == ""
    assert [worker.jobs for worker in cluster.workers.values()] == [[], []]


@pytest.mark.parametrize("where", [".git/info/exclude", "../xdg/git/ignore", "../named"])
def test_what_only_the_user_ignores_does_not_come_back(away, repo, project, monkeypatch, where):
    monkeypatch.setenv("XDG_CONFIG_HOME", str(project.parent / "xdg"))
    if where == "../named":
        repo.git("config", "core.excludesFile", where)
    (project / where).parent.mkdir(parents=True, exist_ok=True)
    (project / where).write_text("\ufeff*.pyc")
    repo.write({"old.pyc": "mine"})
    answers(away(shell("echo theirs | tee old.pyc new.pyc new.txt")))
    assert (repo.read("old.pyc"), repo.read("new.txt")) == ("mine", "theirs\n")
    assert not (project / "new.pyc").exists()


def test_each_worker_gets_each_file_once(away, repo, monkeypatch, tmp_path):
    sent, do = {}, Link.do

    async def counting(self, work, *more):
        if isinstance(work, Receive):
            sent.setdefault(self.address, []).append(len(work.pack))
        return await do(self, work, *more)

    monkeypatch.setattr(Link, "do", counting)
    Path("large").write_bytes(os.urandom(3 << 20))
    meet = meeting(tmp_path / "machines", "$MACHINE", 2)
    said = answers(away(agent(*(f"{meet}; echo {n} >{n}.txt; wc -c <large" for n in range(8)))))
    assert said == [str(3 << 20)] * 8
    assert [repo.read(f"{n}.txt") for n in range(8)] == [f"{n}\n" for n in range(8)]
    assert len(sent) == 2
    assert all(first > 3 << 20 and sum(later) < 10_000 for first, *later in sent.values())


def test_ply_is_the_capacity_unless_the_graph_sets_it(away, heard, settings, tmp_path):
    settings(maxAgentCalls=1)
    meet = meeting(tmp_path / "calls", "$SESSION", 6)
    met = away(agent(*[f"{meet}; echo $MACHINE"] * 6, timeoutMs=120_000))
    assert sorted(answers(met)) == ["one"] * 3 + ["two"] * 3
    away(shell("true").settings(ply=4), on_event=heard)
    assert "ǁ parallelism 4" in heard.lines


def test_a_session_stays_in_its_place(away):
    flow = agent(*[f"echo {n} >>log; echo $SESSION $MACHINE" for n in range(3)], mode="serial")
    flow.add("noise", "command", argv=["sleep", "0.5"])
    assert len(set(answers(away(flow)))) == 1
    assert Path("log").read_text() == "0\n1\n2\n"


def test_a_repair_turn_stays_in_its_place(away):
    # Both prompts end with the schema, and this agent runs what follows the last `#!`.
    script = "#!test -e ~/seen-$SESSION && echo {}; touch ~/seen-$SESSION #"
    schema = {"type": "object", "description": script}
    result = away(agent(*["true"] * 6, outputSchema=schema))
    assert (answers(result), result.spend.calls) == (["{}"] * 6, 12)


def test_commands(away, project):
    flow = Flow().prompt("p", "x" * (3 << 20))
    flow.add("count", "command", "p", argv=["sh", "-c", "wc -c; echo $A"], env={"A": "given"})
    flow.add("where", "command", argv=["only-two"])
    flow.add("bad", "command", argv=["sh", "-c", "echo oops >&2; exit 3"])
    flow.output("counted", "count").output("there", "where").output("failed", "bad:fail")
    outputs = away(flow).outputs
    assert (outputs["counted"], outputs["there"]) == (f"{3 << 20}\ngiven", "two")
    assert outputs["failed"] == "oops"

    chain = Flow().add("make", "command", argv=["sh", "-c", "mkdir build; echo built >build/x"])
    chain.add("use", "command", "make", argv=["cat", "build/x"]).output("out", "use")
    assert answers(away(chain)) == ["built"]

    with pytest.raises(threadle.Refused, match='no program "nowhere" on the PATH of any worker'):
        away(Flow().add("c", "command", argv=["nowhere"]))


def test_a_worktree_gets_the_changes(away, repo):
    flow = (
        Flow()
        .prompt("p", "#!echo new >b.txt")
        .agent("fix", "p", access="edit", isolation="worktree")
    )
    flow.add("test", "command", "fix", argv=["sh", "-c", 'git diff; echo "$PWD/b.txt" $PYTHONPATH'])
    (said,) = answers(away(flow.output("out", "test")))
    assert "-b\n+new\n./b.txt /" in said
    assert "plugins/git" not in said
    assert repo.read("b.txt") == "b\n"


def test_a_conflict_loses_no_paid_work(away, repo, project, threadle_app):
    meanwhile = f"echo mine >{project}/b.txt"
    first = away(agent(f"{meanwhile}; echo theirs >b.txt; echo c >c.txt; echo paid"))
    assert "conflict with the project's files: b.txt" in first.error
    patch = Path(shlex.split(first.error.partition("kept in ")[2])[0].removesuffix("."))
    assert "+theirs" in patch.read_text()
    assert (repo.read("b.txt"), (project / "c.txt").exists()) == ("mine\n", False)

    repo.write({"b.txt": "b\n"})
    again = threadle.resume(first.job_id, app=threadle_app)
    assert (answers(again), again.spend.calls) == (["paid"], 1)
    assert (repo.read("b.txt"), repo.read("c.txt")) == ("theirs\n", "c\n")


def test_a_resume_at_home_does_not_pass_over_a_patch(away, repo, project, threadle_app):
    first = away(agent(f"echo mine >{project}/b.txt; echo theirs >b.txt; echo paid"))
    (patch,) = threadle_app.home.glob("**/against-*.patch")

    def resume():
        with pytest.MonkeyPatch.context() as at_home:
            at_home.setenv("MACHINE", "home")
            return threadle.resume(first.job_id, app=threadle_app, cluster="", check=False)

    assert f"not in your files yet, but in {patch.parent}" in resume().error
    patch.unlink()
    again = resume()
    assert (answers(again), again.spend.calls) == (["paid"], 1)


def test_an_empty_cluster_flag_finishes_a_job_at_home(away, cli):
    first = away(shell('test -z "$MACHINE" && echo home'))
    resumed = cli("resume", first.job_id, "--cluster", "", "--json")
    assert (first.status, resumed.json["outputs"]) == ("failed", {"out": "home"})


def test_a_nested_repository_fails_the_step_and_the_rest_is_kept(away, repo):
    repo.git("update-index", "--add", "--cacheinfo", f"160000,{repo.git('rev-parse', 'HEAD')},sub")
    (repo.path / "sub").mkdir()
    result = away(agent("touch sub/file; echo new >b.txt"))
    assert "it changed sub: a submodule" in result.error
    assert repo.read("b.txt") == "new\n"


@pytest.mark.parametrize(
    "path", ["../../out", ".git/hooks/x", "sub/.GIT/x", "sub/link/x", "beside"]
)
def test_a_patch_stays_within_the_project(repo, project, threadle_app, tmp_path, path):
    (project / "sub").mkdir()
    (project / "sub/link").symlink_to(tmp_path)
    origin = threadle_app.registry.service(threadle.Mirrors).origin(threadle_app)
    patch = f"diff --git a/{path} b/{path}\nnew file mode 100644\n"
    patch += f"--- /dev/null\n+++ b/{path}\n@@ -0,0 +1 @@\n+x\n"
    snapshot = trio.run(origin.snapshot, project / "sub")
    with pytest.raises(threadle.ThreadleError, match=r"refused|not among the files"):
        trio.run(origin.apply, project / "sub", snapshot.files, patch.encode())
    assert not (project / path).exists()


@pytest.mark.parametrize("limit", ["ceiling", "agent's time", "command's time"])
def test_a_limit_ends_the_remote_processes(away, repo, tmp_path, limit):
    script = lingering(note := tmp_path / "pid")
    if limit == "ceiling":
        result = away(agent(script.replace("working", r"\$7")), max_spend=1)
        assert result.spend.usd == 7
    else:
        make = agent if limit == "agent's time" else shell
        # On a busy machine, a short limit may end it before it has begun.
        for timeout_ms in (1000, 5000, 30_000):
            result = away(make(script, timeoutMs=timeout_ms))
            assert "time limit" in result.error
            if note.exists() and note.read_text():
                break
    assert (result.status, is_running(note)) == ("failed", False)
    assert repo.read("begun.txt") == "begun\n"


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGKILL])
def test_a_stop_or_a_crash_ends_them_and_resume_goes_on(
    cli, cluster, repo, tmp_path, settings, plugin_path, monkeypatch, how
):
    monkeypatch.setenv("PYTHONPATH", plugin_path)
    if how == signal.SIGKILL:
        settings(clusterPatienceMs=SHORT_PATIENCE_MS)
    note, log = tmp_path / "pid", tmp_path / "log"
    second = f"test -e {note} && echo second && exit; {lingering(note)}"
    flow = agent(f"echo first | tee -a {log}", second, mode="serial").save(tmp_path / "flow.json")
    running = cli.start("run", flow, "--cluster", cluster.address, "--json")
    assert any("sh working" in line and "▸" not in line for line in running.stderr)
    job = wait_for(lambda: [j for j in cli("jobs", "--json").json if j["spend"]["usd"] == 0.02])[0]
    running.send_signal(how)
    running.wait()
    if how == signal.SIGINT:
        assert (is_running(note), repo.read("begun.txt")) == (False, "begun\n")
    wait_for(lambda: not is_running(note) and not any(w.jobs for w in cluster.workers.values()))

    settings()
    resumed = cli("resume", job["id"], "--json")
    assert resumed.code == 0, resumed.err
    assert resumed.json["outputs"]["out"].split(SEPARATOR) == ["first", "second"]
    assert (log.read_text(), resumed.json["spend"]["usd"]) == ("first\n", pytest.approx(0.03))


def test_preflight_asks_the_workers(away, monkeypatch):
    with pytest.raises(threadle.Refused, match=r"no worker of \S+ has codex: `codex` is not on"):
        away(agent("true", provider="codex"))
    monkeypatch.setattr(threadle, "__version__", "9.9")
    with pytest.raises(threadle.Refused, match=r"has threadle 0\.\S+, and this is 9\.9"):
        away(shell("true"))


def test_a_scheduler_that_listens_beyond_loopback_is_refused(away, monkeypatch):
    """Only its answer is changed: nothing here listens off loopback, or connects there."""
    ask = Connection._ask_scheduler

    def claiming(self, what):
        answer = ask(self, what)
        return answer | {"address": "tcp://open.invalid:1"} if what == "identity" else answer

    monkeypatch.setattr(Connection, "_ask_scheduler", claiming)
    with pytest.raises(threadle.Refused, match=r"also listens on tcp://open\.invalid:1"):
        away(shell("true"))


def test_a_short_run_leaves_nothing_on_a_slow_worker(away, cluster, monkeypatch):
    ask, first, late = Connection.ask, threading.Lock(), threading.Event()

    def slowly(self, worker, message):
        if isinstance(getattr(message, "body", None), Open) and not first.acquire(blocking=False):
            time.sleep(2)
            try:
                return ask(self, worker, message)
            finally:
                late.set()
        return ask(self, worker, message)

    monkeypatch.setattr(Connection, "ask", slowly)
    answers(away(shell("true")))
    assert (late.is_set(), [w.jobs for w in cluster.workers.values()]) == (True, [[], []])


def test_the_loop_stays_free(cluster, repo, threadle_app, tmp_path):
    """The remote command ends only if a task beside the run gets its turn."""
    script = f"touch {tmp_path}/up; until test -e {tmp_path}/go; do sleep 0.05; done"

    async def beside():
        while not (tmp_path / "up").exists():
            await trio.sleep(0.01)
        (tmp_path / "go").touch()

    async def main():
        async with trio.open_nursery() as nursery:
            nursery.start_soon(beside)
            document = shell(script, timeoutMs=120_000).document
            return await threadle.run_async(document, app=threadle_app, cluster=cluster.address)

    assert trio.run(main).status == "done"
