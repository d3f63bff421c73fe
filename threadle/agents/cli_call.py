"""Runs one call of an agent CLI, and follows its files."""

from __future__ import annotations

import contextlib
import functools
import json
import math
import re
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import BinaryIO, TypeVar

import trio

from threadle.agents.alongside import alongside
from threadle.agents.cli_contract import Cli, ParserEvent, Send, Withdrawn
from threadle.agents.cli_dialogue import Dialogue
from threadle.agents.contract import (
    AgentEvent,
    AgentRequest,
    Denied,
    Emit,
    Said,
    SessionKnown,
    Spent,
    Usage,
)
from threadle.agents.denials import SHELL_TOOLS
from threadle.agents.shell_writes import written_paths
from threadle.agents.user import Permission, Question, UserMessage
from threadle.errors import PauseExpired, StepError, UnknownSession
from threadle.process.changed_files import changed_since
from threadle.process.file_backed import FileBackedProcess, Terms
from threadle.process.file_clock import FILE_CLOCK_LAG_S
from threadle.process.program import Cause, Program
from threadle.store.files import private_folder

T = TypeVar("T")

LINGER_S = 4.0
"""How long a CLI may go on after its full answer."""
MAX_LINE_BYTES = 128 << 20
MAX_LINES = 1_000_000
MAX_STREAM_BYTES = 2 << 30
_POLL_S = 0.05
_HANDSHAKE_POLL_S = 0.01
_STORE_POLL_S = 0.25
_LONGEST_GAP_S = 1.0
_CHUNK_BYTES = 1 << 20
_MISREAD = (ValueError, TypeError, LookupError, AttributeError, ArithmeticError, RecursionError)
"""What a parser raises on output of a shape that it has not met."""


async def call_cli(provider: Cli, request: AgentRequest, emit: Emit) -> str:
    process = FileBackedProcess(Path(request.folder))
    with contextlib.ExitStack() as files:
        stream = _Stream(provider, request, emit, process, files)
        try:
            if not process.started:
                await _start(provider, request, emit, process, stream.terms)
            await stream.follow()
        except BaseException as interruption:
            await stream.close(interrupted=True)
            # A full answer is paid for, so it outlives a stop. The scope stays cancelled,
            # and the caller's next checkpoint raises again.
            kept = stream.parser.answered and not stream.failure
            if not (kept and isinstance(interruption, trio.Cancelled)):
                raise
        else:
            await stream.close(interrupted=False)
    return stream.answer()


def usage_so_far(provider: Cli, request: AgentRequest) -> Sequence[Usage]:
    """Of a call that no runner follows."""
    process = FileBackedProcess(Path(request.folder))
    with contextlib.suppress(OSError), contextlib.ExitStack() as files:
        if spent := _Stream(provider, request, lambda event: None, process, files).look():
            return spent.usage
    return ()


async def _start(
    provider: Cli,
    request: AgentRequest,
    emit: Emit,
    process: FileBackedProcess,
    terms: Terms,
) -> None:
    program = provider.needed_program()
    if problems := list(provider.check(request)):
        raise StepError(" ".join(problems), retry=False)
    if not request.prompt.strip():
        raise StepError("The prompt is empty. Wire some text to the agent.", retry=False)
    await provider.prepare(request)
    launch = provider.launch(request)
    for name, text in launch.files.items():
        (private_folder(process.folder) / name).write_text(text, encoding="utf-8")
    for remark in launch.remarks:
        emit(Said("remark", remark))
    env, stdin = {**launch.env, **request.env}, launch.stdin.encode(errors="replace")
    argv = [*launch.runs_under, program, *launch.args]
    cli = Program(argv, request.directory, env, stdin, inherits_env=False)
    if request.sandboxed and (needs := provider.sandbox_needs(request)):
        cli = cli._replace(needs=needs._replace(readable=[*needs.readable, process.folder]))
    await process.start(cli, request.job_id, terms=terms, keep_stdin_open=launch.keeps_stdin_open)


