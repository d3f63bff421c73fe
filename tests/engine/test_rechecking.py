"""Which changes outdate a pass, and which commands are known not to act."""

import subprocess
import sys
from pathlib import Path

import pytest
import trio

import threadle
from tests.git.support import Repo, sh
from threadle_reuse.repeatable import is_repeatable

THREADLE = Path(sys.executable).with_name("threadle")


@pytest.fixture
def repo(project):
    (repo := Repo(project)).git("init", "-q")
    repo.commit({"a.txt": "a\n", "b.txt": "b\n"})
    return repo


@pytest.fixture
def ready(tmp_path):
    return tmp_path / "ready"


def script_then_wait(flow, ready, script="true"):
    flow.add("deploy", "command", argv=["sh", "-c", f"echo >>{ready}.count; {script}"])
    flow.add("last", "command", "deploy", argv=["test", "-e", str(ready)])
    return flow.output("out", "last").save(ready.with_name("flow.json"))


@pytest.mark.parametrize("redirect", [">run.log 2>&1", "2>&1 | tee run.log"])
def test_the_jobs_log_is_no_change(repo, flow, ready, cli, redirect):
    file = script_then_wait(flow, ready)
    subprocess.run(sh(f'"$1" run "$2" {redirect}', THREADLE, file), check=False)
    job = next(word for word in Path("run.log").read_text().split() if word.startswith("job_"))
    ready.touch()
    assert cli("resume", job).code == 0


@pytest.mark.parametrize("edit", [{}, {"b.txt": "other\n"}, {"more.txt": ""}])
def test_a_commit_alone_asks_nothing(repo, flow, ready, run, cli, edit):
    first = run(script_then_wait(flow, ready, "rm a.txt; echo x >new.txt"))
    repo.write(edit)
    repo.git("add", "-A")
    repo.git("commit", "-qm", "More")
    ready.touch()
    assert cli("resume", first.job_id).code == (1 if edit else 0)


def test_a_check_beside_a_gate_is_looked_at_again(repo, flow, threadle_app, ready):
    tested = ready.with_name("tested")

    async def approve(gate):
        while not tested.exists():
            await trio.sleep(0.02)
        repo.write({"b.txt": "broken\n"})
        return threadle.Answer(True)

    flow.add("tests", "command", argv=["grep", "-qx", "b", "b.txt"])
    # In a folder of its own, so that the edit cannot be taken for its work.
    flow.add("after", "command", "tests:pass", argv=["touch", str(tested)], isolation="worktree")
    flow.prompt("notes", "v2").add("gate", "approval", "notes")
    flow.add("ship", "command", "gate", "tests:pass", argv=["touch", str(ready)])
    result = threadle.run(flow.document, app=threadle_app, check=False, on_gate=approve)
    assert "had passed, but" in result.error
    assert not ready.exists()


def test_two_gates_repeat_a_command_once(repo, flow, threadle_app, ready):
    waiting, both = [], trio.Event()

    async def answer(gate):
        if gate.candidates:
            return threadle.Answer(True, pick=0)
        waiting.append(gate)
        if len(waiting) == 2:
            repo.write({"b.txt": "other\n"})
            both.set()
        await both.wait()
        return threadle.Answer(True)

    flow.add("deploy", "command", argv=sh('echo >>"$1"', str(ready)))
    flow.add("one", "approval", "deploy").add("two", "approval", "deploy")
    threadle.run(flow.document, app=threadle_app, on_gate=answer)
    assert ready.read_text() == "\n" * 2


def test_one_answer_serves_a_frames_items(repo, flow, ready, run, cli):
    flow.prompt("hosts", "a\nb").add(
        "split", "iterator", "hosts", splitMode="lines", mode="parallel"
    )
    flow.add("each", "group", forEach=True)
    flow.add("deploy", "command", "split", argv=sh(f"echo >>{ready}.count"), subOf="each")
    job = run(flow.add("last", "command", "deploy", argv=["test", "-e", str(ready)])).job_id
    ready.touch()
    for text in ("other", "yet another"):
        repo.write({"b.txt": text})
        assert "not repeated unasked" in cli("resume", job).err
    assert cli("approve", job, "deploy", "--pick", "1").code == 0
    assert cli("resume", job).code == 0
    assert ready.with_suffix(".count").read_text() == "\n" * 4


@pytest.mark.parametrize(
    ("argv", "expected"),
    [
        (["gh", "issue", "view", "12"], True),
        (["gh", "pr", "merge"], False),
        (["uv", "run", "--frozen", "pytest"], True),
        (["npm", "test", "--", "--run"], True),
        (["make", "-j4", "lint", "test"], True),
        (["make", "-j4"], False),
        (["/bin/sh", "-c", "cd web && npm test 2>&1 | tail -n 20"], True),
        (["sh", "-c", "pytest -k 'not slow'; ruff check"], True),
        (["sh", "-c", "echo x >> sent"], False),
        (["sh", "-c", "echo $(./deploy)"], False),
        (["sh", "-c", "pytest\n./deploy"], False),
        (["sh", "-c", "pytest & ./deploy"], False),
        (["sh", "-c", "pytest tests/a…"], False),
        (["sh", "-c", "echo 'a;b' | sh"], False),
    ],
)
def test_which_commands_are_known(argv, expected):
    assert is_repeatable(argv) is expected
