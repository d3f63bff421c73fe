"""The supervisor by itself, with shell scripts as its programs."""

import os
import signal
import sys
from pathlib import Path

import psutil
import pytest
import trio

from tests.providers.calls import until, working_in
from threadle import StepError, run_piped
from threadle.process import file_backed
from threadle.process.file_backed import FileBackedProcess, Terms
from threadle.process.macos_descendants import Lineage
from threadle.process.program import Program
from threadle.process.supervisor import NESTED_RUNNERS
from threadle.process.talking import talking_to
from threadle.process.tree import end_owned, has_processes

pytestmark = pytest.mark.slow

# It leaves its parent and its session, and has no environment that could show whose it is.
_DETACH = 'import os; os.setsid(); os.execve("/bin/sleep", ["sleep", "61"], {})'
DAEMON = f"({sys.executable} -c '{_DETACH}' &)"
WAIT = "until [ -e go ]; do sleep 0.02; done"


@pytest.fixture
async def start(tmp_path):
    owner = os.urandom(8).hex()

    async def start(script, stdin=b"", **more):
        process = FileBackedProcess(tmp_path / "call")
        await process.start(Program(["sh", "-c", script], str(tmp_path), {}, stdin), owner, **more)
        return process

    start.owner = owner
    yield start
    await end_owned(owner)


def is_stopped(pid_file):
    return psutil.Process(int(pid_file.read_text())).status() == psutil.STATUS_STOPPED


@pytest.mark.parametrize("then", ["exit", "sleep 60"])
async def test_a_daemon_is_ended_though_no_environment_can_be_read(
    start, tmp_path, monkeypatch, then
):
    monkeypatch.setattr(psutil.Process, "environ", lambda self: {})
    process = await start(f"{DAEMON}; {then}")
    await until(lambda: "sleep 61" in working_in(tmp_path))
    assert await process.ended(within=10 if then == "exit" else 0) == (then == "exit")
    assert has_processes(start.owner)
    await end_owned(start.owner)
    assert await process.ended(within=10)
    assert working_in(tmp_path) == []


async def test_the_time_limit_holds_with_nobody_following(start, tmp_path):
    process = await start(f"{DAEMON}; sleep 60", terms=Terms(timeout_s=0.5), piped=True)
    await until(lambda: process.outcome)
    assert (process.outcome.cause, process.outcome.code) == ("timeout", -signal.SIGTERM)
    assert await process.ended(within=10)
    assert working_in(tmp_path) == []


async def test_a_metered_program_runs_only_while_there_is_a_heartbeat(start, tmp_path):
    terms = Terms(timeout_s=2, metered=True)
    process = await start(f"sleep 60 & echo $! >child; {WAIT}", terms=Terms())
    await until(lambda: "sleep 60" in working_in(tmp_path) and Path(tmp_path, "child").read_text())
    process.heartbeat(terms._replace(timeout_s=None))
    await until(lambda: process.is_paused)
    assert is_stopped(tmp_path / "child")
    (tmp_path / "go").touch()
    assert not await process.ended(within=2.5)
    while not await process.ended(within=0.05):
        process.heartbeat(terms)
    assert (process.outcome.cause, process.is_paused) == ("exited", False)
    assert not is_stopped(tmp_path / "child")


async def test_a_pause_waits_for_the_sign_of_another_request(start, tmp_path):
    terms = Terms(metered=True, pause_at={"request": 2})
    process = await start(f"echo request; {WAIT}; echo request; sleep 60", terms=terms)
    await trio.sleep(0.6)
    assert not process.is_paused
    (tmp_path / "go").touch()
    await until(lambda: process.is_paused)


async def test_a_nested_run_is_not_paused(start, tmp_path):
    (tmp_path / NESTED_RUNNERS).mkdir()
    process = await start(f"sleep 60 & echo $! >child; touch {NESTED_RUNNERS}/$!; wait")
    await until(lambda: any((tmp_path / NESTED_RUNNERS).iterdir()))
    process.heartbeat(Terms(metered=True))
    await until(lambda: process.is_paused)
    assert not is_stopped(tmp_path / "child")


async def test_a_paused_program_can_still_answer_an_interrupt(start, tmp_path):
    process = await start(f"trap 'echo cost; exit 0' INT; touch up; {WAIT}")
    await until((tmp_path / "up").exists)
    process.heartbeat(Terms(metered=True))
    await until(lambda: process.is_paused)
    await process.end()
    assert (process.stdout.read_text(), process.outcome.cause) == ("cost\n", "stopped")


async def test_a_long_pause_ends_the_program(start, tmp_path, monkeypatch):
    monkeypatch.setattr(file_backed, "LONGEST_PAUSE_S", 0.2)
    process = await start("sleep 60", terms=Terms(metered=True))
    assert await process.ended(within=20)
    assert (process.outcome.cause, working_in(tmp_path)) == ("pause-expired", [])


