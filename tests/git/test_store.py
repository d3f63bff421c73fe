"""Where states are kept: out of every push, safe from `git gc`, and found again after a move."""

import os
import shutil

import pytest

from tests.git.support import Repo, checkouts, editor, lines, sh, shout
from tests.git.test_exact_bytes import strip_outputs
from tests.graphs import wait_for
from threadle_git.changes import Changes
from threadle_git.store import Store
from threadle_git.worktree_manager import WorktreeManager


def pushed(repo, tmp_path):
    remote = tmp_path / "remote.git"
    repo.git("init", "-q", "--bare", remote)
    repo.git("push", "-q", "--mirror", remote)
    return Repo(remote).git("cat-file", "--batch-all-objects", "--batch-check=%(objectname)")


def waiting_for(flow, source, file):
    return flow.add("wait", "command", source, argv=["test", "-e", str(file)])


def test_no_push_has_untracked_files_and_no_gc_loses_them(repo, flow, run, resume, tmp_path):
    repo.write({"notes": "secret\n", "staged": "staged\n"})
    repo.git("add", "staged")
    secrets = repo.git("hash-object", "notes", "staged").split()
    waiting_for(editor(flow, "a", shout(1)), "a", tmp_path / "go")
    flow.add("read", "command", "wait", argv=sh("git diff --name-only; cat notes staged b.txt"))
    failed = run(flow.output("out", "read"))
    assert not set(secrets) & set(pushed(repo, tmp_path).split())
    repo.git("rm", "-qf", "staged", "b.txt")
    repo.git("clean", "-fq")
    repo.git("commit", "-qa", "--amend", "-m", "Other")
    repo.git("reflog", "expire", "--expire=now", "--all")
    repo.git("gc", "-q", "--prune=now")
    (tmp_path / "go").touch()
    assert resume(failed).outputs["out"].split() == ["a.txt", "secret", "staged", "b"]
    repo.git("fsck", "--no-dangling")


def test_git_reads_a_state_where_its_attachment_says(repo, flow, run):
    state = run(editor(flow, "a", shout(1))).nodes["a"].value.attachments["git"]
    assert "+LINE 1" in repo.git("-C", state["repository"], "diff", state["base"], state["tree"])


def test_a_prune_frees_the_store(repo, flow, run, cli):
    repo.write({"notes": "secret\n"})
    run(editor(flow, "a", shout(1)))
    objects = list(repo.path.glob(".git/threadle/*/??/*"))
    for path in objects:
        os.utime(path, (0, 0))
    cli("prune", "--older-than", "0")
    assert (bool(objects), list(repo.path.glob(".git/threadle/*/??/*"))) == (True, [])


@pytest.fixture
def old_job(repo, flow, run, tmp_path, monkeypatch):
    """As 0.1.0 stored it: trees in the form that git commits, under the user's own refs."""

    async def present(worktree_manager, step):
        index = {**os.environ, "GIT_INDEX_FILE": str(tmp_path / "index")}
        repo.git("add", "-A", env=index)
        tree = repo.git("write-tree", env=index)
        return Changes(str(repo.path), tree, tree, by=step.key.identity)

    async def keep(store, job_id, trees):
        for tree in trees:
            await store.copy_out(tree)
            repo.git("update-ref", f"refs/threadle/{job_id}/{tree}", tree)

    strip_outputs(repo)
    repo.commit({".gitattributes": "*.nb filter=strip\nw eol=crlf\n", "w": "1\r\n"})
    repo.commit({"n.nb": "OUTPUT\n" + lines()})
    repo.write({"notes": "secret\n"})
    editor(flow, "a", rf"{shout(20, 'n.nb')}; printf '2\r\n' >> w")
    waiting_for(flow, "a", tmp_path / "go").add("apply", "apply-patch", "wait")
    with monkeypatch.context() as patch:
        patch.setattr(WorktreeManager, "_present", present)
        patch.setattr(Store, "keep", keep)
        failed = run(flow)
    shutil.rmtree(".git/threadle")
    (tmp_path / "go").touch()
    return failed


def test_a_job_of_the_first_release(repo, old_job, cli, resume, scripted):
    assert "+LINE 20" in cli("diff", old_job.job_id).out
    assert (resume(old_job).error, len(scripted.requests)) == (None, 1)
    assert (repo.read("n.nb"), repo.read("w")) == ("OUTPUT\n" + lines(20), "1\r\n2\r\n")
    cli("prune", "--older-than", "0")
    assert repo.git("for-each-ref", "refs/threadle") == ""


def test_its_refs_move_out_of_reach_of_a_push(repo, old_job, run, flow, cli, tmp_path):
    secret = repo.git("hash-object", "notes")
    assert secret in repo.git("rev-list", "--objects", "--all")
    flow.node("ask-a")["data"]["text"] = "true"
    run(flow)
    assert secret not in pushed(repo, tmp_path)
    repo.git("gc", "-q", "--prune=now")
    assert "+LINE 20" in cli("diff", old_job.job_id).out


@pytest.mark.parametrize("moved", ["project", "config dir"])
def test_a_crashed_jobs_worktree_after_a_move(
    repo, flow, cli, threadle_home, tmp_path, monkeypatch, moved
):
    script = sh(f'{shout(1)}; touch "$1"; sleep 300', str(tmp_path / "begun"))
    flow.add("a", "command", argv=script, isolation="worktree", edits=True)
    running = cli.start("run", flow.save(tmp_path / "flow.json"))
    wait_for((tmp_path / "begun").exists)
    job = next(threadle_home.glob("runs/job_*")).name
    running.kill()
    running.wait()
    if moved == "project":
        repo = Repo(repo.path.rename(tmp_path / "new"))
    else:
        threadle_home = threadle_home.rename(tmp_path / "new")
        monkeypatch.setenv("THREADLE_CONFIG_DIR", str(threadle_home))
    assert "+LINE 1" in cli("diff", job).out
    cli("stop", job)
    assert "+LINE 1" in cli("diff", job).out
    assert (checkouts(threadle_home), repo.git("worktree", "list").count("\n")) == ([], 0)
    cli("prune", "--older-than", "0", "--resumable")
    assert repo.git("for-each-ref", "refs/threadle") == ""
    assert repo.git("--git-dir=.git/threadle", "for-each-ref") == ""
