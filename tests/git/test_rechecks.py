"""A pass holds only for the files that it saw, and nothing that may act is repeated unasked."""

import shutil

import pytest

import threadle
from tests.git.support import checkouts, editor, sh
from threadle_reuse.repeatable import is_repeatable

TESTS = ["grep", "-qx", "b", "b.txt"]


@pytest.fixture
def outside(tmp_path):
    """Commands that leave their traces, or wait for a file, outside the project."""

    class Outside:
        ready = tmp_path / "ready"
        when_ready = ("test", "-e", str(ready))

        def counted(self, name, script="true"):
            return sh(f'echo >> "$1"; {script}', str(tmp_path / name))

        def count(self, name):
            return len((tmp_path / name).read_text())

    return Outside()


def then_wait(flow, outside, source):
    flow.add("last", "command", source, argv=list(outside.when_ready), stdin=False)
    return flow.output("out", "last").save(outside.ready.with_name("flow.json"))


@pytest.mark.parametrize("policy", [{}, {"continueOnError": True}])
@pytest.mark.parametrize("fail_is_wired", [False, True])
def test_a_known_check_runs_again(repo, flow, run, resume, outside, policy, fail_is_wired):
    flow.add("tests", "command", argv=TESTS, **policy)
    if fail_is_wired:
        flow.output("report", "tests:fail")
    first = run(then_wait(flow, outside, "tests:pass"))
    outside.ready.touch()
    repo.write({"b.txt": "broken\n"})
    for _ in range(2):
        broken = resume(first)
        assert (broken.status, broken.nodes["tests"].status) == ("failed", "error")
        assert "had passed, but the project's files have changed" in broken.error
        assert broken.nodes["last"].status != "success"
    # Nor is the old pass on record for the broken files.
    assert run(flow, reuse=True).nodes["last"].status != "success"
    repo.write({"b.txt": "mended\nb\n"})
    assert resume(first).status == "done"


def test_no_agent_is_paid_for_other_output(repo, flow, run, resume, outside, scripted):
    scripted.script = lambda request, emit: "fine"
    flow.add("tests", "command", argv=outside.counted("tests", "echo $$"), rerun="always")
    first = run(then_wait(flow.agent("review", "tests:pass", access="read"), outside, "review"))
    repo.write({"new.txt": "x"})
    assert resume(first).status == "failed"
    outside.ready.touch()
    assert resume(first).status == "done"
    assert (outside.count("tests"), len(scripted.requests)) == (2, 1)


@pytest.mark.parametrize(("pick", "runs"), [(1, 2), (2, 1)])
def test_anything_else_is_asked_about(repo, flow, run, resume, outside, cli, pick, runs):
    flow.prompt("hosts", "a\nb").add("each", "iterator", "hosts", splitMode="lines")
    flow.add("deploy", "command", "each", argv=outside.counted("deploy", "cat"))
    first = run(then_wait(flow, outside, "deploy:pass"), approve_all=True)
    repo.write({"b.txt": "other\n"})
    asked = resume(first)
    assert (asked.status, outside.count("deploy")) == ("failed", 2)
    assert f"`threadle approve {first.job_id} deploy` with --pick 1 to run it again" in asked.error
    assert cli("approve", first.job_id, "deploy", "--pick", pick).code == 0
    assert 'node "last"' in resume(first).error
    outside.ready.touch()
    assert (resume(first).status, outside.count("deploy")) == ("done", 2 * runs)


def test_rerun_never_is_no_edit(repo, flow, run, resume, outside):
    first = run(then_wait(flow.add("ship", "command", argv=outside.counted("n")), outside, "ship"))
    repo.write({"b.txt": "other\n"})
    flow.node("ship")["data"]["rerun"] = "never"
    flow.save(outside.ready.with_name("flow.json"))
    outside.ready.touch()
    assert (resume(first).status, outside.count("n")) == ("done", 1)


def test_the_jobs_own_changes_outdate_nothing(repo, flow, run, resume, outside):
    flow.add("setup", "command", argv=outside.counted("setup", "echo x > made.txt; echo :"))
    flow.convert("ask", "echo more >> b.txt; {{input}}", "setup").agent("fix", "ask", access="edit")
    first = run(then_wait(flow, outside, "fix"))
    assert 'node "last"' in resume(first).error
    outside.ready.touch()
    assert (resume(first).status, outside.count("setup")) == ("done", 1)


