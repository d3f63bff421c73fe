"""Asks the user at a gate, on a terminal."""

from __future__ import annotations

import shutil

from threadle.cli import keyboard
from threadle.cli.gate_view import answer_lines, evidence_lines
from threadle.cli.output import Output, wrapped
from threadle.engine.gates import Answer, Gate
from threadle.errors import ThreadleError
from threadle.store.events import Spend

_FIRST_LINES = 60


def framed(screen: Output, title: str, text: str) -> None:
    width = min(shutil.get_terminal_size().columns, 100)
    screen.line(f"── {title} ".ljust(width, "─"), "cyan")
    screen.line(text)
    screen.line("─" * width, "cyan")


def _heading(gate: Gate) -> str:
    return gate.title if gate.title == gate.node else f"{gate.title} ({gate.node})"


class Questions:
    def __init__(self, screen: Output, *, log_has_replies: bool) -> None:
        self._screen = screen
        self._log_has_replies = log_has_replies
        self._chatting: set[str] = set()

    async def ask(self, gate: Gate, spend: Spend) -> Answer:
        if gate.chat is not None:
            return await self._chat(gate, gate.chat)
        if gate.permission:
            return await self._permit(gate)
        if gate.asks:
            return await self._answer(gate)
        text = gate.text
        most_lines: int | None = _FIRST_LINES
        while True:
            framed(self._screen, gate.parked or _heading(gate), wrapped(text))
            lines = list(evidence_lines(gate._asdict(), most_lines))
            for line, style in lines:
                self._screen.line(line, style)
            # The first candidates have scrolled away by now.
            for place, candidate in enumerate(gate.candidates, 1):
                self._screen.line(f"{place}. {candidate['label']}", "bold")
            if gate.question:
                self._screen.line(wrapped(gate.question), "bold")
            has_more = lines != list(evidence_lines(gate._asdict(), None))
            match await self._choice(gate, spend, has_more):
                case "approve":
                    return Answer(True, text)
                case "reject":
                    return Answer(False)
                case "comment":
                    pick = await self._subject(len(gate.candidates))
                    self._screen.write("what should change? ")
                    if comment := self._given(await keyboard.read_message()):
                        return Answer(False, comment, pick)
                case "more":
                    most_lines = None
                case "edit":
                    try:
                        text = await keyboard.edit(text)
                    except ThreadleError as error:
                        self._screen.line(f"✗ {error}", "red")
                case number:
                    return Answer(True, pick=int(number) - 1)

    async def _permit(self, gate: Gate) -> Answer:
        framed(self._screen, f"{_heading(gate)} needs a permission", wrapped(gate.text))
        for line, style in evidence_lines(gate._asdict(), _FIRST_LINES):
            self._screen.line(line, style)
        covered = "the same again" if gate.permission == gate.text else gate.permission
        self._screen.line(f"For this job, it would allow {covered}.", "dim")
        while True:
            self._screen.write("[a]llow once, allow for this [j]ob, or [d]eny? ")
            match self._given(await keyboard.read_line()):
                case "a" | "allow" | "y" | "yes":
                    return Answer(True)
                case "j" | "job":
                    return Answer(True, for_job=True)
                case "d" | "deny" | "n" | "no":
                    self._screen.write("why, or what should it do instead (Enter to skip)? ")
                    return Answer(False, self._given(await keyboard.read_message()) or None)

    async def _answer(self, gate: Gate) -> Answer:
        framed(self._screen, _heading(gate), wrapped(gate.text))
        for line in answer_lines(gate._asdict()):
            self._screen.line(line)
        while True:
            self._screen.write("your answer, or /edit or /abort> ")
            typed = self._given(await keyboard.read_message())
            if typed.lower() == "/abort":
                return Answer(False)
            if typed.lower() == "/edit":
                try:
                    typed = await keyboard.edit(gate.default or "")
                except ThreadleError as error:
                    self._screen.line(f"✗ {error}", "red")
                    continue
            if gate.answer_in(answer := Answer(True, typed)) is not None:
                return answer

    def _given(self, typed: str | None) -> str:
        if typed is None:
            self._screen.line("\n· nothing was approved or rejected", "dim")
            raise EOFError
        return typed

    async def _choice(self, gate: Gate, spend: Spend, has_more: bool) -> str:
        numbers = [str(number + 1) for number in range(len(gate.candidates))]
        words = {} if numbers else {"approve": "y yes", "edit": ""}
        words |= {"more": ""} if has_more else {}
        words |= {"comment": ""} if gate.takes_comment else {}
        words |= {"reject": "n no refuse"}
        offers = [f"pick [1-{len(numbers)}]"] if numbers else []
        *first, last = offers + [f"[{word[0]}]{word[1:]}" for word in words]
        so_far = f"{spend.dollars} spent. " if spend.calls else ""
        while True:
            self._screen.write(f"{so_far}{', '.join(first)} or {last}? ")
            typed = self._given(await keyboard.read_line())
            if typed in numbers:
                return typed
            for word, others in words.items():
                if typed in (word, word[0], *others.split()):
                    return word

    async def _subject(self, count: int) -> int | None:
        """The candidate that a comment is about, and on which the next round builds."""
        numbers = [str(number + 1) for number in range(count)]
        while count:
            self._screen.write(f"which candidate is it about [1-{count}, or Enter to start over]? ")
            if not (typed := self._given(await keyboard.read_line())):
                break
            if typed in numbers:
                return numbers.index(typed)
        return None

    async def _chat(self, gate: Gate, chat: list[dict[str, str]]) -> Answer:
        if gate.node not in self._chatting or not chat:
            self._chatting.add(gate.node)
            said = "\n\n".join(f"{each['role']}: {each['text']}" for each in chat)
            framed(self._screen, _heading(gate), wrapped(said or gate.text))
        elif not self._log_has_replies:
            framed(self._screen, _heading(gate), wrapped(chat[-1]["text"]))
        while True:
            self._screen.line("Type a message, or /done to hand over, /edit or /abort.", "dim")
            self._screen.write("you> ")
            message = self._given(await keyboard.read_message())
            match message.lower():
                case "/done":
                    return Answer(True)
                case "/abort":
                    return Answer(False)
                case "/edit":
                    try:
                        message = await keyboard.edit("")
                    except ThreadleError as error:
                        self._screen.line(f"✗ {error}", "red")
                        continue
            if message.strip():
                return Answer(True, message)
