"""How the commands show tasks, and the jobs that they run beside one another."""

from __future__ import annotations

import contextlib
import signal
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable
from typing import Any, TypeVar

import trio

from threadle import Command, Log
from threadle.actions.frontend import Frontend, Started
from threadle.cli.output import Output
from threadle.engine.gates import Answer, Gate
from threadle.store.events import Event, JobChanged
from threadle.structuring import json_keys
from threadle_tasks.landing import Landing
from threadle_tasks.reviewing import TaskSummary
from threadle_tasks.store import Task, TaskStore

T = TypeVar("T")
_TESTS = {"passed": "tests passed", "failed": "tests failed", "untested": "untested"}


def as_json(record: TaskSummary | Landing) -> dict[str, Any]:
    return {key: getattr(record, name) for name, key in json_keys(type(record)).items()}


def facts_of(task: TaskSummary) -> str:
    size = f"{task.files} file(s) +{task.added} -{task.removed}" if task.tip else None
    return ", ".join(
        filter(None, [task.branch, size, _TESTS[task.tests], f"${task.usd:.2f}", task.pr])
    )


def show_table(out: Output, tasks: Iterable[TaskSummary]) -> None:
    def row(task: TaskSummary) -> tuple[str | None, ...]:
        status = "left out" if task.left_out and task.status == "done" else task.status
        cost, size = f"${task.usd:.2f}", task.tip and f"+{task.added} -{task.removed}"
        return task.job_id, status, task.tests, cost, size, task.pr or task.branch, task.title

    rows = [row(task) for task in tasks]
    out.table(["JOB", "STATUS", "TESTS", "COST", "DIFF", "BRANCH", "TASK"], rows, "tasks")


def show_landing(out: Output, landing: Landing) -> None:
    if landing.status == "landed":
        how = landing.reason or ("tests passed" if landing.tested else "untested")
        out.line(f"✓ {landing.title}: landed on {landing.base} ({how})", "green")
        return
    out.line(f"✗ {landing.title}: left out, since {landing.reason}", "red")
    if landing.status != "refused":
        out.line(f"· to send it back to its agent: threadle do --continue {landing.job_id}")


def task_named(command: Command, name: str) -> Task:
    """By its job's id or the start of that, by its branch, or as `last` in this project."""
    store = TaskStore(command.app)
    tasks = [task for task in store.all() if task.job_id]
    here = [task for task in tasks if task.directory == command.directory]
    if name == "last" and here:
        return here[-1]
    if on_branch := [task for task in here if task.branch == name]:
        return on_branch[-1]
    return store.named(name if any(t.job_id == name for t in tasks) else command.job_id(name))


class BriefViews:
    """A few lines for each job. `threadle attach` shows all of one."""

    def __init__(self, log: Output, *, waits_at_gates: bool = False) -> None:
        self._log = log
        self._waits_at_gates = waits_at_gates
        self._views: list[Frontend] = []
        self.signal = 0
        """The signal that has stopped the jobs."""

    def new(self, title: str = "") -> Frontend:
        self._views.append(view := _BriefView(self._log, title))
        view.gatekeeper = _leave_it_to_the_journal if self._waits_at_gates else None
        if self.signal:
            view.stop.set()
        return view

    def run(
        self, work: Callable[[], Awaitable[T]], on_stop: Callable[[], None] = lambda: None
    ) -> T:
        """Do the work. A signal stops all of its jobs."""

        async def stop_on_signal(signals: AsyncIterator[int]) -> None:
            async for number in signals:
                self.signal = self.signal or number
                on_stop()
                for view in self._views:
                    view.stop.set()

        async def main() -> T | Exception:
            # Under nohup a hang-up is ignored, and must stay so.
            stops = [signal.SIGINT, signal.SIGTERM, signal.SIGHUP]
            heeded = [each for each in stops if signal.getsignal(each) != signal.SIG_IGN]
            outcome: T | Exception
            with trio.open_signal_receiver(signal.SIGTERM, *heeded) as signals:
                async with trio.open_nursery() as nursery:
                    nursery.start_soon(stop_on_signal, signals)
                    try:
                        outcome = await work()
                    except Exception as error:
                        outcome = error
                    nursery.cancel_scope.cancel()
            return outcome

        if isinstance(outcome := trio.run(main), Exception):
            raise outcome
        return outcome


class _BriefView(Frontend):
    def __init__(self, log: Output, title: str) -> None:
        super().__init__()
        self._log = log
        self._title = title

    def started(self, started: Started) -> None:
        self._title = self._title or started.job.data["label"]
        self._say(f"{'resuming' if started.resumed else 'started'} {started.job.id}")

    def listen(self, event: Event) -> None:
        if isinstance(event, Log) and event.lane == "meta" and event.line.startswith(("⚠", "⊘")):
            self._say(event.line)
        elif isinstance(event, JobChanged) and event.status != "running":
            self._say(event.status + (f": {event.detail}" if event.status == "waiting" else ""))

    def _say(self, text: str) -> None:
        with contextlib.suppress(OSError):
            self._log.line(f"· {self._title}: {text}", "dim")


async def _leave_it_to_the_journal(gate: Gate) -> Answer:
    await trio.sleep_forever()
