"""One agent call, from its request to its record in the journal."""

from __future__ import annotations

import contextlib
import math
import time
from collections import Counter, deque
from collections.abc import Awaitable, Callable, Iterator
from typing import Any

import attrs
import trio

from threadle.agents import price_table
from threadle.agents.cli_provider import CliProvider
from threadle.agents.contract import (
    AgentEvent,
    AgentRequest,
    Denied,
    Emit,
    Provider,
    Said,
    SessionKnown,
    Spent,
    ToolCalled,
    Usage,
)
from threadle.agents.denials import denial_failure
from threadle.agents.pricing import Pricer, most_usd
from threadle.agents.user import User, UserMessage, talking_to
from threadle.errors import StepError, ThreadleError, UsageLimit
from threadle.graph.values import BLANK_LINE
from threadle.process.file_backed import FileBackedProcess
from threadle.process.launcher import ContactLost, LastWords
from threadle.store.calls import CallRecord, CallState
from threadle.store.events import Spend

MOST_EQUAL_TOOL_CALLS = 50
MOST_LOGGED_LINES = 5000
"""For each lane of one call."""
_TOOL_CHARS = 200
_PROGRESS_LINES = 60
_PROGRESS_LINE_CHARS = 300
_SHORT_CALL_S = 1.0
_TABLE_LOOK_S = 0.1


class _Interrupted(Exception):
    """The call is to go on in another, which continues its session."""


