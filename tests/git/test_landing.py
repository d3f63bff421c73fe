"""What lands is what was tested: on the same branch, whole, and signed if the user signs."""

import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

from tests.git.support import editor, lines, shout
from tests.git.test_apply import meanwhile
from tests.git.test_exact_bytes import needs
from threadle_git import signing, writing


@pytest.mark.parametrize(
    ("away", "back", "why"),
    [
        ("switch -q other", "switch -q main", 'is now on the branch "other"'),
        ("switch -q --detach", "switch -q main", 'made on the branch "main"'),
        ("rebase other", "rebase --abort", "a rebase is under way"),
        ("merge other", "merge --abort", "in the middle of a merge"),
    ],
)
def test_the_checkout_has_moved_on(repo, flow, run, scripted, resume, away, back, why):
    repo.git("switch", "-qc", "other")
    repo.commit({"b.txt": "other\n"})
    repo.git("switch", "-q", "main")
    repo.commit({"b.txt": "main\n"})
    git = ["git", "-c", "user.name=A", "-c", "user.email=a@b", *away.split()]
    meanwhile(scripted, lambda: subprocess.run(git, cwd=repo.path, capture_output=True))
    failed = run(editor(flow, "a", shout(1)).add("apply", "apply-patch", "a"))
    assert (why in failed.error, repo.read("a.txt")) == (True, lines())
    repo.git(*back.split())
    repo.commit({"later": ""})
    assert (resume(failed).error, repo.read("a.txt"), len(scripted.requests)) == (None, lines(1), 1)


def test_a_detached_head_may_gain_commits_but_not_move(repo, flow, run, scripted, resume):
    repo.commit({"later": ""})
    repo.git("switch", "-q", "--detach", "main~")
    meanwhile(scripted, lambda: repo.git("switch", "-q", "--detach", "main"))
    failed = run(editor(flow, "a", shout(1)).add("apply", "apply-patch", "a"))
    assert "the project is now at" in failed.error
    repo.git("switch", "-q", "--detach", "main~")
    repo.commit({"mine": ""})
    assert (resume(failed).error, repo.read("a.txt")) == (None, lines(1))


@pytest.mark.parametrize("operation", ["merge", "rebase"])
def test_work_may_begin_in_an_operation_that_then_ends(repo, flow, run, scripted, operation):
    repo.git("switch", "-qc", "other")
    repo.commit({"b.txt": "other\n"})
    repo.git("switch", "-q", "main")
    repo.commit({"b.txt": "main\n"})
    git = ["git", "-c", "user.name=A", "-c", "user.email=a@b", operation]
    assert subprocess.run([*git, "other"], capture_output=True).returncode
    meanwhile(scripted, lambda: repo.git(operation, "--abort"))
    result = run(editor(flow, "a", shout(1)).add("apply", "apply-patch", "a"))
    assert (result.error, repo.read("a.txt")) == (None, lines(1))


def test_a_branch_starts_where_the_work_began(repo, flow, run, scripted):
    meanwhile(scripted, lambda: (repo.git("switch", "-qc", "other"), repo.commit({"other": ""})))
    assert (
        run(editor(flow, "a", shout(1)).add("apply", "apply-patch", "a", branch="b")).error is None
    )
    assert repo.git("rev-parse", "b~") == repo.git("rev-parse", "main")


def test_a_nested_repository_with_no_commit_is_passed_over(repo, flow, run):
    repo.git("init", "-q", "scratch")
    repo.write({"scratch/f": "", "z": "new\n"})
    assert run(editor(flow, "a", "cp z y").add("apply", "apply-patch", "a")).error is None
    assert (repo.read("y"), "scratch/f" in repo.files) == ("new\n", True)


def test_a_pass_without_text_is_applied(repo, flow, run):
    editor(flow, "a", shout(1)).add("test", "command", "a", argv=["true"])
    assert run(flow.add("apply", "apply-patch", "test:pass")).error is None
    assert repo.read("a.txt") == lines(1)


