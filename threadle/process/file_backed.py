"""The runner's side of a supervised program, which can outlive the process that started it."""

from __future__ import annotations

import contextlib
import hashlib
import marshal
import math
import os
import subprocess
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, cast

import trio

from threadle.errors import StepError
from threadle.process.confinement import as_confined
from threadle.process.program import Cause, Outcome, Program
from threadle.process.spawning import (
    INTERRUPTION,
    SUPERVISOR,
    TERMINATION,
    mark_variable,
    marked,
    reap,
    reap_later,
    spawn,
)
from threadle.process.supervisor import OUTCOME, PAUSED, STDIN_OPEN, TERMS

if TYPE_CHECKING:
    import psutil

LONGEST_PAUSE_S = 3600.0


class Terms(NamedTuple):
    """What the supervisor holds a program to, whether or not a runner is there."""

    timeout_s: float | None = None
    metered: bool = False
    """The program is paused whenever `heartbeat` is not being called."""
    read_bytes: int = 0
    pause_at: Mapping[str, int] = {}
    """Puts a pause off until stdout, after `read_bytes`, has one of these words so many times."""
    waits: bool = False
    """The program waits for the user. Its time does not count, and it is paused if the runner is
    gone."""
    asks_at: Sequence[str] = ()
    """Words after `read_bytes` by which it begins to wait."""
    done_at: Sequence[str] = ()
    """Words after `read_bytes` at which its stdin is closed."""
    expects_more: bool = False
    """`done_at` holds only if the runner is gone."""


_NO_TERMS = Terms()


