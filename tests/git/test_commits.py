"""Steps' commits, `--base`, `checkout` and `merge`."""

import pytest

from tests.git.support import Repo
from tests.steps.conftest import steps  # noqa: F401
from threadle.testing.node_contract import Example, NodeTypeContract

COMMIT = "git -c user.name=Agent -c user.email=agent@example.com commit -q"
TWO_COMMITS = (
    f"echo 1 >one; git add -A; {COMMIT}m One; echo 2 >two; git add -A; {COMMIT}m Two; echo 3 >three"
)


@pytest.fixture
def work(steps, run):  # noqa: F811
    def work(script, apply="", before="", isolation="worktree", **arguments):
        edit = f"edit: {{shell: {script!r}, edits: true, isolation: {isolation}}}"
        text = f"{before}\n{edit}\nland: {{apply: {{branch: out, message: Rest, {apply}}}}}"
        return run(steps(text), **arguments)

    return work


def log(repo, revisions="HEAD..out"):
    return repo.git("log", "--reverse", "--format=%s", revisions).splitlines()


def names(repo, commit="out"):
    return repo.git("ls-tree", "-r", "--name-only", commit).split()


@pytest.mark.parametrize("isolation", ["worktree", "sandbox"])
def test_commits_are_kept_without_the_users_own_files(repo, work, isolation):
    repo.write({"notes.txt": "private\n", "b.txt": "half done\n"})
    assert work(TWO_COMMITS, isolation=isolation).error is None
    assert log(repo) == ["One", "Two", "Rest"]
    assert repo.git("log", "-1", "--format=%an", "out~") == "Agent"
    changed = repo.git("log", "--reverse", "--format=", "--name-only", "HEAD..out")
    assert changed.split() == ["one", "two", "three"]


def test_a_commit_of_one_file_holds_no_other(repo, work):
    repo.write({"notes.txt": "private\n"})
    ran = work(f"echo x >fix; git add fix; {COMMIT}m Fix; git ls-tree -r --name-only HEAD")
    assert "notes.txt" not in ran.nodes["edit"].value.text


def test_squash_joins_them(repo, work):
    assert work(TWO_COMMITS, "squash: true").error is None
    assert (log(repo), {"one", "two", "three"} <= set(names(repo))) == (["Rest"], True)


def test_a_later_step_sees_and_adds_to_them(repo, work):
    first = f"first: {{shell: {TWO_COMMITS!r}, edits: true, isolation: sandbox}}"
    ran = work(f"git log -1 --format=%s; git add -A; {COMMIT}m Three", before=first)
    assert (ran.nodes["edit"].value.text, log(repo)) == ("Two", ["One", "Two", "Three"])


@pytest.fixture
def side(repo):
    """The branch `side`, which has diverged from the checked-out one in `b.txt`."""
    repo.git("switch", "-qc", "side")
    repo.commit({"b.txt": "side\n", "side.txt": "s\n"})
    repo.git("switch", "-q", "-")
    repo.commit({"b.txt": "main\n"})


def test_a_run_starts_from_a_base(repo, side, work, cli, steps):  # noqa: F811
    repo.write({"notes.txt": "private\n"})
    assert work("test ! -e notes.txt; cp b.txt seen", base="side").error is None
    assert (repo.git("show", "out:seen"), log(repo, "side..out")) == ("side", ["Rest"])
    wrong = cli("run", steps("a: {run: ls, isolation: worktree}"), "--base", "--output=x")
    assert wrong.code != 0
    wrong = cli("run", steps("a: {run: ls, isolation: worktree}"), "--base", "nothing")
    assert 'no branch, tag or commit "nothing"' in wrong.err


def test_an_existing_branch_is_added_to_only_if_asked(repo, side, work):
    repo.git("branch", "out", "side")
    with pytest.raises(Exception, match="this job did not make it"):
        work("touch new", base="out")
    assert work("touch new", "append: true", base="out").error is None
    assert log(repo, "side..out") == ["Rest"]


MERGING = "start: {checkout: HEAD}\nconflicts: {merge: side}"


def test_a_merge_leaves_conflicts_for_a_later_step(repo, side, work):
    ran = work("grep -q '^<<<<<<<' b.txt; echo both >b.txt", before=MERGING)
    assert (ran.error, ran.nodes["conflicts"].value.text) == (None, "b.txt")
    assert repo.git("rev-parse", "out^1", "out^2") == repo.git("rev-parse", "HEAD", "side")
    assert (repo.git("show", "out:b.txt"), "side.txt" in names(repo)) == ("both", True)


def test_conflicts_that_nobody_resolved_are_not_committed(repo, side, work):
    assert "not resolved: b.txt" in work("true", before=MERGING).error
    assert repo.git("branch", "--list", "out") == ""


class InRepositoryContract(NodeTypeContract):
    @pytest.fixture(autouse=True)
    def _in_a_repository(self, tmp_path):
        Repo(tmp_path).git("init", "-q")
        Repo(tmp_path).commit({"a.txt": "a\n"})


class TestCheckout(InRepositoryContract):
    node_type = "checkout"
    examples = (Example({"ref": "HEAD"}, ["a"]),)


class TestMerge(InRepositoryContract):
    node_type = "merge"
    examples = (Example({"ref": "HEAD"}, source={"type": "checkout", "data": {"ref": "HEAD"}}),)
