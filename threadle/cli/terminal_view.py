"""A run on a terminal: its log, a live list of the nodes at work, and questions."""

from __future__ import annotations

import contextlib
import shutil
import time
from collections.abc import AsyncIterator, Collection

import trio

from threadle.actions.frontend import Started
from threadle.cli import keyboard
from threadle.cli.log_view import LogView
from threadle.cli.output import Output, wrapped
from threadle.cli.questions import Questions, framed
from threadle.engine.gates import Answer, Gate
from threadle.engine.result import RunResult
from threadle.store.events import Event, ItemState, Log, NodeState, Spend, StepAdded
from threadle.store.job_state import UNFINISHED, Entry, JobState

_MOST_LISTED = 10
_FRAME_S = 0.1
_SPINNER = "⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏"
_MOST_ROWS = 8


def _clock(seconds: float) -> str:
    minutes, rest = divmod(int(seconds), 60)
    return (
        f"{minutes // 60}:{minutes % 60:02}:{rest:02}" if minutes > 59 else f"{minutes}:{rest:02}"
    )


def _for_reading(log: Log, outputs: Collection[str]) -> Log:
    if log.lane in ("text", "thinking"):
        return log._replace(line=wrapped(log.line, 2))
    if log.lane == "stdout" and log.node in outputs:
        # An output is shown in full at the end.
        start = log.line.partition("\n")[0][:70]
        return log if start == log.line else log._replace(line=f"{start}…")
    return log


def _progress(items: Collection[ItemState]) -> str:
    failed = sum(item.status == "error" for item in items)
    ended = sum(item.status not in UNFINISHED for item in items)
    at_work = ", ".join(item.label for item in items if item.status in ("running", "waiting"))
    return f"{ended}/{len(items)} items{f', {failed} failed' if failed else ''} · {at_work}"


class TerminalView(LogView):
    def __init__(self, log: Output, err: Output, *, has_keyboard: bool) -> None:
        super().__init__(log, err)
        self._screen = log if log.is_terminal else err
        self._has_keyboard = has_keyboard
        self.ask_to_trust = self._ask_to_trust if has_keyboard else None
        self.gatekeeper = self._ask_at_gate if has_keyboard else None
        self._titles: dict[str, str] = {}
        self._outputs: set[str] = set()
        self._state = JobState()
        self._questions = Questions(self._screen)
        self._ceiling: float | None = None
        self._since = time.monotonic()
        self._drawn = 0
        self._turn = trio.Lock()
        self._held: list[tuple[str, str | None]] | None = None

    def __exit__(self, *_: object) -> None:
        self._erase()
        super().__exit__()

    def started(self, started: Started) -> None:
        super().started(started)
        self._titles = {n.id: str(n.node.data.get("label") or n.title) for n in started.plan.nodes}
        self._outputs = {node.id for node in started.plan.nodes if node.type.is_output}
        self._ceiling = started.plan.ceiling
        self._state.spend = Spend(**started.job.data.get("spend", {}))

    def listen(self, event: Event) -> None:
        if isinstance(event, Log):
            super().listen(_for_reading(event, self._outputs) if self._log.is_terminal else event)
        else:
            self._state.apply(Entry(event, time=time.monotonic()))
        if isinstance(event, StepAdded):
            self._titles[event.node] = event.title

    def say(self, text: str, style: str | None = None) -> None:
        if self._held is None:
            self._erase()
            super().say(text, style)
        else:
            self._held.append((text, style))

    async def refresh(self) -> None:
        while self._log.can_draw:
            await trio.sleep(_FRAME_S)
            if self._held is None and (active := self._state.under_way()):
                self._draw(active)

    def closing(self, result: RunResult, *, show_outputs: bool) -> None:
        for node, text in result.outputs.items() if show_outputs and self._log.is_terminal else ():
            title = node if node in result.workflow_output else f"{self._titles[node]} ({node})"
            framed(self._screen, title, text)
        super().closing(result, show_outputs=show_outputs)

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
            return await self._questions.ask(gate, self._state.spend)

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

    def _draw(self, active: list[Entry[NodeState]]) -> None:
        now = time.monotonic()
        spinner = _SPINNER[int(now / _FRAME_S) % len(_SPINNER)]
        room = max(1, min(_MOST_ROWS, shutil.get_terminal_size().lines - 3))
        shown = sorted(active, key=lambda entry: (entry.event.status == "queued", entry.time))[
            :room
        ]
        rows = []
        for state, _, since in shown:
            mark = spinner if state.status == "running" else "⏸" if state.reason else "…"
            spend = self._state.spends.get(state.node)
            cost = spend.event.of_node.dollars if spend and spend.event.of_node.usd else ""
            note = state.reason or ("queued" if state.status == "queued" else "")
            if items := self._state.items.get(state.node):
                note = _progress([entry.event for entry in items.values()])
            title = " ".join(self._titles[state.node].split())[:30]
            row = (
                f"{mark} {title:<24} {_clock(now - since):>7}  {cost:>9}  {' '.join(note.split())}"
            )
            rows.append(self._log.styled(row.rstrip(), "cyan"))
        more = f" · {len(active) - room} more at work" if len(active) > room else ""
        limit = "" if self._ceiling is None else f" of ${self._ceiling:g}"
        ended, dollars = len(self._state.ends[None]), self._state.spend.dollars
        total = f"{ended}/{len(self._titles)} nodes · {_clock(now - self._since)}"
        rows.append(self._log.styled(f"  {total} · {dollars}{limit}{more}", "bold"))
        # With wrapping off, each row takes one line whatever its width, so erasing is exact.
        self._erase(then="\x1b[?7l" + "\n".join(rows) + "\x1b[?7h\n")
        self._drawn = len(rows)

    def _erase(self, then: str = "") -> None:
        if self._drawn or then:
            self._log.write((f"\r\x1b[{self._drawn}A\x1b[J" if self._drawn else "") + then)
            self._drawn = 0
