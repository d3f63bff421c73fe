"""Makes a provider from an argv builder and a stream parser."""

from __future__ import annotations

import abc
import contextlib
import json
import re
import shutil
from collections import deque
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, BinaryIO, ClassVar, NamedTuple

import trio

from threadle.agents.contract import AgentEvent, AgentRequest, Emit, Provider, Said
from threadle.errors import StepError
from threadle.process import FileBackedProcess, capture

LINGER_S = 4.0
"""How long a CLI may go on after its full answer."""
MAX_LINE_BYTES = 128 << 20
MAX_STREAM_BYTES = 2 << 30
_POLL_S = 0.05
_STORE_POLL_S = 1.0
_CHUNK_BYTES = 1 << 20


class Launch(NamedTuple):
    args: Sequence[str]
    """The arguments after the program's name."""
    stdin: str
    env: Mapping[str, str]
    """The whole environment."""
    remarks: Sequence[str] = ()
    """Lines for the log, such as how the call is billed."""


class StreamParser(abc.ABC):
    """Reads one call's output, and does no I/O. Raising `StepError` ends the call at once."""

    answered: bool = False
    """True while a full answer is in hand and no subagent is at work."""

    @abc.abstractmethod
    def feed(self, record: dict[str, Any]) -> Iterable[AgentEvent]:
        """Take one JSON object from stdout."""

    def feed_stderr(self, line: str) -> Iterable[AgentEvent]:
        return [Said("stderr", line)]

    @abc.abstractmethod
    def finish(self, exit_code: int | None, stderr: str) -> str:
        """Return the answer or raise `StepError`. `exit_code` is None if the CLI was killed."""

    def closing_events(self, exit_code: int | None) -> Iterable[AgentEvent]:
        """What only the end shows, such as that a call never reached a model and was free."""
        return ()


class CliProvider(Provider):
    """An agent CLI that takes a prompt on stdin and prints JSON lines."""

    programs: ClassVar[tuple[str, ...]]
    """Its names on PATH, best first."""
    install_hint: ClassVar[str]

    @abc.abstractmethod
    def launch(self, request: AgentRequest) -> Launch: ...

    @abc.abstractmethod
    def parser(self, request: AgentRequest) -> StreamParser: ...

    def read_store(self, request: AgentRequest, parser: Any) -> Iterable[AgentEvent]:
        """What the stream leaves out and the CLI's own files hold, such as subagents' spend.

        Called in a thread, each second and at the end; never while the parser is being fed.
        """
        return ()

    def program(self) -> str | None:
        found = next(filter(None, map(shutil.which, self.programs)), None)
        return found and str(Path(found).absolute())

    def missing(self) -> str | None:
        if self.program():
            return None
        return f"`{self.programs[0]}` is not on PATH. {self.install_hint}"

    async def ask(self, *args: str, directory: str = "/", stdin: str = "") -> str:
        """The output of a short command of the CLI that calls no model."""
        done = await capture([self._program(), *args], cwd=directory, stdin=stdin.encode())
        if done.exit_code:
            why = (done.stderr or done.stdout).decode(errors="replace").strip()[-500:]
            command = " ".join([self.programs[0], *args])
            raise StepError(f"`{command}` exited {done.exit_code}: {why}")
        return done.stdout.decode(errors="replace")

    async def version(self) -> str | None:
        found = re.search(r"\d+\.\d[\w.-]*", await self.ask("--version"))
        return found[0] if found else None

    async def call(self, request: AgentRequest, emit: Emit) -> str:
        process = FileBackedProcess(Path(request.folder))
        with contextlib.ExitStack() as files:
            stream = _Stream(self, request, emit, process, files)
            try:
                if not process.started:
                    await self._start(request, emit, process)
                await stream.follow()
            except BaseException as interruption:
                await stream.close(failed=True)
                # A full answer is paid for, so it outlives a stop. The scope stays cancelled,
                # and the caller's next checkpoint raises again.
                if not (isinstance(interruption, trio.Cancelled) and stream.parser.answered):
                    raise
            else:
                await stream.close(failed=False)
        return stream.parser.finish(process.exit_code, "\n".join(stream.stderr_tail))

    async def _start(self, request: AgentRequest, emit: Emit, process: FileBackedProcess) -> None:
        launch = self.launch(request)
        for remark in launch.remarks:
            emit(Said("meta", remark))
        await process.start(
            [self._program(), *launch.args],
            stdin=launch.stdin.encode(errors="replace"),
            cwd=request.directory,
            env=launch.env,
            owner=request.job_id,
        )

    def _program(self) -> str:
        if program := self.program():
            return program
        raise StepError(str(self.missing()), retry=False)


