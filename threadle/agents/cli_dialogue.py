"""What a running CLI is told on its stdin: its parser's lines, answers and messages.

Each answer and message is first noted in the call's folder, with how much of stdout had been read.
So a parser in another process goes through the same states, and sends nothing twice.
"""

from __future__ import annotations

import contextlib
import functools
import json
from collections import deque
from collections.abc import Callable, Iterable
from typing import Any

import trio

from threadle.agents.cli_contract import ParserEvent, Send, StreamParser, Withdrawn
from threadle.agents.contract import Denied
from threadle.agents.user import Asked, Decision, Permission, Question, UserMessage, current_user
from threadle.engine.wakeup import Wakeup
from threadle.errors import StepError
from threadle.process.file_backed import FileBackedProcess

Parse = Callable[[Callable[[Any], Iterable[ParserEvent]], Any], object]
"""Calls a method of the parser, and reports its events."""


class Dialogue:
    def __init__(self, process: FileBackedProcess, parser: StreamParser, parse: Parse) -> None:
        self.waiting: dict[str, Asked] = {}
        self.refused_edits: set[Denied] = set()
        """The edits that the user denied. They fail the call only if it then changes nothing."""
        self.is_live = False
        """False while the files are only being read."""
        self.parsing = trio.Lock()
        """Held while another thread uses the parser."""
        self._process = process
        self._parser = parser
        self._parse = parse
        self._file = process.folder / "dialogue"
        self._earlier = deque(self._noted())
        self._sent: set[bytes] | None = None
        self._position = 0
        self._messages: set[int] = set()
        self._unconfirmed: set[int] = set()
        self._changed = Wakeup()
        self._deciding: dict[str, trio.CancelScope] = {}

    @property
    def expects_more(self) -> bool:
        return bool(self._unconfirmed) or self._parser.expects_more

    def advance(self, position: int) -> None:
        """Call with the bytes of stdout that the parser has been fed, after each line."""
        self._position = position
        while self._earlier and self._earlier[0]["at"] <= position:
            self._apply(self._earlier.popleft())

    def take(self, event: Send | Asked | Withdrawn | UserMessage) -> None:
        match event:
            case Send(record):
                self._send(json.dumps(record).encode())
            case Permission() | Question():
                self.waiting[event.id] = event
                self._changed.ring()
            case Withdrawn(request):
                self.waiting.pop(request, None)
                if scope := self._deciding.get(request):
                    scope.cancel()
            case UserMessage(number):
                self._unconfirmed.discard(number)

    def counted_as(self, denied: Denied) -> Denied | None:
        """The denial that counts, or None if it was never decided: a CLI that is ended calls its
        open requests denied."""
        if any(denied[:2] == asked[1:3] for asked in self.waiting.values()):
            return None
        return denied._replace(is_edit=False) if denied in self.refused_edits else denied

    async def answer_requests(self) -> None:
        """One at a time, in the order in which they came."""
        while True:
            if self._earlier or not (asked := next(iter(self.waiting.values()), None)):
                await self._changed.wait()
                continue
            with self._deciding.setdefault(asked.id, trio.CancelScope()):
                decision = await current_user().decide(asked)
                await self._tell({"request": asked.id, "decision": decision})
            del self._deciding[asked.id]

    async def pass_messages(self) -> None:
        while self._parser.takes_messages and (message := await current_user().next_message()):
            while self._earlier:
                await self._changed.wait()
            if message.number not in self._messages:
                await self._tell({"message": message})

    async def _tell(self, entry: dict[str, Any]) -> None:
        async with self.parsing:
            if "message" in entry and not self._process.takes_input:
                return
            entry["at"] = self._position
            with self._file.open("a", encoding="utf-8") as file:
                file.write(f"\n{json.dumps(entry)}")
            self._apply(entry)

    def _apply(self, entry: dict[str, Any]) -> None:
        if "message" in entry:
            message = UserMessage(*entry["message"])
            self._messages.add(message.number)
            self._unconfirmed.add(message.number)
            self._parse(self._parser.steer, message)
        elif asked := self.waiting.pop(entry["request"], None):
            self._parse(functools.partial(self._reply, asked), Decision(*entry["decision"]))
        self._changed.ring()

    def _reply(self, asked: Asked, decision: Decision) -> Iterable[ParserEvent]:
        if isinstance(asked, Permission) and not decision.allowed:
            denied = Denied(asked.tool, asked.detail, asked.is_edit)
            if asked.is_edit and decision.by_user:
                self.refused_edits.add(denied)
            yield denied
        yield from self._parser.reply(asked, decision)

    def _send(self, line: bytes) -> None:
        if not (self.is_live and self._process.takes_input):
            return
        if self._sent is None:
            self._sent = set((self._process.folder / "stdin").read_bytes().splitlines())
        if line not in self._sent:
            self._sent.add(line)
            # The supervisor may have closed the input just now.
            with contextlib.suppress(StepError):
                self._process.send(line + b"\n")

    def _noted(self) -> list[dict[str, Any]]:
        entries = []
        for line in self._file.read_bytes().split(b"\n") if self._file.exists() else ():
            # One that a crash cut short had no effect.
            with contextlib.suppress(ValueError):
                entries.append(json.loads(line))
        return entries
