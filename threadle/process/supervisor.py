"""The parent of one program, in a process of its own that outlives the runner.

It starts the program, records how that ended, enforces its time limit, pauses it while nobody
meters it, and ends all of its descendants on SIGTERM. It stays for as long as any of them lives.

Its start-up is paid for by every call, so it runs without `site` and imports next to nothing.
The runner sends it a dict on stdin, and all else passes through files in the program's folder.
"""

import marshal
import select
import sys
import time

TYPE_CHECKING = False
if TYPE_CHECKING:
    import os
    import signal
    from collections.abc import Container
    from typing import Any
else:
    # The built-in halves of these two have all that we need, and save 5 ms.
    import _signal as signal
    import posix as os

TERMS = "terms"
"""One line: a word that the runner changes as its heartbeat, and the fields of `Terms`."""
OUTCOME = "outcome"
"""Holds the exit code (negative for a signal), the seconds that it ran, a cause and a message."""
PAUSED = "paused"
STDIN_OPEN = "stdin-open"
"""For as long as it exists, what is appended to `stdin` is passed on."""
NESTED_RUNNERS = "nested-runners"
"""A folder beside the program's, with a file named after the pid of each nested run."""

_HEARTBEAT_TIMEOUT_S = 0.2
_TICK_S = 0.025
_INPUT_TICK_S = 0.01
_IDLE_TICK_S = 0.5
# A helper of the program, such as `tee`, may write a little later; a daemon never closes the pipe.
_DRAIN_S = 0.5
_MOST_OUTPUT_BYTES = 2 << 30
_PR_SET_CHILD_SUBREAPER = 36


class _Subreaper:
    """On Linux an orphan becomes our child, whatever its title, session or environment."""

    watched: tuple[int, ...] = ()

    def __init__(self) -> None:
        native: Any = __import__("_ctypes")  # `ctypes` takes 2 ms more.
        prctl = native.dlsym(native.dlopen(None), "prctl")
        native.call_function(prctl, (_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0))

    def update(self) -> None:
        """The kernel keeps track."""

    def any_alive(self) -> bool:
        try:
            os.waitid(os.P_ALL, 0, os.WEXITED | os.WNOHANG | os.WNOWAIT)
        except ChildProcessError:
            return False
        return True

    def pids(self, but: "Container[int]" = ()) -> list[int]:
        """Parents come before their children. `but` leaves out whole branches."""
        children: dict[int, list[int]] = {}
        for name in filter(str.isdigit, os.listdir("/proc")):
            try:
                with open(f"/proc/{name}/stat", "rb") as file:
                    parent = int(file.read().rpartition(b")")[2].split()[1])
            except (OSError, IndexError):
                continue
            children.setdefault(parent, []).append(int(name))
        found = [os.getpid()]
        for pid in found:
            found += [child for child in children.pop(pid, ()) if child not in but]
        return found[1:]