DIES = """
import os, sys
from threadle.__main__ import main
from threadle_git import writing
copy, left = writing._copy_to_disk, iter(range(int(sys.argv.pop()), -1, -1))
def dies(source, draft, mode):
    if not next(left):
        draft.touch()
        os._exit(9)
    copy(source, draft, mode)
writing._copy_to_disk = dies
main()
"""


@pytest.mark.parametrize("files_written", [0, 2, 3])
def test_a_resume_finishes_what_a_crash_began(repo, flow, cli, tmp_path, files_written):
    repo.commit({"old": "moves\n" * 9, "z.txt": lines()})
    script = (
        f"{shout(1)}; {shout(1, 'z.txt')}; mv old renamed; rm b.txt; mkdir b.txt; echo x > b.txt/x"
    )
    flow.add("a", "command", argv=["sh", "-c", script], isolation="worktree", edits=True)
    path = flow.add("apply", "apply-patch", "a").save(tmp_path / "flow.json")
    crashed = subprocess.run([sys.executable, "-c", DIES, "run", path, str(files_written)])
    assert (crashed.returncode, repo.read("z.txt")) == (9, lines())
    repo.write({"z.txt": lines(20), "a.txt": repo.read("a.txt") + "mine\n"})
    (job,) = cli("jobs", "--json").json
    resumed = cli("resume", job["id"])
    assert resumed.code == 0, resumed.err
    assert set(repo.files) == {".gitignore", "a.txt", "b.txt/x", "renamed", "z.txt"}
    assert (repo.read("a.txt"), repo.read("z.txt")) == (lines(1) + "mine\n", lines(1, 20))


@pytest.mark.parametrize(("name", "why"), [("a.txt", "do not hold what"), ("z", "edited just now")])
def test_another_program_writes_at_the_same_time(repo, flow, run, monkeypatch, name, why):
    copy = writing._copy_to_disk

    def interferes(source, draft, mode):
        copy(source, draft, mode)
        if source.name == "b.txt":
            repo.write({name: "theirs\n"})

    monkeypatch.setattr(writing, "_copy_to_disk", interferes)
    editor(flow, "a", f"{shout(1)}; echo > b.txt; touch z").add("apply", "apply-patch", "a")
    assert (why in run(flow).error, repo.read(name)) == (True, "theirs\n")


NEW_SOURCE = "mkdir -p src/lib; echo true > src/lib/u.sh; echo '. ./src/lib/u.sh' > main.sh"


@pytest.mark.parametrize("branch", [None, "b"])
@pytest.mark.parametrize("pick", [1, 2])
def test_the_user_decides_on_an_ignored_source(repo, flow, run, cli, resume, branch, pick):
    repo.commit({".gitignore": "lib/\n"})
    editor(editor(flow, "a", NEW_SOURCE), "later", shout(1), "a")
    flow.add("test", "command", "later", argv=["sh", "main.sh"])
    failed = run(flow.add("apply", "apply-patch", "test", branch=branch), approve_all=True)
    assert "look like source: src/lib/u.sh" in failed.error
    assert (repo.git("status", "--porcelain"), repo.git("branch")) == ("", "* main")
    assert "b/src/lib/u.sh" in cli("diff", failed.job_id).out
    cli("approve", failed.job_id, "--pick", pick)
    assert resume(failed).error is None
    files = repo.git("ls-tree", "-r", "--name-only", "b").split() if branch else repo.files
    assert ("main.sh" in files, "src/lib/u.sh" in files) == (True, pick == 1)


@pytest.mark.parametrize("answer", ["apply", "skip"])
def test_a_graph_may_decide_beforehand(repo, flow, run, answer):
    repo.commit({".gitignore": "lib/\n"})
    editor(flow, "a", NEW_SOURCE).add("apply", "apply-patch", "a", ignoredFiles=answer)
    assert (run(flow).error, "src/lib/u.sh" in repo.files) == (None, answer == "apply")