class _Lines:
    """The lines of a file that is still being written."""

    def __init__(self, path: Path, files: contextlib.ExitStack) -> None:
        self._path = path
        self._files = files
        self._file: BinaryIO | None = None
        self._partial = bytearray()
        self.size = 0

    def read(self, *, final: bool) -> Iterator[str]:
        """Whole lines from the next chunk; with `final`, from all the rest."""
        if self._file is None:
            self._file = self._files.enter_context(self._path.open("rb"))
        stop = self.size + (MAX_STREAM_BYTES if final else _CHUNK_BYTES)
        while self.size < stop and (piece := self._file.readline(_CHUNK_BYTES)):
            self.size += len(piece)
            self._partial += piece
            if len(self._partial) > MAX_LINE_BYTES or self.size > MAX_STREAM_BYTES:
                raise StepError(
                    f"the CLI printed too much: the limits are {MAX_LINE_BYTES >> 20} MiB "
                    f"for a line and {MAX_STREAM_BYTES >> 30} GiB for a call"
                )
            if piece.endswith(b"\n"):
                yield from self._take()
        if final:
            yield from self._take()

    def _take(self) -> Iterator[str]:
        line = self._partial.decode(errors="replace").strip()
        self._partial.clear()
        if line:
            yield line


class _Stream:
    """Follows one call's files, and is its watchdog."""

    def __init__(
        self,
        provider: CliProvider,
        request: AgentRequest,
        emit: Emit,
        process: FileBackedProcess,
        files: contextlib.ExitStack,
    ) -> None:
        self.parser = provider.parser(request)
        self.stderr_tail: deque[str] = deque(maxlen=20)
        self._provider = provider
        self._request = request
        self._emit = emit
        self._process = process
        self._stdout = _Lines(process.stdout, files)
        self._stderr = _Lines(process.stderr, files)

    async def follow(self) -> None:
        heard = unanswered = store_read = trio.current_time()
        pause = 0.0
        while not await self._process.ended(within=pause):
            before = self._stdout.size
            self._read(final=False)
            now = trio.current_time()
            grown = self._stdout.size - before
            pause = 0.0 if grown >= _CHUNK_BYTES else _POLL_S
            if grown:
                heard = now
            if not self.parser.answered:
                unanswered = now
            elif now - unanswered > LINGER_S:
                self._emit(Said("meta", "the CLI answered but did not exit — ending it"))
                return
            if now - heard > self._request.silence_s:
                raise StepError(
                    f"{self._provider.id} printed nothing for {self._request.silence_s:g} s and "
                    "was ended. If its work is that slow, raise the setting agentSilenceMs."
                    + (f" Its last message: {self.stderr_tail[-1]}" if self.stderr_tail else "")
                )
            if now - store_read > _STORE_POLL_S:
                store_read = now
                await self._read_store()

    async def close(self, *, failed: bool) -> None:
        """End what still runs, and read to the end: the last lines hold the call's cost."""
        with trio.CancelScope(shield=True):
            if failed or self._process.exit_code is None:
                await self._process.end()
            else:
                await self._process.ended(within=1)
            if not self._process.started:
                return
            try:
                with contextlib.suppress(*([StepError] if failed else [])):
                    self._read(final=True)
            finally:
                self._emit_all(self.parser.closing_events(self._process.exit_code))
                await self._read_store()

    def _read(self, *, final: bool) -> None:
        for line in self._stdout.read(final=final):
            try:
                record = json.loads(line)
                if not isinstance(record, dict):
                    raise TypeError
                events = list(self.parser.feed(record))
            except (ValueError, TypeError, LookupError, AttributeError, RecursionError):
                # A record of a shape that the parser has not met costs that record alone.
                events = [Said("raw", line)]
            self._emit_all(events)
        for line in self._stderr.read(final=final):
            self.stderr_tail.append(line[:1000])
            self._emit_all(self.parser.feed_stderr(line))

    async def _read_store(self) -> None:
        if type(self._provider).read_store is not CliProvider.read_store:
            read = self._provider.read_store
            self._emit_all(
                await trio.to_thread.run_sync(lambda: list(read(self._request, self.parser)))
            )

    def _emit_all(self, events: Iterable[AgentEvent]) -> None:
        for event in events:
            self._emit(event)
