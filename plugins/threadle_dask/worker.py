"""At home: what a run knows of one worker's checkouts, and a step's use of one."""

from __future__ import annotations

import itertools
import os
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import attrs
import trio

from threadle import AgentRequest, Emit, LastWords, Program, Provider, Sinks, Step, StepError
from threadle.process import program as programs
from threadle.process.launcher import Need
from threadle.process.variables import PASSED_ON
from threadle.sdk.repo_sync import Origin, Snapshot
from threadle_dask.delivery import deliver, leave
from threadle_dask.link import Link
from threadle_dask.messages import (
    CallAgent,
    CheckOut,
    Collect,
    Kept,
    Offer,
    Outcome,
    Receive,
    RunProgram,
    Work,
)


class _Use(NamedTuple):
    directory: str = ""
    when: float = 0


class Worker:
    def __init__(self, link: Link, offer: Offer, threads: int) -> None:
        self.link = link
        self.offer = offer
        self.busy: set[int] = set()
        """The numbers of the checkouts that steps hold."""
        self.ids: set[str] = set()
        """The ids of what its mirror has, and so need not be sent."""
        self._threads = threads
        self._last: dict[int, _Use] = {}
        self._sending = trio.Lock()

    def suits(self, need: Need) -> bool:
        return (
            not self.link.lost
            and (not need.worker_id or worker_dir_of(need.worker_id) == self.offer.worker_dir)
            and (not need.provider or self.offer.has_provider(need.provider))
            and (not need.program or need.program in self.offer.programs)
        )

    def free(self, need: Need) -> list[int]:
        if len(self.busy) >= self._threads:
            return []
        if need.worker_id:
            numbers = [int(need.worker_id.partition("/")[2])]
        else:
            numbers = [*self._last, next(n for n in itertools.count(1) if n not in self._last)]
        return [number for number in numbers if number not in self.busy]

    def rank(self, number: int, directory: str) -> tuple[float, bool, float]:
        """Lowest is best: the idlest worker, then where the step before left its build products."""
        last = self._last.get(number, _Use())
        return len(self.busy) / self._threads, last.directory != directory, -last.when

    def take(self, number: int) -> None:
        self.busy.add(number)
        self._last.setdefault(number, _Use())

    async def check_out(self, number: int, origin: Origin, step: Step, files: bool) -> Checkout:
        """Check the files out. Without the step's files, an empty folder."""
        snapshot, directory = None, step.directory if files else None
        keep_ignored = self._last[number].directory == directory
        if directory:
            snapshot = await origin.snapshot(Path(directory))
            async with self._sending:
                pack, ids = await origin.pack(Path(directory), snapshot, self.ids)
                if ids:
                    await _value_of(await self.link.do(Receive(snapshot, pack)))
                    self.ids |= ids
        there = await _value_of(await self.link.do(CheckOut(number, snapshot, keep_ignored)))
        if directory:
            self._last[number] = _Use(directory, trio.current_time())
        return Checkout(self, number, snapshot, there, origin, step)

    async def collect(self, folder: Path) -> LastWords | None:
        kept: Kept | None = await _value_of(await self.link.do(Collect(folder.name)))
        if kept is None:
            return None
        if kept.outcome.patch:
            leave(folder, kept.against, kept.outcome.patch)
        self.link.disconnected_calls.discard(folder.name)
        return LastWords(kept.events, kept.outcome.value, kept.outcome.error)


class Checkout:
    """The core's `Workplace`."""

    def __init__(
        self,
        worker: Worker,
        number: int,
        snapshot: Snapshot | None,
        directory: str,
        origin: Origin,
        step: Step,
    ) -> None:
        self.directory = directory
        self.label = f" on {worker.link.address}"
        self.worker_id = f"{worker.offer.worker_dir}/{number}"
        self._worker = worker
        self._number = number
        self._snapshot = snapshot
        self._origin = origin
        self._step = step

    async def call(self, provider: Provider, request: AgentRequest, emit: Emit) -> str:
        bare = attrs.evolve(request, directory="", folder="", settings={}, env=_with_parent({}))
        folder = Path(request.folder)
        work = CallAgent(self._number, provider.id, bare, folder.name)
        self._worker.link.disconnected_calls.add(work.name)
        answer: str = await self._do(work, emit, folder)
        return answer

    async def run(self, program: Program, sinks: Sinks) -> programs.Outcome:
        step = self._step
        folder = step.run.journal.folder(step.job_id) / f"command-{os.urandom(4).hex()}"
        work = RunProgram(self._number, program._replace(env=_with_parent(program.env)))
        try:
            outcome: programs.Outcome = await self._do(
                work, lambda said: getattr(sinks, said.stream)(said.chunk), folder
            )
        except BaseException:
            # As at home, a program that was stopped leaves its edits. Its own error is the news.
            try:
                await deliver(self._origin, step, folder)
            except StepError as error:
                step.log(f"⚠ {step.title}: {error}")
            raise
        await deliver(self._origin, step, folder)
        return outcome

    async def _do(self, work: Work, hear: Callable[[Any], None], folder: Path) -> Any:
        outcome = await self._worker.link.do(work, hear)
        if outcome.patch and self._snapshot:
            leave(folder, self._snapshot.files, outcome.patch)
            self._worker.ids.add(outcome.files)
        if isinstance(work, CallAgent):
            self._worker.link.disconnected_calls.discard(work.name)
        return await _value_of(outcome)


def worker_dir_of(worker_id: str) -> str:
    return worker_id.partition("/")[0]


async def _value_of(outcome: Outcome) -> Any:
    """A value outlives a cancel, since it is paid for."""
    if outcome.value is None:
        await trio.lowlevel.checkpoint_if_cancelled()
    if outcome.error:
        raise outcome.error
    return outcome.value


def _with_parent(env: Mapping[str, str]) -> dict[str, str]:
    """A run that the step starts is then nested in this job, if it can reach the job's folder."""
    return {**PASSED_ON.get(), **env}
