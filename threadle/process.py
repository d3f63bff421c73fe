"""The only place that starts or ends a child process.

Each child gets a process session of its own and marks in its environment. Its descendants
inherit the marks, so one that has called `setsid` and lost its parent is still found.
"""

from __future__ import annotations

import contextlib
import ctypes
import hashlib
import io
import os
import signal
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import psutil
import trio

from threadle.errors import StepError

# SIGINT comes first because agent CLIs answer it by reporting their cost and saving the session.
# SIGKILL comes twice for what was forked between the listing and the signal.
_ESCALATION = ((signal.SIGINT, 2.0), (signal.SIGTERM, 1.5), *[(signal.SIGKILL, 1.0)] * 2)
_TERMINATION = ((signal.SIGTERM, 5.0), *_ESCALATION[2:])
_PR_SET_CHILD_SUBREAPER = 36
_MARK = "THREADLE_MARK_"
# A helper of the program, such as `tee`, may write a little later; a daemon never closes the pipe.
_DRAIN_S = 0.5

# The program starts only on a line from us, sent once its pid is on record: if we die before
# that, nothing runs unrecorded. The trap lets the shell outlive a signal to note the exit code.
_SUPERVISOR = """
read -r go || exit
trap : INT TERM
"$@" <"$0/stdin" >>"$0/stdout" 2>>"$0/stderr"
echo $? >"$0/exit"
"""

_adopting = False
_left_running: dict[str, list[psutil.Process]] = {}
"""By owner: what was still in a piped program's session when it ended, marked or not."""

Sink = Callable[[bytes], None]


class Completed(NamedTuple):
    exit_code: int
    stdout: bytes
    stderr: bytes


class FileBackedProcess:
    """A program whose input, output, pid and exit code are files in one folder.

    It survives a crash of the process that started it; any other can then follow or end it.
    """

    def __init__(self, folder: Path) -> None:
        self.folder = folder = folder.resolve()
        self.stdout = folder / "stdout"
        self.stderr = folder / "stderr"
        self._mark = hashlib.sha256(os.fsencode(folder)).hexdigest()[:16]
        self._child: trio.Process | None = None

    @property
    def started(self) -> bool:
        return self.stdout.exists()

    @property
    def exit_code(self) -> int | None:
        """None while it runs, and for ever if it was killed along with its supervisor."""
        return _read_number(self.folder / "exit")

    @property
    def ended_at(self) -> float | None:
        """In epoch seconds; None whenever `exit_code` is."""
        return None if self.exit_code is None else (self.folder / "exit").stat().st_mtime

    async def start(
        self, argv: Sequence[str], *, stdin: bytes, cwd: str, env: Mapping[str, str], owner: str
    ) -> None:
        self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        (self.folder / "stdin").write_bytes(stdin)
        self._child = child = await _spawn(
            ["/bin/sh", "-c", _SUPERVISOR, str(self.folder), *argv],
            cwd,
            env,
            (owner, self._mark),
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
        )
        assert child.stdin is not None
        async with child.stdin:
            (self.folder / "pid").write_text(f"{child.pid}\n")
            self.stderr.touch()
            self.stdout.touch()
            await child.stdin.send_all(b"\n")

    async def ended(self, within: float) -> bool:
        """Wait at most `within` seconds for the program to end."""
        with trio.move_on_after(within):
            if self._child is not None:
                await self._child.wait()
            elif self._supervisor() is not None:
                await trio.sleep_forever()
            return True
        return False

    async def end(self) -> None:
        """End the program and all that it started. Cancellation does not cut this short."""
        supervisor = self._supervisor()
        await _end(self._mark, [supervisor] if supervisor else [])
        await _reap(self._child)

    def _supervisor(self) -> psutil.Process | None:
        pid = _read_number(self.folder / "pid")
        with contextlib.suppress(psutil.Error):
            # Only our supervisor has the folder as an argument: a reused pid does not pass.
            if pid and str(self.folder) in (found := psutil.Process(pid)).cmdline():
                return found
        return None


