import errno
import os
from pathlib import Path

import pytest

from tests.git.support import Repo, by_shell, editor, lines, shout
from threadle import StepError
from threadle.testing.node_contract import Example, NodeTypeContract, Trial
from threadle_git import writing


class TestApplyPatch(NodeTypeContract):
    node_type = "apply-patch"
    examples = (Example({}, ["a"]), Example({"branch": "{{job}}"}, ["a"]))

    @pytest.fixture(autouse=True)
    def _fed_by_a_worktree(self, monkeypatch, tmp_path):
        Repo(tmp_path).git("init", "-q")
        make = Trial.__init__

        def with_an_edit(trial, *arguments):
            make(trial, *arguments)
            data = {"argv": ["touch", "new"], "isolation": "worktree", "edits": True}
            trial._graph["nodes"].append({"id": "edit", "type": "command", "data": data})
            trial._graph["edges"].append({"source": "edit", "target": "node"})

        monkeypatch.setattr(Trial, "__init__", with_an_edit)


def meanwhile(scripted, action):
    """The user works on while the agent does."""

    def script(request, emit):
        action()
        return by_shell(request, emit)

    scripted.script = script


def test_every_kind_of_change_arrives(repo, flow, run):
    repo.commit({"old.txt": "moves\n" * 9, "run.sh": "", "x": "file\n", "d/f": "f\n", "key": "1"})
    (repo.path / "key").chmod(0o600)
    own = repo.own_state
    script = r"""mv old.txt 'né w.txt'; chmod +x run.sh; printf '\0\377' > blob; rm b.txt
        ln -s a.txt link; rm x; mkdir x; echo y > x/y; rm -r d; echo d > d; echo 2 > key
        printf 'a\r\nb' > crlf; touch ./-n ':(x)*'"""
    result = run(editor(flow, "a", script).add("apply", "apply-patch", "a").output("out", "apply"))
    assert "rename old.txt => né w.txt" in result.outputs["out"]
    files = repo.files
    assert not {"old.txt", "b.txt"} & set(files)
    assert {"né w.txt", "x/y", "d", "-n", ":(x)*"} < set(files)
    assert (files["blob"], files["crlf"]) == (b"\0\xff", b"a\r\nb")
    assert os.access("run.sh", os.X_OK)
    assert (repo.path / "link").is_symlink()
    assert (repo.path / "key").stat().st_mode & 0o777 == 0o600
    assert repo.own_state == own


def test_it_merges_with_the_files_as_they_are_now(repo, flow, run, scripted):
    repo.write({"a.txt": lines(1)})
    meanwhile(scripted, lambda: repo.write({"a.txt": lines(1, 20)}))
    editor(flow, "a", shout(10)).add("apply", "apply-patch", "a")
    flow.add("after", "command", "apply", argv=["pwd"]).output("out", "after")
    assert run(flow).outputs == {"out": str(repo.path)}
    assert repo.read("a.txt") == lines(1, 10, 20)


def test_a_conflict_changes_nothing_and_keeps_the_work(repo, flow, run, scripted, cli, resume):
    meanwhile(scripted, lambda: repo.write({"b.txt": "mine\n"}))
    editor(editor(flow, "one", shout(1)), "two", "echo theirs > b.txt; touch new")
    failed = run(flow.add("apply", "apply-patch", "one", "two"))
    assert "tree 2 of 2 conflict" in failed.error
    assert ": b.txt. Nothing was changed" in failed.error
    assert repo.git("status", "--porcelain") == "M b.txt"
    assert repo.read("b.txt") == "mine\n"
    assert "+theirs" in cli("diff", failed.job_id).out
    repo.git("checkout", "b.txt")
    assert resume(failed).status == "done"
    assert (repo.read("a.txt"), repo.read("b.txt")) == (lines(1), "theirs\n")
    assert len(scripted.requests) == 2


@pytest.mark.parametrize(
    ("script", "name"),
    [
        ("echo x > .env", ".env"),
        ("mkdir .env; echo x > .env/x", ".env"),
        ("echo x > build", "build"),
    ],
)
def test_an_ignored_file_is_never_overwritten(repo, flow, run, script, name):
    repo.write({".env": "secret\n", "build/out": "built\n"})
    files = repo.files
    result = run(editor(flow, "a", f"rm .gitignore; {script}").add("apply", "apply-patch", "a"))
    assert f"what git ignores: {name}." in result.error
    assert repo.files == files


def test_a_write_that_fails_halfway_is_undone(repo, flow, run, resume, monkeypatch):
    copy = writing._copy_to_disk

    def fills_the_disk(source, draft, mode):
        copy(source, draft, mode)
        if source.name == "z":
            raise OSError(errno.ENOSPC, "No space left on device")

    files = repo.files
    editor(flow, "a", f"{shout(1)}; rm b.txt; mkdir new; touch new/c; echo z > z")
    with monkeypatch.context() as patch:
        patch.setattr(writing, "_copy_to_disk", fills_the_disk)
        failed = run(flow.add("apply", "apply-patch", "a"))
    assert "(No space left on device): z. Nothing was changed" in failed.error
    assert (repo.files, Path("new").exists()) == (files, False)
    assert (resume(failed).status, repo.read("z")) == ("done", "z\n")


def test_it_applies_the_state_and_not_the_folder(repo, flow, run):
    editor(editor(flow, "one", shout(1)), "later", shout(2), "one")
    run(flow.add("wait", "delay", "one", ms=500).add("apply", "apply-patch", "wait"))
    assert repo.read("a.txt") == lines(1)