class _Lines:
    """The lines of a file that is still being written."""

    def __init__(self, path: Path, files: contextlib.ExitStack) -> None:
        self._path = path
        self._files = files
        self._file: BinaryIO | None = None
        self._partial = bytearray()
        self._pieces = self.size = 0

    @property
    def taken(self) -> int:
        """The bytes of the lines that have been read whole."""
        return self.size - len(self._partial)

    def read(self, *, final: bool) -> Iterator[str]:
        """Whole lines from the next chunk; with `final`, from all the rest."""
        if self._file is None:
            self._file = self._files.enter_context(self._path.open("rb"))
        stop = self.size + (MAX_STREAM_BYTES if final else _CHUNK_BYTES)
        while self.size < stop and (piece := self._file.readline(_CHUNK_BYTES)):
            self.size += len(piece)
            self._partial += piece
            self._pieces += 1
            too_many = self.size > MAX_STREAM_BYTES or self._pieces > MAX_LINES
            if too_many or len(self._partial) > MAX_LINE_BYTES:
                raise StepError(
                    f"the CLI printed too much: the limits are {MAX_LINE_BYTES >> 20} MiB "
                    f"for a line, and {MAX_LINES:,} lines or {MAX_STREAM_BYTES >> 30} GiB in all"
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
        provider: Cli,
        request: AgentRequest,
        emit: Emit,
        process: FileBackedProcess,
        files: contextlib.ExitStack,
    ) -> None:
        self.parser = provider.parser(request)
        self.stderr_tail: deque[str] = deque(maxlen=20)
        self.failure: StepError | None = None
        """The first reason to end the call. Reading goes on past it, to learn the cost."""
        self._provider = provider
        self._request = request
        self._emit = emit
        self._process = process
        self._stdout = _Lines(process.stdout, files)
        self._stderr = _Lines(process.stderr, files)
        self._session: str | None = None
        self._spent: Spent | None = None
        self._denied_commands: list[Denied] = []
        self._last_stderr = ""
        self._dialogue = Dialogue(process, self.parser, self._ask)

    @property
    def terms(self) -> Terms:
        return Terms(
            self._request.timeout_s,
            self._request.metered,
            self._stdout.taken,
            self.parser.pause_at,
            waits=bool(self._dialogue.waiting),
            asks_at=self.parser.asks_at,
            done_at=self.parser.done_at,
            expects_more=self._dialogue.expects_more,
        )

    def look(self) -> Spent | None:
        """Read what is there now, and leave the CLI alone."""
        self._read(final=True)
        self.parser.ended_at = (self._process.ended_at or math.inf) + FILE_CLOCK_LAG_S
        self._ask(functools.partial(self._provider.read_store, self._request), self.parser)
        self._ask(self.parser.closing_events, self._process.exit_code)
        return self._spent

    async def follow(self) -> None:
        """Return when the CLI has ended or has to be ended."""
        if not self._process.takes_input:
            await self._watch()
            return
        dialogue = self._dialogue
        dialogue.is_live = True
        try:
            async with alongside(dialogue.answer_requests, dialogue.pass_messages):
                await self._watch()
        finally:
            dialogue.is_live = False

    async def _watch(self) -> None:
        now = heard = unfinished = store_read = pause = 0.0
        looked = trio.current_time()
        while not self.failure and not await self._process.ended(within=pause):
            size, spent = self._stdout.size, self._spent
            self._read(final=False)
            # While this process was suspended the CLI may have been paused, which is no silence.
            now += min(trio.current_time() - looked, _LONGEST_GAP_S)
            looked = trio.current_time()
            pause = 0.0 if self._stdout.size - size >= _CHUNK_BYTES else self._poll_s
            # All that a paused call has spent must be counted before it is woken.
            if now - store_read > _STORE_POLL_S or (pause and self._process.is_paused):
                store_read = now
                await self._read_store()
            if pause and not self.failure:
                await trio.lowlevel.checkpoint_if_cancelled()
                self._process.heartbeat(self.terms)
            # Some CLIs print nothing while a subagent works, and only its spend moves.
            if self._stdout.size > size or self._spent != spent or self._dialogue.waiting:
                heard = now
            if pause:
                self._ask(self.parser.watch, now - heard)
                if self._dialogue.is_live and not self.parser.needs_input:
                    self._process.close_stdin()
            if not self.parser.finished:
                unfinished = now
            silent = now - heard > self._request.silence_s
            if now - unfinished > LINGER_S or (silent and self.parser.answered):
                self._report([Said("meta", "the CLI answered but did not exit — ending it")])
                return
            if silent:
                self.failure = self.failure or self._silence()

    @property
    def _poll_s(self) -> float:
        # Until its session is known, a CLI may be waiting for the next line of a handshake.
        return _HANDSHAKE_POLL_S if self._dialogue.is_live and not self._session else _POLL_S

    async def close(self, *, interrupted: bool) -> None:
        """End what still runs, and read to the end: the last lines hold the call's cost."""
        with trio.CancelScope(shield=True):
            if interrupted or self.failure or self._process.exit_code is None:
                await self._process.end()
            else:
                await self._process.ended(within=1)
            outcome = self._process.outcome
            if outcome and outcome.cause == "error":
                self.failure = StepError(outcome.message, retry=False)
            if not self._process.started or (outcome and outcome.cause == "error"):
                self._report([Spent(())])
                return
            if ended_at := self._process.ended_at:
                self.parser.ended_at = ended_at + FILE_CLOCK_LAG_S
            self._read(final=True)
            await self._read_store()
            if outcome and not self.parser.answered:
                self.failure = self._why_ended(outcome.cause) or self.failure
            self._ask(self.parser.closing_events, self._process.exit_code)
            was_denied = self._denied_commands or self._dialogue.refused_edits
            if was_denied and self._provider.access(self._request) != "read":
                await self._report_denied_writes()

    async def _report_denied_writes(self) -> None:
        """A denied command that would have written counts as a denied edit, if no file changed.

        So does an edit that the user refused.
        """
        request = self._request
        writes = {
            denied: paths
            for denied in self._denied_commands
            if (paths := written_paths(denied.detail, request.directory))
        }
        writes |= {denied: [] for denied in sorted(self._dialogue.refused_edits)}
        self._dialogue.refused_edits = set()
        if writes and not await changed_since(
            request.directory,
            request.work_started or request.started,
            named=[path for paths in writes.values() for path in paths],
            ours=[Path(request.folder)],
        ):
            self._report([denied._replace(is_edit=True) for denied in writes])

    def answer(self) -> str:
        if self.failure:
            raise self.failure
        try:
            return self.parser.finish(self._process.exit_code, "\n".join(self.stderr_tail))
        except _MISREAD as error:
            raise StepError(
                f"{self._provider.id} printed what threadle cannot read ({error}); it is in "
                f"{self._process.stdout}. If the CLI is new, upgrade threadle.",
                retry=False,
            ) from error

    def _why_ended(self, cause: Cause) -> StepError | None:
        if cause == "timeout":
            return StepError(
                f"{self._provider.id} was ended at its time limit of "
                f"{self._request.timeout_s or 0:g} s. Raise the node's timeoutMs."
            )
        if cause == "pause-expired":
            return PauseExpired(f"{self._provider.id} was ended after an hour's pause")
        return None

    def _silence(self) -> StepError:
        return StepError(
            f"{self._provider.id} printed nothing for {self._request.silence_s:g} s and "
            "was ended. If its work is that slow, raise the setting agentSilenceMs."
            + (f" Its last message: {self._last_stderr}" if self._last_stderr else "")
        )

    def _read(self, *, final: bool) -> None:
        with self._noting_failure():
            self._dialogue.advance(self._stdout.taken)
            for line in self._stdout.read(final=final):
                if not (line.startswith("{") and self._ask(self._feed, line)):
                    self._ask(self.parser.feed_unreadable, line)
                self._dialogue.advance(self._stdout.taken)
            self._dialogue.advance(self._stdout.taken)
            for line in self._stderr.read(final=final):
                plain = re.sub(r"\x1b\[[\d;]*m", "", line)
                self.stderr_tail.append(plain[:1000])
                if not self._ask(self.parser.feed_stderr, plain):
                    self._report([Said("stderr", plain)])

    def _feed(self, line: str) -> Iterable[ParserEvent]:
        return self.parser.feed(json.loads(line))

    def _ask(self, parse: Callable[[T], Iterable[ParserEvent]], given: T) -> bool:
        """Report what the parser makes of it. False if it cannot read it, which costs no more."""
        events: list[ParserEvent] = []
        read_whole = False
        with contextlib.suppress(*_MISREAD):
            with self._noting_failure():
                events.extend(parse(given))
            read_whole = True
        sound = [event for event in events if _holds_text(event)]
        self._report(sound)
        return read_whole and len(sound) == len(events)

    async def _read_store(self) -> None:
        if self._provider.reads_store:
            read = self._provider.read_store
            with self._noting_failure(), contextlib.suppress(*_MISREAD):
                async with self._dialogue.parsing:
                    events = await trio.to_thread.run_sync(
                        lambda: list(read(self._request, self.parser))
                    )
                    self._report(events)

    def _report(self, events: Iterable[ParserEvent]) -> None:
        for event in events:
            if isinstance(event, Send | Permission | Question | Withdrawn):
                with self._noting_failure():
                    self._dialogue.take(event)
            elif (
                counted := self._dialogue.counted_as(event) if isinstance(event, Denied) else event
            ):
                self._pass_on(counted)

    def _pass_on(self, event: AgentEvent) -> None:
        match event:
            case UserMessage():
                self._dialogue.take(event)
            case Denied(tool, _, False) if tool.lower() in SHELL_TOOLS:
                self._denied_commands.append(event)
            case Said("stderr", text):
                self._last_stderr = text[:1000]
        with self._noting_failure():
            if self._is_news(event):
                self._emit(event)

    def _is_news(self, event: AgentEvent) -> bool:
        if isinstance(event, Spent):
            before, self._spent = self._spent, event
            return event != before
        if not isinstance(event, SessionKnown):
            return True
        if self._session is not None:
            return False
        self._session = event.id
        if self._request.fork and event.id == self._request.session:
            raise StepError(
                f"{self._provider.id} was asked to fork the session, and went on in it instead. "
                "Update the CLI.",
                retry=False,
            )
        if not self._request.fork and self._request.session not in (None, event.id):
            raise UnknownSession(
                f'{self._provider.id} has no session "{self._request.session}" and began a new '
                "one. Check the session's id and provider, or start a new one."
            )
        return True

    @contextlib.contextmanager
    def _noting_failure(self) -> Iterator[None]:
        try:
            yield
        except StepError as error:
            self.failure = self.failure or error


def _holds_text(event: ParserEvent) -> bool:
    """Where it should: parsers pass on what the CLI printed."""
    texts = event[:3] if isinstance(event, Permission) else event[:2]
    return isinstance(event, Spent | Send | UserMessage) or all(isinstance(t, str) for t in texts)
