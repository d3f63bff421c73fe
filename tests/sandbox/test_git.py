"""Git works inside a sandbox, and nothing that is written there has an effect outside."""

import pytest

from tests.git.support import Repo, sh
from tests.sandbox.support import SECRET, plant_key


def chain(flow, *scripts, **data):
    for number, script in enumerate(scripts):
        source = [f"c{number - 1}"] if number else []
        own = {"isolation": "sandbox", "edits": True, **data}
        flow.add(f"c{number}", "command", *source, argv=sh(script), **own)
    return flow


def test_log_diff_and_commit_work_and_the_edit_is_applied(flow, run, repo):
    repo.git("config", "user.name", 'A "B" C')
    script = "echo c > b.txt; git diff --name-only; git commit -qam Mine; git log --format='%s %an'"
    chain(flow, f"set -e; {script}; git rev-list --count main; git status --short")
    result = run(flow.output("out", "c0").add("apply", "apply-patch", "c0"))
    lines = ["b.txt", 'Mine A "B" C', "More Tester", "1"]
    assert result.outputs["out"].splitlines() == lines, result.error
    assert repo.read("b.txt") == "c\n"


def test_branches_hooks_config_and_stash_stay_the_users(inside, repo):
    repo.write({"b.txt": "stashed"})
    repo.git("stash")
    before = repo.own_state, repo.read(".git/config")
    said = inside(
        "git commit -q --allow-empty -m x; git branch -f main; git branch new; git stash clear; "
        'git config a.b c; for d in "$(git rev-parse --git-common-dir)" "$1"; do '
        'echo x > "$d/hooks/pre-commit"; done; git log -1 --format=%s main',
        repo.path / ".git",
    )
    assert said.endswith("\nx")
    assert (repo.own_state, repo.read(".git/config")) == before
    assert not (repo.path / ".git/hooks/pre-commit").exists()


def trap(mark):
    """Makes `git status` in the present repository run a program."""
    return (
        f"git config filter.t.clean 'touch {mark}; cat'; git config core.fsmonitor 'touch {mark}'; "
        "echo '* filter=t' > .gitattributes; touch -d 2001-01-01 *"
    )


NEW_REPOSITORY = (
    "git init -q; echo f > f; git add f; git -c user.name=a -c user.email=a commit -qm x"
)


@pytest.mark.parametrize("where", ["root", "own", "nested", "submodule", "absent submodule"])
def test_our_git_runs_nothing_that_a_sandbox_has_configured(flow, run, repo, tmp_path, where):
    if "submodule" in where:
        (library := Repo(tmp_path / "library")).path.mkdir()
        library.git("init", "-q")
        library.commit({"f": "f\n"})
        repo.git("-c", "protocol.file.allow=always", "submodule", "add", "-q", library.path, "sub")
        repo.commit({})
        if where == "absent submodule":
            repo.git("submodule", "deinit", "-q", "sub")
    first = {
        "own": "true",
        "root": f"rm .git; {NEW_REPOSITORY}",
        "submodule": "cd sub; git log -1",
    }.get(where, f"mkdir -p sub; cd sub; {NEW_REPOSITORY}")
    chain(flow, f"set -e; {first}; {trap(mark := tmp_path / 'ran')}", "git status")
    result = run(flow)
    assert not mark.exists()
    if where in ("nested", "absent submodule"):
        assert "a submodule or a nested repository" in result.error
    else:
        assert result.status == "done", result.error


def test_links_that_it_leaves_are_not_followed_outside(flow, run, repo, settings, tmp_path):
    key = plant_key()
    (tmp_path / "m.cpython-311.pyc").touch()
    repo.commit({"conf/kept": "", "m.py": "", ".gitignore": "*.local\n"})
    repo.write({"conf/a.local": "local"})
    settings(worktreeFiles=["conf/a.local"])
    links = f"ln -sf {key} .git; rm -r conf; ln -s {tmp_path} conf; ln -s {tmp_path} __pycache__"
    chain(flow, f"{links}; echo x > m.py").settings(ply=2)
    # One of the two gets a new worktree, which is given the copied files.
    for name in "ab":
        flow.add(name, "command", "c0", argv=["git", "status"])
    result = run(flow)
    assert result.status == "done", result.error
    assert key.read_text() == SECRET
    assert [path.name for path in tmp_path.iterdir()] == ["m.cpython-311.pyc"]
