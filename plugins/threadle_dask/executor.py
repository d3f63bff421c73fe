"""On a worker: does a job's work, with that machine's own environment, settings and logins."""

from __future__ import annotations

import sys
import time
from collections.abc import Callable
from pathlib import Path

import attrs
import trio

from threadle import Provider, Sinks, StepError, private_folder
from threadle.agents.contract import AgentEvent
from threadle.process.piped import run_program
from threadle_dask.messages import (
    CallAgent,
    CheckOut,
    Collect,
    Kept,
    Outcome,
    Printed,
    Receive,
    RunProgram,
    Work,
)
from threadle_dask.worker_dir import WorkerDir, mirrors_of

Put = Callable[[object], None]


class Executor:
    def __init__(self, worker_dir: WorkerDir, job: str) -> None:
        self._app = worker_dir.app.fresh()
        self._folder = worker_dir.jobs / job
        self._owner = worker_dir.owner(job)
        self._mirrors = mirrors_of(worker_dir.app)
        self._mirror = self._mirrors.mirror(self._folder / "mirror")
        self._directories: dict[int, Path] = {}
        self._files: dict[int, str] = {}
        """The id of what each checkout began with."""
        self._job = job
        self._keep = worker_dir.keep

    async def do(self, work: Work, put: Put) -> object:
        match work:
            case Receive(snapshot, pack):
                await self._mirror.receive(snapshot, pack)
            case CheckOut():
                self._directories[work.number] = await self._check_out(work)
                self._files[work.number] = work.snapshot.files if work.snapshot else ""
                return str(self._directories[work.number])
            case CallAgent():
                return await self._call(work, put)
            case Collect(name):
                return await trio.to_thread.run_sync(self._keep.get, self._job, name)
            case RunProgram(number, program):
                sinks = Sinks(
                    lambda chunk: put(Printed("stdout", chunk)),
                    lambda chunk: put(Printed("stderr", chunk)),
                )
                program = program._replace(cwd=str(self._directories[number]))
                return await run_program(program, sinks, self._owner)
        return None

    async def changes(self, number: int) -> tuple[bytes, str, StepError | None]:
        if self._directories[number] == self._empty(number):
            return b"", "", None
        return await self._mirror.changes(number)

    async def keep(self, work: CallAgent, events: list[AgentEvent], outcome: Outcome) -> None:
        """Store the outcome. If that fails, the run may still be there to hear it."""
        kept = Kept(events, outcome, self._files[work.number])
        try:
            await trio.to_thread.run_sync(self._keep.put, self._job, work.name, kept)
        except OSError as error:
            print(f"threadle could not keep the outcome of a call: {error}", file=sys.stderr)

    async def _check_out(self, work: CheckOut) -> Path:
        number, snapshot, keep_ignored = work
        if snapshot:
            return await self._mirror.check_out(number, snapshot, keep_ignored=keep_ignored)
        await trio.to_thread.run_sync(self._mirrors.remove, self._empty(number))
        return private_folder(self._empty(number))

    def _empty(self, number: int) -> Path:
        return self._folder / f"empty-{number}"

    async def _call(self, work: CallAgent, put: Put) -> str:
        request = attrs.evolve(
            work.request,
            directory=str(self._directories[work.number]),
            folder=str(self._folder / work.name),
            job_id=self._owner,
            started=time.time(),
            settings=self._app.settings.values,
        )
        return await self._app.registry.all(Provider)[work.provider].call(request, put)