async def capture(
    argv: Sequence[str],
    *,
    cwd: str,
    env: Mapping[str, str] | None = None,
    stdin: bytes = b"",
    timeout: float = 60,
) -> Completed:
    """Run a short program to its end. On a timeout or a cancel, its whole tree is ended."""
    mark = os.urandom(8).hex()
    # Files, not pipes: a grandchild that keeps a pipe open would hold the reader up.
    with contextlib.ExitStack() as stack:
        given, out, err = (stack.enter_context(tempfile.TemporaryFile()) for _ in range(3))
        given.write(stdin)
        given.seek(0)
        env = os.environ if env is None else env
        child = await _spawn(argv, cwd, env, (mark,), stdin=given, stdout=out, stderr=err)
        try:
            with trio.move_on_after(timeout):
                exit_code = await child.wait()
                out.seek(0)
                err.seek(0)
                return Completed(exit_code, out.read(), err.read())
        finally:
            if child.returncode is None:
                await _end(mark, [psutil.Process(child.pid)])
                await _reap(child)
    raise StepError(f"{Path(argv[0]).name} did not finish within {timeout:g} s")


async def run_piped(
    argv: Sequence[str],
    *,
    cwd: str,
    env: Mapping[str, str],
    stdin: bytes,
    owner: str,
    stdout: Sink,
    stderr: Sink,
    result: Sink | None = None,
) -> int:
    """Run a program, handing its output to the sinks as it comes, and return its exit code.

    With `result` it gets a third pipe, whose descriptor is in `$THREADLE_RESULT_FD`. On a cancel,
    or if a sink raises, its whole tree is ended. What it leaves running on a normal exit is
    ended with `owner`, a job's id.
    """
    mark = os.urandom(8).hex()
    env = {**env, **{name: "1" for name in os.environ if name.startswith(_MARK)}}
    failures: list[Exception] = []

    async def drain(descriptor: int, sink: Sink) -> None:
        try:
            while chunk := await _read(descriptor):
                sink(chunk)
        except Exception as error:
            failures.append(error)
            everything.cancel_scope.cancel()

    with contextlib.ExitStack() as ours:
        with contextlib.ExitStack() as theirs:
            source, feeder = _pipe(reader=theirs, writer=ours)
            os.set_blocking(feeder.fileno(), False)
            # Most input fits in the pipe, and then needs no task.
            unsent = _send(feeder, memoryview(stdin))
            sinks = [stdout, stderr, *([result] if result else [])]
            pipes = [_pipe(reader=ours, writer=theirs) for _ in sinks]
            out, err, *third = (writer.fileno() for _, writer in pipes)
            if third:
                env["THREADLE_RESULT_FD"] = str(third[0])
            marks = (owner, f"{owner}-piped", mark)
            child = await _spawn(
                argv, cwd, env, marks, stdin=source, stdout=out, stderr=err, pass_fds=third
            )
        try:
            async with trio.open_nursery() as everything:
                if unsent:
                    everything.start_soon(_feed, feeder, unsent)
                async with trio.open_nursery() as readers:
                    for (reader, _), sink in zip(pipes, sinks, strict=True):
                        readers.start_soon(drain, reader.fileno(), sink)
                    await child.wait()
                    readers.cancel_scope.relative_deadline = _DRAIN_S
                everything.cancel_scope.cancel()
        finally:
            if failures or child.returncode is None:
                await _end(mark, _in_session(child.pid), _TERMINATION)
                await _reap(child)
            elif _has_group(child.pid):
                _left_running.setdefault(owner, []).extend(_in_session(child.pid))
    if failures:
        raise failures[0]
    return await child.wait()


def started_by_a_job() -> bool:
    """Whether this process descends from an agent or a program that some job runs."""
    return any(name.startswith(_MARK) for name in os.environ)


async def end_piped(owner: str) -> None:
    """End the piped programs that a crashed runner left. Unlike agent calls, they are of no use."""
    await _end(f"{owner}-piped", [], _TERMINATION)


async def run_on_terminal(argv: Sequence[str]) -> int:
    """Run a program of the user's, such as an editor. What it leaves running is not ours."""
    with adopting_orphans(False):
        return (await trio.run_process(argv, stdin=None, check=False)).returncode


async def end_owned(owner: str) -> None:
    """End all that is left of the processes started for `owner`."""
    orphans = []
    for child in psutil.Process().children() if _adopting else ():
        with contextlib.suppress(OSError):
            # A child in our own session came from the user's shell, as `tee` does in `>(tee)`.
            if os.getsid(child.pid) != os.getsid(0):
                orphans.append(child)
    # Background jobs of a shell ignore SIGINT, so as roots they would use up its grace.
    if left := _left_running.pop(owner, None):
        await _end(f"{owner}-piped", left, _TERMINATION)
    await _end(owner, orphans)