@pytest.mark.parametrize(("branch", "pick"), [(None, 1), (None, 2), ("b", 1)])
def test_the_user_decides_on_an_edit_to_a_copied_file(
    repo, flow, run, cli, resume, settings, branch, pick
):
    settings(worktreeFiles=[".env", "build"])
    repo.write({".env": lines() + "SECRET\n", "build/a.js": ""})
    editor(flow, "a", f"{shout(1, '.env')}; echo built > build/a.js; echo x > b.txt")
    flow.add("test", "command", "a", argv=["sh", "-c", "grep -q LINE .env && test -e $HOME/go"])
    failed = run(flow.add("apply", "apply-patch", "test", branch=branch))
    repo.write({".env": lines(20) + "SECRET\n", Path.home() / "go": ""})
    assert "from worktreeFiles: .env." in resume(failed).error
    assert "SECRET" not in cli("diff", failed.job_id).out
    cli("approve", failed.job_id, "--pick", pick)
    assert resume(failed).error is None
    assert repo.read(".env") == (lines(1, 20) if pick == 1 else lines(20)) + "SECRET\n"
    assert repo.git("diff", "--name-only", branch or "HEAD") == "b.txt"


def test_edits_to_a_copied_file_from_several_lines_of_work(repo, flow, run, settings):
    settings(worktreeFiles=[".env"])
    repo.write({".env": lines()})
    editor(editor(flow, "a", shout(1, ".env")), "then", shout(2, ".env"), "a")
    editor(flow, "b", f"{shout(20, '.env')}; {shout(1)}")
    result = run(flow.add("apply", "apply-patch", "a", "then", "b", ignoredFiles="apply"))
    assert (result.error, repo.read(".env"), repo.read("a.txt")) == (
        None,
        lines(1, 2, 20),
        lines(1),
    )


def test_a_copied_file_is_not_committed_once_git_no_longer_ignores_it(repo, flow, run, settings):
    settings(worktreeFiles=[".env", "build/*"])
    repo.write({".env": "SECRET\n", "build/[a] b": "", Path.home() / ".config/git/ignore": "*.x"})
    editor(flow, "a", "echo > .gitignore; touch a.x").add("apply", "apply-patch", "a", branch="b")
    assert run(flow).error is None
    assert repo.git("diff", "--name-only", "main", "b") == ".gitignore"


def test_an_ignored_source_in_a_submodule(repo, flow, run):
    repo.commit({".gitignore": "lib/\n"})
    repo.git("-c", "protocol.file.allow=always", "submodule", "add", "-q", repo.path, "sub")
    editor(flow, "a", f"cd sub; {NEW_SOURCE}").add(
        "apply", "apply-patch", "a", ignoredFiles="apply"
    )
    assert (run(flow).error, repo.read("sub/src/lib/u.sh")) == (None, "true\n")


def test_a_retry_keeps_the_ignored_source_of_the_first_try(repo, flow, run, monkeypatch):
    monkeypatch.setattr("threadle.engine.durable.BACKOFF_S", 0)
    repo.commit({".gitignore": "lib/\n"})
    editor(flow, "a", f"test -e src/lib || {{ {NEW_SOURCE}; false; }}", retry=1)
    assert "src/lib/u.sh" in run(flow.add("apply", "apply-patch", "a")).error