def test_nothing_to_apply(repo, flow, run):
    editor(flow, "a", "true").add("apply", "apply-patch", "a").output("out", "apply")
    assert run(flow).outputs == {"out": "No changes to apply to the project."}
    del flow.node("a")["data"]["isolation"]
    assert "no worktree reaches it" in run(flow).error


def test_a_branch_holds_the_agents_changes_alone(repo, flow, run):
    repo.write({"a.txt": lines(1), "mine.txt": "untracked\n"})
    repo.git("add", "a.txt")
    files, index = repo.files, repo.git("ls-files", "-s")
    editor(flow, "a", shout(10))
    flow.add("apply", "apply-patch", "a", branch="work/{{job}}", message="{{param:why}}")
    branch = f"work/{run(flow, params={'why': '--Shout $(id)'}).job_id}"
    assert repo.git("diff", "--name-only", "main", branch) == "a.txt"
    assert repo.git("show", f"{branch}:a.txt") == lines(10).strip()
    assert repo.git("log", "--format=%s", f"main..{branch}") == "--Shout $(id)"
    assert (repo.files, repo.git("ls-files", "-s")) == (files, index)
    assert repo.git("branch", "--show-current") == "main"


@pytest.mark.parametrize(
    ("script", "why"),
    [
        ("touch x; git branch new", "this job did not make it"),
        ("echo x >> mine.txt", "commit what they build on): mine.txt"),
    ],
)
def test_a_branch_is_refused(repo, flow, run, script, why):
    repo.write({"mine.txt": "untracked\n"})
    commits = repo.git("rev-list", "--branches")
    assert why in run(editor(flow, "a", script).add("to", "apply-patch", "a", branch="new")).error
    assert repo.git("rev-list", "--branches") == commits


def test_a_branch_with_no_commits_yet(empty_repo, flow, run):
    editor(flow, "a", "touch x").add("to", "apply-patch", "a", branch="main")
    assert "is checked out" in run(flow).error
    flow.node("to")["data"]["branch"] = "new"
    run(flow)
    assert empty_repo.git("ls-tree", "--name-only", "new") == "x"


@pytest.mark.parametrize("branch", [None, "migrated"])
def test_a_resume_applies_only_what_is_new(repo, flow, run, scripted, resume, branch):
    def fails_on_ten(request, emit):
        if "line 10" in request.prompt:
            raise StepError("no luck")
        return by_shell(request, emit)

    scripted.script = fails_on_ten
    flow.prompt("p", "\n".join(map(shout, (1, 10, 20))))
    flow.add("each", "iterator", "p", splitMode="lines", mode="parallel")
    flow.add("frame", "group", forEach=True).agent("a", "each", isolation="worktree", subOf="frame")
    flow.add("test", "command", "a", argv=["grep", "LINE", "a.txt"], subOf="frame")
    first = run(flow.add("apply", "apply-patch", "test", branch=branch))
    assert first.status == "failed"
    if branch:
        repo.git("checkout", "-q", branch)
    assert repo.read("a.txt") == lines(1, 20)
    # Applying the first item again would conflict with this.
    repo.commit({"a.txt": lines(1, 20).replace("LINE 1\n", "edited since\n")})
    repo.git("checkout", "-q", "main")
    scripted.script = by_shell
    assert resume(first).status == "done"
    expected = lines(10, 20).replace("line 1\n", "edited since\n")
    repo.git("checkout", "-q", branch or "main")
    assert repo.read("a.txt") == expected
    assert len(scripted.requests) == 4


def test_applying_again_after_a_crash_changes_nothing(repo, flow, run, resume, monkeypatch):
    from threadle_git.ledger import Ledger

    write = Ledger.write

    def dies_before_the_note(self, name, content):
        if name == "applied":
            raise OSError("power cut")
        write(self, name, content)

    editor(flow, "a", f"{shout(1)}; mv b.txt c.txt; echo end >> a.txt")
    with monkeypatch.context() as patch:
        patch.setattr(Ledger, "write", dies_before_the_note)
        first = run(flow.add("apply", "apply-patch", "a"))
    files = repo.files
    assert (first.status, resume(first).status) == ("failed", "done")
    assert repo.files == files
    assert repo.read("a.txt") == lines(1) + "end\n"


@pytest.mark.parametrize("flag", ["--assume-unchanged", "--skip-worktree"])
def test_an_edit_that_the_user_hides_from_git_is_not_lost(repo, flow, run, flag):
    repo.git("update-index", flag, "b.txt")
    repo.write({"b.txt": "local settings\n"})
    editor(flow, "a", "git diff --quiet; grep -q local b.txt; echo new >> b.txt")
    assert run(flow.add("apply", "apply-patch", "a")).error is None
    assert repo.read("b.txt") == "local settings\nnew\n"


@pytest.mark.parametrize("autocrlf", ["false", "true"])
def test_windows_files_keep_their_form(repo, flow, run, autocrlf):
    repo.git("config", "core.autocrlf", autocrlf)
    repo.commit({"w.txt": "\ufeffone\r\ntwo\r\n"})
    editor(flow, "a", r"printf 'three\r\n' >> w.txt").add("apply", "apply-patch", "a")
    run(flow)
    assert repo.read("w.txt") == "\ufeffone\r\ntwo\r\nthree\r\n"


def test_reuse_sees_an_edit_that_is_hidden_from_git(repo, flow, run):
    repo.git("update-index", "--assume-unchanged", "b.txt")
    run(editor(flow, "a", "cat b.txt").output("out", "a"))
    repo.write({"b.txt": "hidden\n"})
    assert run(flow, reuse=True).outputs == {"out": "hidden"}