class FileBackedProcess:
    """A program whose input, output and outcome are files in one folder.

    It survives a crash of the process that started it; any other can then follow or end it.
    """

    def __init__(self, folder: Path) -> None:
        self.folder = folder = folder.resolve()
        self.stdout = folder / "stdout"
        self.stderr = folder / "stderr"
        self._child: trio.Process | None = None

    @property
    def started(self) -> bool:
        return self.stdout.exists()

    @property
    def exit_code(self) -> int | None:
        """The exit code, as a shell gives it. None while it runs, and for ever if its supervisor
        was killed."""
        return _read_number(self.folder / "exit")

    @property
    def outcome(self) -> Outcome | None:
        """None whenever `exit_code` is, and in a folder that 0.1.0 wrote."""
        try:
            text = (self.folder / OUTCOME).read_text(encoding="utf-8")
            code, seconds, cause, message = text.split(" ", 3)
            return Outcome(int(code), float(seconds), cast(Cause, cause), message.strip())
        except (FileNotFoundError, ValueError):
            return None

    @property
    def ended_at(self) -> float | None:
        """The end, in epoch seconds; None whenever `exit_code` is."""
        return None if self.exit_code is None else (self.folder / "exit").stat().st_mtime

    @property
    def is_paused(self) -> bool:
        return (self.folder / PAUSED).exists()

    @property
    def is_running(self) -> bool:
        """Paused or not."""
        return self.outcome is None and bool(self._supervisor())

    @property
    def can_be_collected(self) -> bool:
        """Whether the program still runs, or it ended without being stopped."""
        is_running, outcome = self.is_running, self.outcome
        return self.started and (outcome.cause != "stopped" if outcome else is_running)

    @property
    def takes_terms(self) -> bool:
        """False for a program that 0.1.0 started, under a shell that only notes its exit code."""
        return (self.folder / TERMS).exists()

    @property
    def mark(self) -> str:
        try:
            return (self.folder / "mark").read_text()
        except FileNotFoundError:
            return hashlib.sha256(os.fsencode(self.folder)).hexdigest()[:16]

    async def start(
        self,
        program: Program,
        owner: str,
        *,
        terms: Terms = _NO_TERMS,
        keep_stdin_open: bool = False,
        piped: bool = False,
        with_result: bool = False,
        temporary: bool = False,
        stdio: Sequence[int] = (),
    ) -> None:
        """Start the program under a supervisor. `owner` is a job's id.

        A `piped` one is no agent. It gets pipes, since opening /dev/stdout would empty a file, and
        no SIGINT. `with_result` adds an output, `result`, as descriptor 3. A `temporary` one is
        ended, and its folder removed, if this process dies. `stdio` has three descriptors of the
        caller's, in place of the files; the start is then awaited, so `outcome` tells if it failed.
        """
        program = as_confined(program)
        argv, cwd, mark = program.argv, program.cwd, os.urandom(8).hex()
        marks = [owner, mark, *([f"{owner}-piped"] if piped else [])]
        outputs = ["stdout", "stderr", *(["result"] if with_result else [])]
        spec = {
            **{"argv": [*map(os.fspath, argv)], "cwd": cwd},
            "env": marked(program.whole_env, cwd, marks),
            **{"folder": str(self.folder), "outputs": outputs, "pipes": piped},
            "escalation": [
                (int(n), grace) for n, grace in (TERMINATION if piped else INTERRUPTION)
            ],
            "stdio": list(stdio),
            "longest_pause_s": LONGEST_PAUSE_S,
            "only_for": os.getpid() if temporary else None,
        }
        pipe = subprocess.PIPE
        # A program that is on record as started must get its start.
        with trio.CancelScope(shield=True):
            self._child = child = await spawn(
                [sys.executable, *SUPERVISOR, *map(mark_variable, marks)],
                "/",
                os.environ,
                marks,
                stdin=pipe,
                stdout=pipe,
                stderr=subprocess.DEVNULL,
                pass_fds=stdio,
            )
            assert child.stdin is not None
            async with child.stdin:
                self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
                files = {"stdin": program.stdin, "mark": mark.encode(), "pid": b"%d\n" % child.pid}
                files[TERMS] = _line(terms._replace(timeout_s=program.timeout_s or terms.timeout_s))
                files |= dict.fromkeys([STDIN_OPEN] * keep_stdin_open + outputs[::-1], b"")
                for name, content in files.items():
                    with open(self.folder / name, "wb", opener=_private) as file:
                        file.write(content)
                try:
                    await child.stdin.send_all(marshal.dumps(spec))
                except trio.BrokenResourceError:
                    raise StepError(f"cannot start {argv[0]}: its supervisor has died") from None
            if stdio and child.stdout:
                await child.stdout.receive_some(1)

    def heartbeat(self, terms: Terms) -> None:
        """Renew its terms, and say that all it has spent is counted. This wakes a paused one."""
        # In place, so that the supervisor never finds it empty and a full disk does not matter.
        with contextlib.suppress(FileNotFoundError), (self.folder / TERMS).open("r+b") as file:
            file.write(_line(terms))

    @property
    def takes_input(self) -> bool:
        return (self.folder / STDIN_OPEN).exists()

    def send(self, content: bytes) -> None:
        """Give more input to a program that was started with `keep_stdin_open`."""
        if not self.takes_input:
            raise StepError("the program's input is closed", retry=False)
        with (self.folder / "stdin").open("ab") as file:
            file.write(content)

    def close_stdin(self) -> None:
        """The program still gets all that was sent."""
        (self.folder / STDIN_OPEN).unlink(missing_ok=True)

    async def ended(self, within: float) -> bool:
        """Wait at most `within` seconds for the program to end."""
        with trio.move_on_after(within):
            if (child := self._child) is not None:
                assert child.stdout is not None
                stays = await child.stdout.receive_some()
                self._child = None
                with trio.CancelScope(shield=True):
                    await child.stdout.aclose()
                if stays:
                    reap_later(child)
                else:
                    await reap(child)
            elif self.is_running:
                await trio.sleep_forever()
            return True
        return False

    async def end(self) -> None:
        """End the program and all that it started. Cancellation does not cut this short."""
        from threadle.process.tree import end_tree

        await end_tree(self.mark, self._supervisor())
        if self._child:
            with trio.CancelScope(shield=True):
                await self.ended(within=1)

    def _supervisor(self) -> list[psutil.Process]:
        # Only our supervisor has this argument: a reused pid does not pass.
        from threadle.process.tree import with_argument

        pid = _read_number(self.folder / "pid")
        argument = mark_variable(self.mark) if self.takes_terms else str(self.folder)
        return with_argument(pid, argument) if pid else []


def _line(terms: Terms) -> bytes:
    flags = f"{terms.metered:d}{terms.waits:d}{terms.expects_more:d}"
    words = [os.urandom(8).hex(), terms.timeout_s or math.inf, flags, terms.read_bytes]
    marks = [*terms.pause_at.items(), *((word, "asks") for word in terms.asks_at)]
    marks += [(word, "done") for word in terms.done_at]
    words += [word for pair in marks for word in pair]
    return f"{' '.join(map(str, words))}\n".encode()


def _private(path: str, flags: int) -> int:
    return os.open(path, flags, 0o600)


def _read_number(path: Path) -> int | None:
    try:
        return int(path.read_text())
    except (FileNotFoundError, ValueError):
        return None