def test_sources_are_told_from_build_products(repo, flow, run, settings):
    sources = [
        *("lib/util.py", "lib/new.js", "src/build/config.ts", "settings.local.json"),
        *("data/named.csv", "build/imported.py", "lib/tool", ".github/ci.yml"),
        *("src/lib/index.js", "cache/__init__.py", "build/a/helper.js", ".env"),
        *(".storybook/main.js", "dist/run.sh", "src/dist/normal.ts", "tests/fixtures/a.log"),
        *("src/lib/report.go", "src/lib/file-lock.ts", "src/lib/page.txt", "src/index.css"),
        *("lib/differs.py", "lib/parser.py"),
    ]
    products = [
        *("src/__pycache__/a.pyc", "node_modules/x/index.js", "dist/a.js", "build/lib/a.py"),
        *("target/debug/a.rs", "web/out/a.js", "lib/index.js", "lib/index.d.ts", "a.log"),
        *("coverage.xml", "package-lock.json", ".tox/a.py", "env/pyvenv.cfg", "env/a.py"),
        *("data/other.csv", "lib/a_pb2.py", "x.egg-info/a.py", "lib/mine.py", "src/_version.py"),
        *("web/lib/esm/deep/b.js", "out/a.d.ts", "build/index.html", "dist/index.js"),
        *(".next/a.js", ".opencode/package.json", "web/static/dist/app.js", "dist/cli.js"),
        *(f".tool/{number}.json" for number in range(21)),
    ]
    repo.commit(
        {
            "src/index.ts": "",
            "web/src/deep/b.tsx": "",
            "web/package.json": "{}",
            "lib/tracked.py": "",
        }
    )
    repo.commit({".gitignore": "".join(f"/{name}\n" for name in sources + products)})
    repo.write({"lib/mine.py": "", "lib/differs.py": "mine"})
    script = f"for f in {' '.join(sources + products)}; do mkdir -p $(dirname $f); touch $f; done"
    script += "; echo '#!/bin/sh' > lib/tool; echo '# Generated by protoc' > lib/a_pb2.py"
    script += "; echo '#!/bin/node' > dist/cli.js; echo 'Run dist/cli.js' > README.md"
    script += "; echo '# Reads logs generated by nginx' > lib/parser.py"
    script += "; echo 'import ../dist/index.js' > test.js"
    script += (
        '; echo \'import build.imported; # ./a/helper.js open("named.csv", "a.log")\' > main.py'
    )
    state = run(editor(flow, "a", script)).nodes["a"].value.attachments["git"]
    assert state["ignored"] == sorted(sources)


@pytest.fixture
def gpg(repo, monkeypatch):
    """Makes a key with a passphrase. Its agent's prompt would never end."""
    home = tempfile.mkdtemp()  # A socket's path must be short.
    monkeypatch.setenv("GNUPGHOME", home)
    repo.write({f"{home}/prompt": f"#!/bin/sh\ntouch {home}/asked; exec sleep 600\n"})
    Path(f"{home}/prompt").chmod(0o755)
    repo.write({f"{home}/gpg-agent.conf": f"pinentry-program {home}/prompt\ns2k-count 65536\n"})
    repo.git("config", "commit.gpgsign", "true")
    repo.git("config", "user.signingKey", "t@example.com")

    def run_gpg(*words):
        unlocked = ["gpg", "--batch", "--pinentry-mode", "loopback", "--passphrase", "secret"]
        subprocess.run([*unlocked, *words], input=b"", capture_output=True, check=True)

    run_gpg("--quick-generate-key", "t@example.com", "ed25519")
    subprocess.run(["gpgconf", "--reload", "gpg-agent"], check=True)
    yield run_gpg
    subprocess.run(["gpgconf", "--kill", "gpg-agent"], check=True)
    assert not Path(f"{home}/asked").exists()
    shutil.rmtree(home, ignore_errors=True)


@needs("gpg")
def test_a_locked_key_fails_at_once_and_an_unlocked_one_signs(repo, flow, run, resume, gpg):
    failed = run(editor(flow, "a", shout(1)).add("apply", "apply-patch", "a", branch="b"))
    assert ("cannot be signed" in failed.error, repo.git("branch")) == (True, "* main")
    gpg("--sign")
    assert resume(failed).error is None
    repo.git("verify-commit", "b")


def test_a_signer_that_never_answers(repo, flow, run, tmp_path, monkeypatch):
    monkeypatch.setattr(signing, "SIGNING_LIMIT_S", 0.2)
    (signer := tmp_path / "signer").write_text("#!/bin/sh\nsleep 600\n")
    signer.chmod(0o755)
    repo.git("config", "commit.gpgsign", "yes")
    repo.git("config", "gpg.program", signer)
    editor(flow, "a", shout(1)).add("apply", "apply-patch", "a", branch="b")
    assert "gave no answer" in run(flow).error