async def test_another_runner_can_send_more_input(start):
    process = await start("cat", stdin=b"one\n", keep_stdin_open=True)
    await until(lambda: process.stdout.read_text() == "one\n")
    other = FileBackedProcess(process.folder)
    other.send(much := b"two\n" * 100_000)
    other.close_stdin()
    assert await process.ended(within=20)
    assert process.stdout.read_bytes() == b"one\n" + much
    with pytest.raises(StepError, match="input is closed"):
        other.send(b"three\n")


async def test_a_program_that_is_talked_to_leaves_no_daemon(tmp_path):
    argv = ["sh", "-c", f"{DAEMON}; read line; echo $line; exit 3"]
    async with talking_to(argv, cwd=str(tmp_path), env=os.environ, owner=None) as child:
        await child.stdin.send_all(b"hello\n")
        assert (await child.stdout.receive_some(), await child.wait()) == (b"hello\n", 3)
        await until(lambda: "sleep 61" in working_in(tmp_path))
    assert working_in(tmp_path) == []
    with pytest.raises(StepError, match="cannot start absent"):
        async with talking_to(["absent"], cwd=str(tmp_path), env={}, owner=None):
            pass


async def piped(argv, cwd):
    got = bytearray()
    sinks = {"stdout": got.extend, "stderr": got.extend}
    code = await run_piped(argv, cwd=str(cwd), env={}, stdin=bytes(1 << 20), owner="job", **sinks)
    return code, bytes(got)


@pytest.mark.parametrize(
    ("script", "expected"),
    [
        ("echo one; echo two >/dev/stdout", (0, b"one\ntwo\n")),
        ("yes | head -1", (0, b"y\n")),
        ("kill -TERM 0", (-signal.SIGTERM, b"")),
        ("exit 143", (143, b"")),
        ('echo "$LC_CTYPE"', (0, b"\n")),
    ],
)
async def test_a_piped_program_notices_no_supervisor(tmp_path, script, expected):
    assert await piped(["sh", "-c", script], tmp_path) == expected


@pytest.mark.parametrize(
    ("argv", "cwd"), [(["./absent"], "."), (["true"], "gone"), (["true", "\0"], ".")]
)
async def test_a_program_that_cannot_start_is_not_retried(tmp_path, argv, cwd):
    with pytest.raises(StepError, match=f"cannot start {argv[0]}") as caught:
        await piped(argv, tmp_path / cwd)
    assert not caught.value.retry


async def test_a_program_that_nobody_can_collect_ends_with_its_runner(tmp_path):
    runner = """if True:
        import os, trio, threadle
        die = lambda chunk: os.kill(os.getpid(), 9)
        trio.run(lambda: threadle.run_piped(["sh", "-c", "echo; sleep 60"], cwd=".", env={},
            stdin=b"", owner="job", stdout=die, stderr=die))
    """
    (temporary := tmp_path / "tmp").mkdir()
    env = {**os.environ, "TMPDIR": str(temporary)}
    died = await trio.run_process(
        [sys.executable, "-c", runner], cwd=tmp_path, env=env, check=False
    )
    assert died.returncode == -signal.SIGKILL
    await until(lambda: not working_in(tmp_path) and not any(temporary.iterdir()))


async def test_a_call_that_the_first_release_started_is_followed_and_ended(tmp_path):
    (folder := tmp_path.resolve() / "call").mkdir()
    shell = ["sh", "-c", 'trap : INT TERM; sleep 60; echo $? >"$0/exit"', str(folder)]
    old = await trio.lowlevel.open_process(shell, cwd=tmp_path, start_new_session=True)
    (folder / "pid").write_text(f"{old.pid}\n")
    (folder / "stdout").touch()
    await until(lambda: "sleep 60" in working_in(tmp_path))
    process = FileBackedProcess(folder)
    process.heartbeat(Terms(metered=True))
    followed = not await process.ended(within=0.1)
    await process.end()
    await old.wait()
    assert (followed, process.takes_terms, process.outcome) == (True, False, None)
    assert process.exit_code > 128


def test_on_macos_a_process_is_known_by_the_parent_that_forked_it():
    lineage = Lineage(root=10)
    assert lineage.living({1: (1, 0), 50: (10, 1), 51: (11, 10), 60: (12, 1)}) == [51]
    # The program has exited, and its pid has gone to a stranger.
    table = {50: (10, 1), 7: (14, 13), 52: (13, 11), 51: (15, 12), 53: (16, 11)}
    assert lineage.living(table) == [52, 7, 53]
    assert lineage.living(table, but={52}) == [53]
