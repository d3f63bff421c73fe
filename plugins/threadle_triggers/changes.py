"""Decides which changes to watched files call for a run, for `--watch` and for triggers alike.

Nothing tells who wrote a file. So a change during a run calls for another, unless a step reports it
as its own, or the file has turned out to change in every run.
"""

from __future__ import annotations

import contextlib
import math
import time
from collections.abc import Awaitable, Callable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import trio

from threadle import Step, ThreadleError, Value, first_few
from threadle.process.file_clock import FILE_CLOCK_LAG_S
from threadle_triggers.contents import Look, State
from threadle_triggers.editing import may_edit, reported_edits, reports_edits
from threadle_triggers.labels import WATCHES

MOST_LAPS = 5
"""Runs in a row, each led to by the one before. A few may be a user's saves while they ran."""
_NAMES_SHOWN = 5
_PASSED_OVER = "changed during the run, which counts as the run's own work and starts no other"


class Due(NamedTuple):
    names: list[str]
    """What calls for a run. Empty if nothing does."""
    circle: str | None = None
    """If no run may start all the same: the watches that keep starting each other, as `a → a`."""
    remark: str | None = None


class Changes:
    def __init__(
        self, name: str, root: Path, look: Look, *, deletions: bool, is_inbox: bool = False
    ) -> None:
        """The names in a state start from `root`. An inbox expects ever new files."""
        self.known: State = {}
        """What the last run began with, and what its steps have reported."""
        self._name = name
        self._root = root
        self._look = look
        self._deletions = deletions
        self._is_inbox = is_inbox
        self._chain: list[str] = []
        """The watches whose runs led to the last one, the earliest first."""
        self._editing_chain: list[str] = []
        self._edited_until = -math.inf
        self._editing_times: list[list[float]] = []
        """When each of this run's steps that may edit began and ended."""
        self._is_first = True
        self._saved: set[str] = set()
        """Changed between runs, and so never taken for an output."""
        self._outputs: set[str] = set()
        self._likely_outputs: set[str] = set()
        self._assumed: set[str] = set()
        self._in_every_lap: set[str] = set()
        self._last: set[str] = set()
        self._skipped: set[str] = set()

    @contextlib.contextmanager
    def following(self, label: str | None) -> Iterator[None]:
        """Meanwhile, the steps of this process's jobs with that label pass through `run_step`."""
        WATCHES[label] = self
        try:
            yield
        finally:
            if WATCHES.get(label) is self:
                del WATCHES[label]

    async def run_step(
        self, step: Step, proceed: Callable[[Step], Awaitable[Value | None]]
    ) -> Value | None:
        if not may_edit(step):
            return await proceed(step)
        self._editing_chain, self._edited_until = [*self._chain, self._name], math.inf
        self._editing_times.append(times := [time.time(), math.inf])
        try:
            return await self._run_editing_step(step, proceed)
        finally:
            times[1] = time.time()

    async def _run_editing_step(
        self, step: Step, proceed: Callable[[Step], Awaitable[Value | None]]
    ) -> Value | None:
        if not reports_edits(step) or (before := await self._try_look()) is None:
            return await proceed(step)
        began = time.time()
        try:
            value = await proceed(step)
        except ThreadleError:
            await self._accept_edits(step, None, before, began)
            raise
        await self._accept_edits(step, value, before, began)
        return value

    async def _accept_edits(
        self, step: Step, value: Value | None, before: State, began: float
    ) -> None:
        if (after := await self._try_look()) is None or after == before:
            return
        is_reported = await trio.to_thread.run_sync(reported_edits, step, value, began)
        # One that had changed before holds someone else's work too.
        own = {n for n in _differing(before, after) if before.get(n) == self.known.get(n)}
        if is_reported:
            own = {name for name in own if is_reported(self._root / name)}
        else:
            # Most likely the agent's, and another run would pay for the same work again.
            self._assumed |= own
        kept = {name: digest for name, digest in self.known.items() if name not in own}
        self.known = kept | {name: after[name] for name in own & after.keys()}

    def chain_since(self, since: float) -> list[str]:
        """What another watch puts a change down to, if a run of this one may have made it."""
        return self._editing_chain if self._edited_until >= since else []

    def between_runs(self, state: State, chain: Sequence[str] = ()) -> Due:
        """`chain` holds the other watches that may have led to the change."""
        changed = self._take(state)
        self._saved |= changed
        self._outputs -= changed
        self._in_every_lap = set()
        return self._due(changed, chain)

    def after_run(self, state: State, chain: Sequence[str] = (), *, was_paid: bool) -> Due:
        could_edit = self._edited_until == math.inf
        self._edited_until = min(self._edited_until, time.time())
        before, changed = self.known, self._take(state)
        # Such as a save while an agent only read, or while a gate waited.
        saves = set(filter(self._written_between_steps, changed)) if could_edit else set()
        self._editing_times = []
        self._outputs |= (changed & self._likely_outputs) - self._saved - saves
        outputs, changed = changed & self._outputs, changed - self._outputs
        # A user may save one file during several runs, so most files get all the laps. Two runs
        # settle it for a file that a run may have made, and for a first run that costs money.
        likely = changed if was_paid and self._is_first else changed - before.keys()
        self._likely_outputs, self._is_first = likely - saves if could_edit else set(), False
        self._in_every_lap = changed & self._in_every_lap if self._chain else changed
        if could_edit or changed & self._last or not self._is_inbox:
            chain = max(chain, [*self._chain, self._name], key=len)
        due = self._due(changed, chain)
        passed_over, self._assumed = sorted((outputs | self._assumed) - changed), set()
        if passed_over:
            return due._replace(remark=f"{first_few(passed_over, _NAMES_SHOWN)} {_PASSED_OVER}")
        return due

    def _written_between_steps(self, name: str) -> bool:
        try:
            written = (self._root / name).stat().st_ctime
        except OSError:
            return False
        times = self._editing_times
        return not any(began - FILE_CLOCK_LAG_S <= written <= ended for began, ended in times)

    def not_run(self) -> None:
        """No run could start for the last change, so the next is given its names too."""
        self._skipped = self._last

    def _take(self, state: State) -> set[str]:
        before, self.known = self.known, state
        return {name for name in _differing(before, state) if self._deletions or name in state}

    def _due(self, changed: set[str], chain: Sequence[str]) -> Due:
        self._chain = list(chain) if changed else []
        if not changed:
            return Due([])
        self._last, self._skipped = changed | (self._skipped & self.known.keys()), set()
        if chain.count(self._name) < MOST_LAPS:
            return Due(sorted(self._last))
        self._outputs |= self._in_every_lap - self._saved
        self._chain, self._skipped = [], self._last - self._outputs
        lap = [*chain[-1 - chain[::-1].index(self._name) :], self._name]
        return Due(sorted(self._last), " → ".join(lap))

    async def _try_look(self) -> State | None:
        with contextlib.suppress(ThreadleError):
            return await self._look()
        return None


def _differing(before: State, after: State) -> set[str]:
    return {name for name, _ in before.items() ^ after.items()}
