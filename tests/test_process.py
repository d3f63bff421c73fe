import os
import signal
import subprocess
import sys

import pytest
import trio

from tests.providers.calls import until, working_in
from threadle import StepError, capture
from threadle.process.file_backed import FileBackedProcess
from threadle.process.program import Program
from threadle.process.tree import end_owned

pytestmark = pytest.mark.slow


async def start(place, script, *, stdin=b"", owner=None):
    place.mkdir(exist_ok=True)
    process = FileBackedProcess(place / "calls" / "1")
    owner = owner or os.urandom(8).hex()
    await process.start(Program(["sh", "-c", script], str(place), stdin=stdin), owner)
    return process


async def test_input_output_and_exit_code_are_files(tmp_path):
    process = await start(tmp_path, "cat; echo $PWD >&2; exit 3", stdin=b"hello")
    assert await process.ended(within=10)
    assert process.stdout.read_text() == "hello"
    assert process.stderr.read_text() == f"{tmp_path}\n"
    assert FileBackedProcess(process.folder).exit_code == 3


async def test_it_outlives_its_starter_and_another_can_follow_it(tmp_path):
    starter = """if True:
        import os, pathlib, trio
        from threadle.process.file_backed import FileBackedProcess
        from threadle.process.program import Program
        async def main():
            argv = ["sh", "-c", "until [ -e go ]; do sleep 0.05; done; echo done"]
            await FileBackedProcess(pathlib.Path("call")).start(Program(argv, os.getcwd()), "job")
            os.kill(os.getpid(), 9)
        trio.run(main)
    """
    crashed = await trio.run_process([sys.executable, "-c", starter], cwd=tmp_path, check=False)
    assert crashed.returncode == -signal.SIGKILL
    process = FileBackedProcess(tmp_path / "call")
    running = not await process.ended(within=0.1)
    (tmp_path / "go").touch()
    await until(lambda: process.exit_code is not None)
    assert running
    assert (process.exit_code, process.stdout.read_text()) == (0, "done\n")


async def test_end_reaches_an_orphan_and_a_process_that_ignores_signals(tmp_path):
    orphan = f'{sys.executable} -c \'import os; os.setsid(); os.execvp("sleep", ["sleep", "61"])\''
    process = await start(tmp_path, f"trap '' INT TERM; ({orphan} &); sleep 62")
    await until(lambda: {"sleep 61", "sleep 62"} <= set(working_in(tmp_path)))
    with trio.CancelScope() as scope:
        scope.cancel()
        await process.end()
    assert working_in(tmp_path) == []


async def test_end_spares_a_call_with_the_same_name_elsewhere(tmp_path):
    ours, theirs = [await start(tmp_path / name, "sleep 60") for name in ("ours", "theirs")]
    await ours.end()
    spared = not await theirs.ended(within=0.1)
    await theirs.end()
    assert spared


async def test_end_spares_a_stranger_with_the_recorded_pid(tmp_path):
    with subprocess.Popen(["sleep", "60"]) as stranger:
        (tmp_path / "pid").write_text(str(stranger.pid))
        await FileBackedProcess(tmp_path).end()
        spared = stranger.poll() is None
        stranger.kill()
    assert spared


async def test_end_owned_ends_what_a_finished_call_left(tmp_path):
    owner = os.urandom(8).hex()
    process = await start(tmp_path, "sleep 60 &", owner=owner)
    assert await process.ended(within=10)
    await until(lambda: working_in(tmp_path) == ["sleep 60"])
    await end_owned(owner)
    assert working_in(tmp_path) == []


async def test_capture(tmp_path):
    done = await capture(["sh", "-c", "cat; echo no >&2; exit 2"], cwd=str(tmp_path), stdin=b"in")
    assert done == (2, b"in", b"no\n")


async def test_capture_ends_the_tree_on_a_timeout(tmp_path):
    with pytest.raises(StepError, match="did not finish within"):
        await capture(["sh", "-c", "sleep 60 & sleep 60"], cwd=str(tmp_path), timeout=0.2)
    assert working_in(tmp_path) == []


async def test_a_missing_program_is_not_retried(tmp_path):
    with pytest.raises(StepError, match="cannot start") as caught:
        await capture([str(tmp_path / "absent")], cwd=str(tmp_path))
    assert not caught.value.retry


def test_jobs_of_one_instant_under_two_config_dirs_have_different_owners(tmp_path):
    script = """if True:
        import pathlib, sys, time
        from threadle.store.journal.jobs import Journal
        time.time_ns = lambda: 10**18
        print(Journal(pathlib.Path(sys.argv[1])).new_job_id())
    """
    ids = {subprocess.check_output([sys.executable, "-c", script, tmp_path / n]) for n in "ab"}
    assert len(ids) == 2
