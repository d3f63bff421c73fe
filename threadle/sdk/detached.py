"""The jobs of a server: many in one process, each outliving whoever asked for it."""

from __future__ import annotations

import contextlib
import functools
import gc
import logging
import time
from collections.abc import Awaitable, Callable, Iterator, Mapping
from typing import Any

import trio

from threadle.actions.frontend import Args, Frontend, Started, T
from threadle.actions.resuming import adopt_job, resume_job
from threadle.actions.running import run_target
from threadle.actions.target import Target
from threadle.actions.targets import TargetName
from threadle.app import App
from threadle.engine.gates import Answer, Gate
from threadle.engine.options import RunOptions
from threadle.engine.run import POLL_S
from threadle.engine.wakeup import Wakeup
from threadle.errors import Busy, ThreadleError
from threadle.store.journal.jobs import Journal
from threadle.store.journal.writer import Committer

MOST_JOBS = 1000
BURST = 200
STARTS_PER_S = 2
_GROUP_S = 0.005
_TIDY_AFTER_S = 1
# More threads would only take the interpreter away from the event loop.
_THREADS = 2

_log = logging.getLogger("threadle")
_Action = Callable[[Frontend], Awaitable[object]]


class DetachedJobs:
    """The server's jobs. They share one reading connection, one writing thread, and one look for
    requests."""

    def __init__(self, app: App, directory: str, journal: Journal, committer: Committer) -> None:
        self.directory = directory
        """The server's project directory."""
        self.journal = journal
        self.committer = committer
        self.threads = trio.CapacityLimiter(_THREADS)
        self.is_watched: Callable[[], bool] = lambda: False
        """Whether a canvas is open."""
        self._app = app
        self._jobs: set[_Job] = set()
        self._changed = Wakeup()
        self._closing = False
        self._allowance, self._allowance_at = float(BURST), time.monotonic()

    @classmethod
    @contextlib.contextmanager
    def opened(
        cls, app: App, directory: str, committed: Callable[[], None]
    ) -> Iterator[DetachedJobs]:
        """`committed` is called, in another thread, whenever a job has written."""
        with (
            Journal(app.home) as journal,
            contextlib.closing(Committer(journal.path, _GROUP_S, committed)) as committer,
        ):
            app.detached = jobs = cls(app, directory, journal, committer)
            yield jobs

    def __len__(self) -> int:
        return len(self._jobs)

    async def run(self, task_status: trio.TaskStatus[None]) -> None:
        """Adopt the jobs that an earlier server left at gates, then host jobs until `close`."""
        async with trio.open_nursery() as self._nursery:
            self._nursery.start_soon(self._pass_on_requests)
            for job in reversed(self.journal.active_jobs()):
                left = job.status == "waiting" and not self.journal.has_owner(job.id)
                if left and job.data.get("detached"):
                    await self._adopt(job.id)
            task_status.started()

    async def start(self, target: TargetName | Target, options: RunOptions) -> Started:
        """Returns once the job is in the journal. Raises what `run_target` refuses with."""
        self._admit()
        return await self._host(functools.partial(run_target, self._app.fresh(), target, options))

    async def resume(self, job_id: str, changes: Mapping[str, Any]) -> Started:
        self._admit()
        return await self._host(functools.partial(resume_job, self._app.fresh(), job_id, changes))

    def close(self) -> None:
        """Suspend every job. `run` returns when all their processes have ended."""
        self._closing = True
        for job in self._jobs:
            job.stop.set()
        self._changed.ring()

    async def _adopt(self, job_id: str) -> None:
        try:
            await self._host(functools.partial(adopt_job, self._app.fresh(), job_id))
        except Exception as error:
            _log.warning("%s goes on only with `threadle resume %s`: %s", job_id, job_id, error)

    def _admit(self) -> None:
        now = time.monotonic()
        self._allowance = min(BURST, self._allowance + (now - self._allowance_at) * STARTS_PER_S)
        self._allowance_at = now
        if len(self._jobs) >= MOST_JOBS:
            raise Busy(f"the server has {MOST_JOBS} unfinished jobs. Answer or stop some.")
        if self._allowance < 1:
            raise Busy(f"too many runs: after {BURST} at once, {STARTS_PER_S} a second may start")
        self._allowance -= 1

    async def _host(self, action: _Action) -> Started:
        if self._closing:
            raise Busy("the server is shutting down")
        self._jobs.add(job := _Job(self))
        self._changed.ring()
        self._nursery.start_soon(self._see_through, job, action)
        await job.decided.wait()
        outcome, job.outcome = job.outcome, None
        if isinstance(outcome, Exception):
            raise outcome
        assert outcome is not None
        return outcome

    async def _see_through(self, job: _Job, action: _Action) -> None:
        try:
            await action(job)
        except Exception as error:
            if job.decided.is_set():
                _log.exception("%s crashed", job.id)
            job.outcome = job.outcome or error
        finally:
            job.decided.set()
            self._jobs.remove(job)
            self._changed.ring()

    async def _pass_on_requests(self) -> None:
        """Any process may leave an answer or a stop in the journal."""
        seen = None
        while not self._closing:
            if not self._jobs:
                await self._rest()
                continue
            await trio.sleep(POLL_S)
            try:
                version = self.journal.version()
                asked = set(self.journal.jobs_with_requests() if version != seen else ())
                seen = version
            except ThreadleError:
                # Each job then meets the failure itself, and ends with it.
                asked = {job.id for job in self._jobs}
            for job in self._jobs if asked else ():
                if job.id in asked:
                    job.wakeup.ring()

    async def _rest(self) -> None:
        """A plan is full of cycles, and an idle process never collects."""
        before = self._journal_version()
        await self._changed.wait(_TIDY_AFTER_S)
        # The pause would hold up the events of another process's run too.
        if not (self._jobs or self._closing) and self._journal_version() == before:
            gc.collect()
            await self._changed.wait()

    def _journal_version(self) -> int | None:
        with contextlib.suppress(ThreadleError):
            return self.journal.version()
        return None


class _Job(Frontend):
    detached = True

    def __init__(self, host: DetachedJobs) -> None:
        super().__init__()
        self.id = ""
        self.decided = trio.Event()
        self.outcome: Started | Exception | None = None
        self.wakeup = Wakeup()
        self.committer = host.committer
        self.gatekeeper = _leave_it_to_the_journal
        self._host = host

    def journal(self, app: App) -> contextlib.AbstractContextManager[Journal]:
        return contextlib.nullcontext(self._host.journal)

    async def run_blocking(self, work: Callable[[*Args], T], *args: *Args) -> T:
        return await trio.to_thread.run_sync(work, *args, limiter=self._host.threads)

    def is_watched(self) -> bool:
        return self._host.is_watched()

    def started(self, started: Started) -> None:
        self.id, self.outcome = started.job.id, started
        self.decided.set()

    def warn(self, message: str) -> None:
        _log.warning("%s: %s", self.id, message)


async def _leave_it_to_the_journal(gate: Gate) -> Answer:
    await trio.sleep_forever()
