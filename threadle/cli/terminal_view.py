"""A run on a terminal: a live tree of its steps, what the user must know, and questions."""

from __future__ import annotations

import contextlib
import re
import shutil
import time
from collections.abc import AsyncIterator, Collection

import trio

from threadle.actions.frontend import Started
from threadle.cli import keyboard
from threadle.cli.log_view import LogView, spend_in_calls
from threadle.cli.output import Output, wrapped
from threadle.cli.questions import Questions, framed
from threadle.cli.step_tree import StepTree, clock
from threadle.engine.gates import Answer, Gate
from threadle.engine.result import RunResult
from threadle.store.events import Event, Log, Spend

_MOST_LISTED = 10
_FRAME_S = 0.1
_MOST_LIVE_ROWS = 20
_MOST_FINAL_ROWS = 40
_MOST_CHANGES = 5
_SIGN = re.compile(r"(?:\[.*?\] )?([⚠▦±]) ")
"""Starts a line that is more than detail: a warning, a notice or a change to files."""


def _for_reading(log: Log, outputs: Collection[str]) -> Log:
    if log.lane in ("text", "thinking"):
        return log._replace(line=wrapped(log.line, 2))
    if log.lane == "stdout" and log.node in outputs:
        # An output is shown in full at the end.
        start = log.line.partition("\n")[0][:70]
        return log if start == log.line else log._replace(line=f"{start}…")
    return log