class Call:
    def __init__(
        self,
        record: CallRecord,
        pricer: Pricer,
        log: Callable[[str, str], None] = lambda line, lane: None,
        changed: Callable[[Call], None] = lambda call: None,
    ) -> None:
        self.record = record
        self._pricer = pricer
        self.log = log
        self._changed = changed
        self._scope = trio.CancelScope()
        self._watchdog: str | None = None
        self._last_tool: ToolCalled | None = None
        self._last_said = ""
        self._repeats = 0
        self._lines: Counter[str] = Counter()
        self._progress: deque[str] = deque(maxlen=_PROGRESS_LINES)
        self._awaits_prices = False
        self._is_interrupted = False
        self._clock_stops = 0
        self._left_s = math.inf
        self.user = User()
        self.has_unread: Callable[[], bool] = lambda: False
        """Whether the user has sent a message that the agent has not taken in."""
        self.alongside: Callable[[Callable[[], Awaitable[None]]], None] = lambda task: None
        """Starts a task that may outlive the call, but not the run."""
        self.usd_left: Callable[[], float | None] = lambda: None
        self.launch: Callable[[Provider, AgentRequest, Emit], Awaitable[str]] = (
            lambda provider, request, emit: provider.call(request, emit)
        )
        """A workplace's `call`. By default it attaches to what a crash has left here."""

    async def follow(
        self, provider: Provider, request: AgentRequest, timeout_s: float, left_s: float = 0
    ) -> None:
        """Make the call, or take it up where it runs already. Its cost is always charged."""
        self._scope.deadline = trio.current_time() + (left_s or timeout_s)
        self.record.denials = self.record.tools = ()
        state: CallState = "stopped"
        try:
            answer = await self._answer(provider, request, timeout_s)
            state = "done"
            self.record.answer = answer
            if self._last_said and answer.endswith(BLANK_LINE + self._last_said):
                self.record.last_reply = self._last_said
        except _Interrupted:
            self.record.died = True
        except Exception as error:
            self.record.error = str(error)
            state = "stopped" if isinstance(error, UsageLimit) else "failed"
            if isinstance(error, UsageLimit) and not self.record.usage:
                self.record.usage = ()
            if isinstance(error, ContactLost):
                self._cut_off()
            raise
        finally:
            self._settle(state)

    @property
    def was_ended(self) -> bool:
        """Whether the call was ended by its time limit or the watchdog."""
        return self._scope.cancel_called

    def interrupt(self) -> None:
        """End it as `stopped`, so that its session is continued."""
        self._is_interrupted |= not self._scope.cancel_called
        self._scope.cancel()

    @contextlib.contextmanager
    def clock_stopped(self) -> Iterator[None]:
        """Wrap this round a wait for the user, which does not count against the time limit."""
        if not self._clock_stops:
            self._left_s = self._scope.deadline - trio.current_time()
            self._scope.deadline = math.inf
        self._clock_stops += 1
        try:
            yield
        finally:
            self._clock_stops -= 1
            if not self._clock_stops:
                self._scope.deadline = trio.current_time() + self._left_s

    def died(self) -> None:
        """Note that the call was killed from outside, so its session may be continued."""
        self.record.died = True
        self._settle("stopped")

    async def collect(self, provider: Provider | None, values: dict[str, Any]) -> None:
        """End a call that a crash left behind, and read what it had done and cost."""
        process = FileBackedProcess(self.record.folder)
        if process.started:
            await process.end()
        elif self.record.worker_id:
            self._cut_off()
        elif isinstance(provider, CliProvider):
            self.record.usage = ()
        if provider and process.started:
            with contextlib.suppress(Exception):
                await self.follow(provider, self.request(values), 60)
        if self.record.state != "done":
            self._settle("stopped")

    async def conclude(self, provider: Provider | None, words: LastWords | None) -> None:
        """Take in what another machine has kept of a call that was cut off. It never waits."""
        events, answer, error = words or LastWords((), None, None)

        async def replay(request: AgentRequest, emit: Emit) -> str:
            for event in events:
                emit(event)
            if error:
                raise error
            return answer or ""

        self.record.move_to("running")
        self.record.error, self.record.tools, self.record.disconnected = None, (), False
        self.launch = lambda provider, request, emit: replay(request, emit)
        with contextlib.suppress(ThreadleError):
            if provider and (answer is not None or error):
                await self.follow(provider, self.request({}), math.inf)
            else:
                await replay(self.request({}), self._hear)
        if self.record.state == "running":
            self._settle("stopped")

    def _cut_off(self) -> None:
        """Mark the call as disconnected. Until its edits have come home, there is nothing to carry
        on from. Its spend stands."""
        self.record.disconnected, self.record.tools = True, ()

    def request(self, values: dict[str, Any]) -> AgentRequest:
        return attrs.evolve(self.record.request, settings=values)

    async def _answer(self, provider: Provider, request: AgentRequest, timeout_s: float) -> str:
        access = request.access or provider.default_access
        try:
            answer = await self._in_time(provider, request, timeout_s)
        except StepError as error:
            # The runner acts on the other kinds, such as a usage limit.
            if type(error) is not StepError or not self.record.denials:
                raise
            raise (
                denial_failure(provider.id, access, self.record.denials, error) or error
            ) from error
        if failure := denial_failure(provider.id, access, self.record.denials):
            raise failure
        if self.has_unread():
            raise _Interrupted
        return answer

    async def _in_time(self, provider: Provider, request: AgentRequest, timeout_s: float) -> str:
        answer = None
        if request.system and "system" not in provider.supports:
            request = attrs.evolve(request, prompt=request.system + BLANK_LINE + request.prompt)
        with self._scope, talking_to(self.user):
            answer = await self.launch(provider, request, self._hear)
        if answer is None and self._is_interrupted:
            raise _Interrupted
        if answer is None and self._scope.cancel_called:
            why = f"was ended at its time limit of {timeout_s:g} s. Raise the node's timeoutMs."
            raise StepError(f"{provider.id} {self._watchdog or why}")
        if not answer or not answer.strip():
            raise StepError(f"{provider.id} ended with no answer")
        return answer

    def _hear(self, event: AgentEvent) -> None:
        match event:
            case Said(lane, text):
                if lane == "text" and text.strip():
                    self._last_said = text
                    self._progress.append(text[:_PROGRESS_LINE_CHARS])
                self._lines[lane] += 1
                if self._lines[lane] <= MOST_LOGGED_LINES:
                    self.log(text, lane)
                elif self._lines[lane] == MOST_LOGGED_LINES + 1:
                    where = "left out" if self.record.worker_id else f"in {self.record.folder}"
                    self.log(f"more {lane} lines are {where}", "meta")
            case ToolCalled(tool, detail):
                self.log(f"{tool} {detail[:_TOOL_CHARS]}", "tool")
                self._progress.append(f"{tool} {detail[:_PROGRESS_LINE_CHARS]}")
                if tool not in self.record.tools:
                    self.record.tools = (*self.record.tools, tool)
                self._repeats = self._repeats + 1 if event == self._last_tool else 1
                self._last_tool = event
                if self._repeats >= MOST_EQUAL_TOOL_CALLS:
                    self._watchdog = (
                        f"was ended: it made one {tool} call {self._repeats} times in a row"
                    )
                    self._scope.cancel()
            case Denied(tool, detail, is_edit):
                self._note_denial(tool, detail[:_TOOL_CHARS], is_edit)
            case UserMessage(number, text) if number == len(self.record.messages):
                self.record.messages = (*self.record.messages, text)
                self._changed(self)
            case SessionKnown(session) if session != self.record.session:
                self.record.session = session
                self._changed(self)
            case Spent(usage) if tuple(usage) != self.record.usage:
                self.record.usage = tuple(usage)
                self.record.spend = self._running_spend(usage)
                self._changed(self)

    def _note_denial(self, tool: str, detail: str, is_edit: bool) -> None:
        """A command is reported a second time, once it turns out to count as an edit."""
        known = {denied[:2]: denied.is_edit for denied in self.record.denials}
        if (tool, detail) not in known:
            self.log(f"⊘ denied {tool}: {detail}", "meta")
        known[tool, detail] = is_edit or known.get((tool, detail), False)
        self.record.denials = tuple(Denied(*denied, edits) for denied, edits in known.items())

    def _running_spend(self, usage: tuple[Usage, ...]) -> Spend:
        left = self.usd_left()
        near_ceiling = left is not None and most_usd(usage) >= left + self.record.spend.usd
        if self._pricer.is_quick(usage) or near_ceiling:
            return self._pricer.spend_of(usage)
        if not self._awaits_prices:
            self._awaits_prices = True
            self.alongside(self._price_once_the_table_is_there)
        known = sum(model.usd or 0 for model in usage)
        return Spend(max(known, self.record.spend.usd), sum(model.tokens for model in usage), 1)

    async def _price_once_the_table_is_there(self) -> None:
        # A short call need not load the table: most end by giving their dollars.
        await trio.sleep(max(0, self.record.request.started + _SHORT_CALL_S - time.time()))
        while self.record.state == "running":
            if self._pricer.is_quick(self.record.usage or ()):
                self._awaits_prices = False
                self.record.spend = self._pricer.spend_of(self.record.usage)
                self._changed(self)
                return
            price_table.load_meanwhile()
            await trio.sleep(_TABLE_LOOK_S)

    def _settle(self, state: CallState) -> None:
        spend = self._pricer.spend_of(self.record.usage)
        if state == "stopped" and self.record.usage == ():
            spend = Spend()
        self.record.move_to(state)
        self.record.spend = spend
        if state != "done" and self._progress:
            self.record.progress = "\n".join(self._progress)
        self._changed(self)