@contextlib.contextmanager
def adopting_orphans(adopt: bool = True) -> Iterator[None]:
    """On Linux, let `end_owned` find even an orphan that has cleared its environment.

    Only for a process that runs a single job, since such an orphan shows no owner.
    """

    def switch(on: bool) -> None:
        global _adopting
        _adopting = on
        if sys.platform == "linux":
            ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, int(on), 0, 0, 0)

    before = _adopting
    switch(adopt)
    try:
        yield
    finally:
        switch(before)


async def _spawn(
    argv: Sequence[str], cwd: str, env: Mapping[str, str], marks: Iterable[str], **stdio: object
) -> trio.Process:
    # Some programs trust $PWD over their real directory.
    marked = {**env, "PWD": cwd, **{_variable(mark): "1" for mark in marks}}
    try:
        child: trio.Process = await trio.lowlevel.open_process(  # type: ignore[call-overload]
            argv, cwd=cwd, env=marked, start_new_session=True, **stdio
        )
    except (OSError, ValueError) as error:
        raise StepError(f"cannot start {argv[0]}: {error}", retry=False) from error
    return child


def _pipe(
    *, reader: contextlib.ExitStack, writer: contextlib.ExitStack
) -> tuple[io.FileIO, io.FileIO]:
    """The two ends, each closed with its stack."""
    ends = os.pipe()
    return reader.enter_context(io.FileIO(ends[0])), writer.enter_context(io.FileIO(ends[1], "w"))


async def _read(descriptor: int) -> bytes:
    await trio.lowlevel.wait_readable(descriptor)
    return os.read(descriptor, 1 << 16)


def _send(pipe: io.FileIO, content: memoryview) -> memoryview:
    """Returns what did not fit; if that is nothing, the pipe is closed."""
    if not (rest := content[pipe.write(content) or 0 :]):
        pipe.close()
    return rest


async def _feed(pipe: io.FileIO, content: memoryview) -> None:
    """A program need not read its input."""
    with contextlib.suppress(BrokenPipeError):
        while content:
            await trio.lowlevel.wait_writable(pipe)
            content = _send(pipe, content)


def _has_group(leader: int) -> bool:
    try:
        os.killpg(leader, 0)
    except OSError:
        return False
    return True


def _in_session(leader: int) -> list[psutil.Process]:
    members = []
    for pid in psutil.pids():
        with contextlib.suppress(psutil.Error, OSError):
            if os.getsid(pid) == leader:
                members.append(psutil.Process(pid))
    return members


async def _reap(child: trio.Process | None) -> None:
    if child is not None:
        with trio.move_on_after(1, shield=True):
            await child.wait()


async def _end(
    mark: str, roots: list[psutil.Process], escalation: Sequence[tuple[int, float]] = _ESCALATION
) -> None:
    with trio.CancelScope(shield=True):
        doomed = set(roots)
        for number, grace in escalation:
            # List before signalling: once a parent is gone, nothing links to its children.
            doomed = _family(mark, doomed)
            if not doomed:
                return
            for process in doomed:
                with contextlib.suppress(psutil.Error):
                    process.send_signal(number)
            # A shell's background jobs ignore SIGINT, so only the roots are waited for then.
            awaited = roots if roots and number == signal.SIGINT else doomed
            with trio.move_on_after(grace):
                while any(map(_alive, awaited)):
                    await trio.sleep(0.01)


def _family(mark: str, known: set[psutil.Process]) -> set[psutil.Process]:
    """The living among `known`, those that carry the mark, and all their descendants."""
    variable = _variable(mark)
    found = set(known)
    for pid in psutil.pids():
        with contextlib.suppress(psutil.Error, OSError):
            if variable in (process := psutil.Process(pid)).environ():
                found.add(process)
    for process in list(found):
        with contextlib.suppress(psutil.Error):
            found.update(process.children(recursive=True))
    return {process for process in found if process.pid != os.getpid() and _alive(process)}


def _alive(process: psutil.Process) -> bool:
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.Error:
        return False


def _variable(mark: str) -> str:
    # One variable for each mark, so that a run started by an agent keeps the outer run's too.
    return _MARK + "".join(c if c.isascii() and c.isalnum() else "_" for c in mark)


def _read_number(path: Path) -> int | None:
    try:
        return int(path.read_text())
    except (FileNotFoundError, ValueError):
        return None