class TerminalView(LogView):
    def __init__(self, log: Output, err: Output, *, has_keyboard: bool, verbose: bool) -> None:
        super().__init__(log, err)
        self._screen = log if log.is_terminal else err
        self._has_keyboard = has_keyboard
        self._shows_log = verbose or not log.can_draw
        self.ask_to_trust = self._ask_to_trust if has_keyboard else None
        self.gatekeeper = self._ask_at_gate if has_keyboard else None
        self._tree: StepTree | None = None
        self._outputs: set[str] = set()
        self._printers: set[str] = set()
        self._changes: dict[str | None, str] = {}
        self._questions = Questions(self._screen, log_has_replies=self._shows_log)
        self._since = time.monotonic()
        self._drawn = 0
        self._turn = trio.Lock()
        self._held: list[tuple[str, str | None]] | None = None

    def __exit__(self, *_: object) -> None:
        self._erase()
        super().__exit__()

    def started(self, started: Started) -> None:
        super().started(started)
        self._tree = StepTree(started.plan)
        self._tree.state.spend = Spend(**started.job.data.get("spend", {}))
        self._outputs = {node.id for node in started.plan.nodes if node.type.is_output}
        self._printers = {node.id for node in started.plan.nodes if node.type.dynamic}

    def listen(self, event: Event) -> None:
        if self._tree:
            self._tree.apply(event, time.monotonic())
        if not isinstance(event, Log):
            return
        found = _SIGN.match(event.line) if event.lane == "meta" else None
        if self._shows_log or (event.lane == "stdout" and event.node in self._printers):
            super().listen(_for_reading(event, self._outputs) if self._log.is_terminal else event)
        elif found and found[1] == "±":
            self._changes.pop(event.node, None)
            self._changes[event.node] = event.line
        elif found:
            self.say(event.line.replace("\n", "\n  "), "yellow" if found[1] == "⚠" else "dim")

    def say(self, text: str, style: str | None = None) -> None:
        if self._held is None:
            self._erase()
            super().say(text, style)
        else:
            self._held.append((text, style))

    async def refresh(self) -> None:
        took = 0.0
        while self._log.can_draw:
            # However large the graph, drawing it takes a twentieth of the time at most.
            await trio.sleep(max(_FRAME_S, 20 * took))
            began = time.thread_time()
            if self._held is None and self._tree:
                self._draw(self._tree)
            took = time.thread_time() - began

    def closing(self, result: RunResult, *, show_outputs: bool) -> None:
        assert self._tree
        if self._log.can_draw:
            for line, style in self._tree.lines(time.monotonic(), _MOST_FINAL_ROWS):
                self.say(line[: shutil.get_terminal_size().columns], style)
        shown = result.outputs if show_outputs and self._log.is_terminal else {}
        for node, text in shown.items():
            name = node if node in result.workflow_output else f"{self._tree.title(node)} ({node})"
            framed(self._screen, name, text)
        if self._shows_log:
            super().closing(result, show_outputs=show_outputs)
        else:
            self._sum_up(result, shown.values())

    def _sum_up(self, result: RunResult, shown: Collection[str]) -> None:
        """What changed, what it cost, and the next command."""
        for change in list(self._changes.values())[-_MOST_CHANGES:]:
            if not any(text.strip() and change.endswith(text) for text in shown):
                self.say(change.replace("\n", "\n  "))
        self.say_denials(result)
        figures = clock(time.monotonic() - self._since)
        if result.spend.calls and not result.rehearsal:
            figures += f" · {spend_in_calls(result.spend)}"
        if result.status == "done":
            if failed := sum(state.status == "error" for state in result.nodes.values()):
                figures += f" · it went on past {failed} failed step(s)"
            self.say(f"✓ done · {figures}", "green")
            self.say(f"next: threadle {'diff' if self._changes else 'logs'} {result.job_id}", "dim")
        else:
            self._err.line(f"✗ {result.error}", "red")
            self.say_sessions(result)
            self.say(f"{result.status} · {figures} · the log: threadle logs {result.job_id}", "dim")
            self.say(f"next: threadle resume {result.job_id}")

    async def confirm(self, why: str, manifest: list[str]) -> bool | None:
        if not self._has_keyboard:
            return None
        return await keyboard.ask_to_run(self._screen, why, manifest, self.stop)

    async def _ask_to_trust(self, folder: str, needs_trust: list[str]) -> bool | None:
        self._screen.line(
            "This project's configuration can run programs or redirect calls:", "bold"
        )
        for line in needs_trust[:_MOST_LISTED]:
            self._screen.line(f"  {line}")
        if len(needs_trust) > _MOST_LISTED:
            self._screen.line(f"  and {len(needs_trust) - _MOST_LISTED} more")
        keyboard.discard_typing()
        self._screen.write(f"Trust {folder}? [y/N/never] ")
        if (typed := await keyboard.read_line(unless=self.stop)) is None:
            self._screen.line()
        return {"y": True, "yes": True, "never": False}.get(typed or "")

    def is_watched(self) -> bool:
        return self.gatekeeper is not None

    async def _ask_at_gate(self, gate: Gate) -> Answer:
        async with self._floor():
            assert self._tree
            return await self._questions.ask(gate, self._tree.state.spend)

    @contextlib.asynccontextmanager
    async def _floor(self) -> AsyncIterator[None]:
        """One question at a time; the log of other nodes waits until it is answered."""
        async with self._turn:
            self._erase()
            held: list[tuple[str, str | None]] = []
            self._held = held
            keyboard.discard_typing()
            try:
                yield
            except trio.Cancelled:
                keyboard.discard_typing()
                self._screen.line()
                raise
            finally:
                self._held = None
                for text, style in held:
                    self.say(text, style)

    def _draw(self, tree: StepTree) -> None:
        now, ceiling = time.monotonic(), self._started.plan.ceiling
        # Below a log, the tree leaves room for it.
        most = _MOST_LIVE_ROWS // 2 if self._shows_log else _MOST_LIVE_ROWS
        room = max(2, min(most, shutil.get_terminal_size().lines - 3))
        rows = [self._log.styled(line, style) for line, style in tree.lines(now, room)]
        limit = "" if ceiling is None else f" of ${ceiling:g}"
        total = f"{clock(now - self._since)} · {tree.state.spend.dollars}{limit}"
        rows.append(self._log.styled(total, "bold"))
        # With wrapping off, each row takes one line whatever its width, so erasing is exact.
        self._erase(then="\x1b[?7l" + "\n".join(rows) + "\x1b[?7h\n")
        self._drawn = len(rows)

    def _erase(self, then: str = "") -> None:
        if self._drawn or then:
            self._log.write((f"\r\x1b[{self._drawn}A\x1b[J" if self._drawn else "") + then)
            self._drawn = 0