class _Supervisor:
    def __init__(self, spec: "dict[str, Any]", descendants: "Any") -> None:
        """`descendants` is a `_Subreaper`, or its like for macOS."""
        self._spec = spec
        self._descendants = descendants
        # A descriptor follows the folder if the config dir is moved.
        self._folder = os.open(spec["folder"], os.O_RDONLY)
        self._pid = 0
        self._code: int | None = None
        self._cause, self._message = "exited", ""
        self._is_recorded = False
        self._now = self._ran = self._exited_at = self._heard_at = 0.0
        self._heartbeat, self._limit, self._is_metered = b"", float("inf"), False
        self._pause_at: dict[bytes, int] = {}
        self._waits = self._expects_more = self._is_done = False
        self._meanings: dict[bytes, bytes] = {}
        """What a word in stdout shows: that the program "asks" or is "done"."""
        self._read_bytes = 0
        self._paused_at: float | None = None
        self._last_signal, self._next_signal_at = 0, 0.0
        self._signals: list[tuple[int, float]] | None = None
        """The signals still to be sent, each with its grace, once the ending has begun."""
        self._outputs: dict[int, int] = {}
        """The file for each pipe that is still open."""
        self._output_bytes = 0
        self._stdin = self._open("stdin", os.O_RDONLY)
        self._stdin_pipe: int | None = None
        self._sent_bytes = 0

    def run(self, signals: int) -> None:
        try:
            self._start()
            if self._spec["stdio"]:
                self._tell_runner()
        except (OSError, ValueError) as error:
            self._code, self._cause = 127, "error"
            self._message = f"cannot start {self._spec['argv'][0]}: {error}"
        last = time.monotonic()
        while True:
            # A long gap means that we were paused too, as part of an outer job's agent.
            elapsed, last = min(time.monotonic() - last, 2 * _IDLE_TICK_S), time.monotonic()
            self._now += elapsed
            if self._code is None and self._paused_at is None and not self._waits:
                self._ran += elapsed
            self._descendants.update()
            self._reap()
            if self._code is None and self._signals is None:
                self._enforce_terms()
            if self._is_abandoned:
                self._end("stopped")
            is_over = self._is_over()
            is_ending = self._signals is not None
            if not self._is_recorded and (is_over or (self._is_drained and not is_ending)):
                self._record()
                if not is_over:
                    self._tell_runner()
            if is_over:
                break
            self._wait(signals)
        if self._is_abandoned:
            for name in os.listdir(self._folder):
                self._remove(name)
            os.rmdir(self._spec["folder"])

    def _connect(self) -> list[int]:
        """Returns the program's descriptors, in order."""
        spec = self._spec
        if spec["stdio"]:
            for descriptor in spec["stdio"]:
                os.set_inheritable(descriptor, False)
            return list(spec["stdio"])
        theirs = [self._stdin]
        if spec["pipes"] or self._exists(STDIN_OPEN):
            theirs[0], self._stdin_pipe = os.pipe()
            os.set_blocking(self._stdin_pipe, False)
        for name in spec["outputs"]:
            its = file = self._open(name, os.O_WRONLY | os.O_APPEND)
            if spec["pipes"]:
                ours, its = os.pipe()
                self._outputs[ours] = file
            theirs.append(its)
        return theirs

    def _start(self) -> None:
        spec, env, theirs = self._spec, self._spec["env"], self._connect()
        try:
            os.chdir(spec["cwd"])
            os.putenv("PATH", env.get("PATH", "/bin:/usr/bin"))
            self._pid = os.posix_spawnp(
                spec["argv"][0],
                spec["argv"],
                env,
                file_actions=[(os.POSIX_SPAWN_DUP2, fd, to) for to, fd in enumerate(theirs)],
                setpgroup=0,
                setsigdef=(signal.SIGPIPE, signal.SIGXFSZ),
            )
        finally:
            os.chdir("/")
            for descriptor in {*theirs} - {self._stdin}:
                os.close(descriptor)

    def _wait(self, signals: int) -> None:
        has_input = self._has_input()
        if self._is_recorded and self._signals is None:
            timeout = _IDLE_TICK_S if self._spec["only_for"] else None
        elif self._stdin_pipe and self._paused_at is None:
            timeout = _INPUT_TICK_S
        elif self._is_metered or self._stdin_pipe or self._last_signal or not self._pid:
            timeout = _TICK_S
        else:
            timeout = max(0, min(_IDLE_TICK_S, self._limit - self._ran))
        readable, writable, _ = select.select(
            [signals, *self._outputs, *self._descendants.watched],
            [self._stdin_pipe] if has_input and self._stdin_pipe else [],
            [],
            timeout,
        )
        if writable:
            self._send_input()
        for pipe in self._outputs.keys() & readable:
            self._copy_output(pipe)
        if signals in readable and signal.SIGTERM in os.read(signals, 4096):
            self._reap()
            self._end("stopped")

    def _reap(self) -> None:
        try:
            while (ended := os.waitpid(-1, os.WNOHANG))[0]:
                if ended[0] == self._pid:
                    self._code, self._exited_at = os.waitstatus_to_exitcode(ended[1]), self._now
                    self._pid = 0
                    self._wake()
        except ChildProcessError:
            pass

    def _enforce_terms(self) -> None:
        self._read_terms()
        has_runner = self._now - self._heard_at < _HEARTBEAT_TIMEOUT_S
        if (self._meanings and self._stdin_pipe) or (self._is_metered and not has_runner):
            self._read_output()
        if self._is_done and not (has_runner and self._expects_more):
            self._remove(STDIN_OPEN)
        if self._ran >= self._limit:
            self._end("timeout")
        elif has_runner or not (self._is_metered or self._waits):
            self._wake()
        elif self._paused_at is None and self._is_within_last_response:
            return
        elif self._paused_at is None:
            self._paused_at = self._now
            self._pause()
            self._write(PAUSED, "")
        elif self._now - self._paused_at >= self._spec["longest_pause_s"]:
            self._end("pause-expired")
        elif self._now >= self._next_signal_at:
            # Somebody else's SIGCONT must not set it going.
            self._pause()

    def _read_terms(self) -> None:
        try:
            with open(self._open(TERMS, os.O_RDONLY), "rb", buffering=0) as file:
                heartbeat, limit, flags, read, *marks = file.read().split(b"\n")[0].split()
            if heartbeat != self._heartbeat:
                self._limit, self._is_done = float(limit), False
                self._is_metered, self._waits, self._expects_more = (n == ord("1") for n in flags)
                pairs = list(zip(marks[::2], marks[1::2], strict=True))
                self._meanings = {word: kind for word, kind in pairs if kind.isalpha()}
                self._pause_at = {word: int(count) for word, count in pairs if not count.isalpha()}
                self._heartbeat, self._heard_at, self._read_bytes = heartbeat, self._now, int(read)
        except (OSError, ValueError):
            pass

    def _read_output(self) -> None:
        """Look for the runner's words in what the runner has not read."""
        try:
            with open(self._open("stdout", os.O_RDONLY), "rb") as file:
                file.seek(self._read_bytes)
                lines = b"".join(file.read().rpartition(b"\n")[:2])
        except OSError:
            self._pause_at = {}
            return
        self._read_bytes += len(lines)
        for text in self._pause_at:
            self._pause_at[text] -= lines.count(text)
        shown = {kind for word, kind in self._meanings.items() if word in lines}
        self._waits |= b"asks" in shown
        self._is_done |= b"done" in shown

    @property
    def _is_within_last_response(self) -> bool:
        """Whether its output shows that it has begun no more than the runner has allowed."""
        return not self._waits and min(self._pause_at.values(), default=0) > 0

    @property
    def _is_abandoned(self) -> bool:
        """Whether nobody can ever collect the program."""
        return self._spec["only_for"] not in (None, os.getppid())

    def _pause(self) -> None:
        stopped: set[int] = set()
        # A nested run meters its own calls, and may hold a lock that a resume needs.
        runners = self._nested_runners() - {self._pid}
        # Again, for what was forked between the listing and the signal.
        while new := [pid for pid in self._descendants.pids(runners) if pid not in stopped]:
            _send(new, signal.SIGSTOP)
            stopped.update(new)
        self._next_signal_at = self._now + _IDLE_TICK_S

    def _nested_runners(self) -> set[int]:
        try:
            folder = self._open(f"../{NESTED_RUNNERS}", os.O_RDONLY)
        except OSError:
            return set()
        names = os.listdir(folder)
        os.close(folder)
        return {int(name) for name in names if name.isdigit()}

    def _wake(self) -> None:
        if self._paused_at is not None:
            self._paused_at = None
            self._remove(PAUSED)
            _send(self._descendants.pids()[::-1], signal.SIGCONT)

    def _end(self, cause: str, message: str = "") -> None:
        if self._signals is None:
            if self._code is None or message:
                self._cause, self._message = cause, message
            self._signals, self._next_signal_at = list(self._spec["escalation"]), 0

    def _is_over(self) -> bool:
        """Whether there is nothing left to wait for. Sends the next signal of an ending."""
        if self._code is not None and not self._descendants.any_alive():
            return True
        # A shell's background jobs ignore SIGINT, so only the program is waited for then.
        if self._code is not None and self._last_signal == signal.SIGINT:
            self._next_signal_at = 0
        if self._signals is not None and self._now >= self._next_signal_at:
            if not self._signals:
                return True
            self._last_signal, grace = self._signals.pop(0)
            _send(self._descendants.pids(), self._last_signal)
            # On an interrupt, a CLI that has more input to expect only ends its turn.
            self._close_input()
            self._wake()
            self._next_signal_at = self._now + grace
        return False

    @property
    def _is_drained(self) -> bool:
        is_late = self._now - self._exited_at >= _DRAIN_S
        return self._code is not None and (is_late or not self._outputs)

    def _has_input(self) -> bool:
        """Closes the pipe once there will be no more."""
        if self._stdin_pipe is None:
            return False
        stays_open = self._exists(STDIN_OPEN)
        if os.fstat(self._stdin).st_size > self._sent_bytes:
            return True
        if not stays_open:
            self._close_input()
        return False

    def _send_input(self) -> None:
        assert self._stdin_pipe is not None
        try:
            chunk = os.pread(self._stdin, 1 << 16, self._sent_bytes)
            self._sent_bytes += os.write(self._stdin_pipe, chunk)
        except BlockingIOError:
            pass
        except BrokenPipeError:
            self._close_input()

    def _close_input(self) -> None:
        if self._stdin_pipe is not None:
            os.close(self._stdin_pipe)
            self._stdin_pipe = None

    def _copy_output(self, pipe: int) -> None:
        """What a daemon writes after the program's end is dropped."""
        if not (chunk := os.read(pipe, 1 << 20)):
            os.close(self._outputs.pop(pipe))
            os.close(pipe)
        elif not self._is_recorded and self._cause != "error":
            self._output_bytes += len(chunk)
            try:
                if self._output_bytes > _MOST_OUTPUT_BYTES:
                    raise OSError(f"it is over {_MOST_OUTPUT_BYTES >> 30} GiB")
                while chunk:
                    chunk = chunk[os.write(self._outputs[pipe], chunk) :]
            except OSError as error:
                self._end("error", f"cannot store the output of {self._spec['argv'][0]}: {error}")

    def _record(self) -> None:
        for pipe in select.select(list(self._outputs), [], [], 0)[0]:
            self._copy_output(pipe)
        self._close_input()
        self._is_recorded = True
        code = -signal.SIGKILL if self._code is None else self._code
        self._write("exit", f"{128 - code if code < 0 else code}\n")
        self._write(OUTCOME, f"{code} {self._ran:.3f} {self._cause} {self._message}\n")

    def _tell_runner(self) -> None:
        """Tell the runner that the program has started, if it waits for that; then, that we outlive
        the program."""
        try:
            os.write(1, b"\n")
        except BrokenPipeError:
            return

    def _open(self, name: str, flags: int) -> int:
        return os.open(name, flags, 0o600, dir_fd=self._folder)

    def _exists(self, name: str) -> bool:
        return os.access(name, os.F_OK, dir_fd=self._folder)

    def _write(self, name: str, text: str) -> None:
        """Neither a full disk nor a folder that has gone may keep us from ending the program."""
        try:
            with open(self._open(name, os.O_WRONLY | os.O_CREAT), "wb") as file:
                file.write(text.encode(errors="backslashreplace"))
        except OSError:
            return

    def _remove(self, name: str) -> None:
        try:
            os.unlink(name, dir_fd=self._folder)
        except OSError:
            return


def _send(pids: list[int], number: int) -> None:
    for pid in pids:
        try:
            os.kill(pid, number)
        except OSError:
            continue


def main() -> None:
    signals, wakeup = os.pipe()
    os.set_blocking(wakeup, False)
    signal.set_wakeup_fd(wakeup, warn_on_full_buffer=False)
    # Unlike an ignored signal, one with a handler has its default action again in the program.
    for number in (signal.SIGCHLD, signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
        signal.signal(number, lambda number, frame: None)
    if sys.platform == "darwin":
        from macos_descendants import Descendants

        descendants = Descendants()
    else:
        descendants = _Subreaper()
    # The runner sends this once our pid is on record. If it dies first, we fail and nothing runs.
    spec = marshal.loads(sys.stdin.buffer.read())
    _Supervisor(spec, descendants).run(signals)
    os._exit(0)