def test_only_a_loops_last_round_is_checked(repo, flow, run, resume, outside):
    flow.prompt("ask", "echo more >> a.txt; echo ok").agent("fix", "ask", access="edit")
    flow.add("tests", "command", "fix", argv=outside.counted("tests", "echo ok"), rerun="always")
    flow.add("again", "until", "tests:pass", maxIterations=2).wire("again:reenter", "fix")
    first = run(then_wait(flow, outside, "again:exhausted"))
    repo.write({"b.txt": "other\n"})
    outside.ready.touch()
    assert (resume(first).status, outside.count("tests")) == ("done", 3 + 1)


def test_a_pass_in_a_worktree_is_not_about_the_checkout(repo, flow, run, resume, outside):
    editor(flow, "fix", "echo more >> a.txt")
    flow.add("tests", "command", "fix", argv=outside.counted("tests"))
    first = run(then_wait(flow, outside, "tests:pass"))
    repo.write({"b.txt": "other\n"})
    outside.ready.touch()
    assert (resume(first).status, outside.count("tests")) == ("done", 1)


def test_an_edit_while_a_gate_waits(repo, flow, threadle_app, outside):
    async def approve(gate):
        repo.write({"b.txt": "broken\n"})
        return threadle.Answer(True)

    flow.add("tests", "command", argv=TESTS).add("gate", "approval", "tests:pass")
    flow.add("ship", "command", "gate", argv=["touch", str(outside.ready)])
    result = threadle.run(flow.document, app=threadle_app, check=False, on_gate=approve)
    assert "had passed, but" in result.error
    assert not outside.ready.exists()


BUILD = "mkdir -p build/deep; cp a.txt build/deep/out"


def build_and_test(flow, outside, *sources, **data):
    flow.add("build", "command", *sources, argv=outside.counted("build", BUILD), **data)
    test = sh('test -e "$1" && cat build/deep/out', str(outside.ready))
    return flow.add("test", "command", "build:pass", argv=test).output("out", "test")


def test_a_failed_job_keeps_what_it_built(repo, flow, run, resume, outside, threadle_home):
    first = run(build_and_test(editor(flow, "fix", "echo more >> a.txt"), outside, "fix"))
    assert resume(first).status == "failed"
    outside.ready.touch()
    assert resume(first).outputs["out"].rstrip().endswith("more")
    assert (outside.count("build"), checkouts(threadle_home)) == (1, [])


def test_prune_removes_a_kept_worktree(repo, flow, run, outside, threadle_home, cli):
    before = repo.own_state
    run(build_and_test(editor(flow, "fix", "echo more >> a.txt"), outside, "fix"))
    assert len(checkouts(threadle_home)) == 1
    assert cli("prune", "--resumable", "--older-than", "0s").code == 0
    assert (checkouts(threadle_home), repo.own_state) == ([], before)


@pytest.mark.parametrize("isolated", [False, True])
def test_lost_products_are_built_again(repo, flow, run, resume, outside, threadle_home, isolated):
    sources = ["fix"] if isolated else []
    if isolated:
        editor(flow, "fix", "echo more >> a.txt")
    file = outside.ready.with_name("flow.json")
    first = run(build_and_test(flow, outside, *sources).save(file))
    shutil.rmtree(checkouts(threadle_home)[0] if isolated else "build/deep")
    outside.ready.touch()
    assert "out, which it built, is gone" in resume(first).error
    flow.node("build")["data"]["rerun"] = "always"
    flow.save(file)
    assert (resume(first).status, outside.count("build")) == ("done", 2)


def test_reuse_builds_only_for_a_step_that_runs(repo, flow, run, outside, scripted):
    outside.ready.touch()
    build_and_test(editor(flow, "fix", "echo more >> a.txt"), outside, "fix")
    for _ in range(2):
        assert (run(flow, reuse=True).status, outside.count("build")) == ("done", 1)
    flow.node("test")["data"]["argv"] = ["cat", "build/deep/out"]
    assert (run(flow, reuse=True).status, outside.count("build")) == ("done", 2)
    assert len(scripted.requests) == 1


@pytest.mark.parametrize(
    ("argv", "expected"),
    [
        (["pytest", "-k", "not slow"], True),
        ([".venv/bin/python3.12", "-m", "pytest"], True),
        (["uv", "run", "ruff", "check"], True),
        (["npm", "run", "build"], True),
        (["cargo", "test", "--all"], True),
        (["make", "test", "deploy"], False),
        (["make test"], False),
        (["npm", "publish"], False),
        (["npm", "run", "test-and-release"], False),
        (["./test"], False),
        (["git", "push"], False),
        (["sh", "-c", "pytest && ./deploy"], False),
        (["python", "deploy.py", "-m", "pytest"], False),
    ],
)
def test_which_commands_are_known(argv, expected):
    assert is_repeatable(argv) is expected
