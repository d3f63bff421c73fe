"""The state that the parts of one run share."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, Protocol, TypeVar

import trio

from threadle.app import App
from threadle.engine.digests import Digester
from threadle.engine.ending import Ending, Halted, Halting
from threadle.engine.item_scope import ITEM_SCOPE
from threadle.engine.meter import Meter
from threadle.engine.node_states import NodeStates
from threadle.engine.plan import Plan
from threadle.engine.programs import Programs
from threadle.engine.results import Results
from threadle.engine.waits import Waits
from threadle.engine.wakeup import Wakeup
from threadle.errors import ThreadleError
from threadle.graph.values import Session, Value
from threadle.store.events import Event, JobChanged, Listener, Log
from threadle.store.journal.jobs import Job, Journal
from threadle.store.journal.writer import JobWriter

__all__ = ["MAX_LOG_CHARS", "POLL_S", "Agents", "Ending", "Halted", "Run"]

MAX_LOG_CHARS = 4000
POLL_S = 0.1

T = TypeVar("T")


class Agents(Protocol):
    """Makes a run's agent calls. Each `step` is a `Step`, which this module lies below."""

    async def call(
        self,
        step: Any,
        prompt: str,
        session: Session | None,
        fork: bool,
        schema: dict[str, Any] | None,
    ) -> Value: ...

    def forget(self, step: Any) -> None:
        """The step failed despite its calls' answers, so a resume must not take them again."""

    async def take_up(self, nursery: trio.Nursery) -> None:
        """Follow the calls that a crash has left running."""

    async def let_finish(self) -> None:
        """Wait for the calls that were taken up."""

    async def end_other_items(self, whole: Any, items: list[Any]) -> None:
        """End the calls that were taken up for items that the node has no longer."""

    async def collect_disconnected(self) -> None:
        """Fetch the ends of the calls that were cut off on other machines."""


class Run(Halting):
    forecast = False
    """Nothing is to be spent or waited for; see `threadle.sdk.forecast`."""
    gatekeeper: Callable[[Any], Any] | None = None
    """A `gates.Gatekeeper`."""
    graph_files: Sequence[Path] = ()
    """The file that the user named to run, with its linked graphs and text files."""
    notices: Sequence[str] = ()
    """What the graph has taken in from other files, for the log."""
    outputs: Mapping[str, str] = {}
    """What the `output` of a graph with steps has come to."""
    companions: trio.Nursery
    """The nursery for tasks that last until the run's nodes have ended."""

    def __init__(
        self,
        app: App,
        plan: Plan,
        journal: Journal,
        writer: JobWriter,
        job: Job,
        listen: Listener,
        make_agents: Callable[[Run], Agents],
    ) -> None:
        super().__init__(lambda: self.meter.shared.file.stop_nested())
        self.app = app
        self.plan = plan
        self.journal = journal
        self.writer = writer
        self.job = job
        self.shared: dict[object, Any] = {}
        self.slots = trio.Semaphore(plan.ply)
        self.wakeup = Wakeup(POLL_S)
        """Rings when the journal may hold a request for this job: an answer or a stop."""
        self.digester = Digester(plan.params)
        self.results = Results(journal, writer, job, plan.kept)
        self.nodes = NodeStates(self, self.emit)
        self.waits = Waits(self, self.nodes, self._waits_changed)
        self.calls = journal.calls(job)
        self.programs = Programs(journal.folder(job.id))
        self.inherits_calls = self.has_children = bool(self.calls or self.programs.earlier)
        self.meter: Meter = Meter(self, self, journal.folder(job.id))
        self._listen = listen
        self._make_agents = make_agents
        self._singles: dict[object, Any] = {}
        self._began: float = trio.current_time() - job.data.get("elapsedS", 0)

    @cached_property
    def scratch(self) -> Path | None:
        """The folder for the job's own files, if a template names it or code may."""
        paths = (use.reference.path for use in self.plan.uses or ())
        is_named = any(path in (("job",), ("job", "scratch")) for path in paths)
        is_wanted = is_named or self.plan.is_dynamic
        return self.journal.folder(self.job.id) / "scratch" if is_wanted else None

    @cached_property
    def agents(self) -> Agents:
        return self._make_agents(self)

    def single(self, make: Callable[[Run], T]) -> T:
        """The run's one instance of a class, which is made when it is first asked for."""
        if make not in self._singles:
            self._singles[make] = make(self)
        found: T = self._singles[make]
        return found

    @property
    def elapsed_s(self) -> float:
        """The job's time, over the first run and all resumes."""
        return trio.current_time() - self._began

    def emit(self, event: Event) -> None:
        self.writer.event(event)
        self._listen(event)

    def log(self, line: str, node: str | None = None, lane: str = "meta") -> None:
        if len(line) > MAX_LOG_CHARS:
            line = f"{line[:MAX_LOG_CHARS]}… ({len(line) - MAX_LOG_CHARS} more characters)"
        if item_scope := ITEM_SCOPE.get():
            line = f"[{item_scope.label}] {line}"
        self.emit(Log(line, lane, node))

    def store_job(self, ending: Ending | None = None, **facts: object) -> None:
        if (reasons := self.waits.reasons) is not None:
            facts["waitingFor"] = reasons
        if self.meter.shared.file.has_nested:
            facts["nestedSpend"] = self.meter.shared.file.nested._asdict()
        self.job.data.update(
            facts,
            error=ending and ending.error,
            elapsedS=round(self.elapsed_s, 3),
            spend=self.meter.budget.spend._asdict(),
        )
        self.writer.job(ending.status if ending else self.waits.status, self.job.data)

    async def flush(self) -> None:
        try:
            await self.writer.flush()
        except ThreadleError as error:
            self.halt(str(error), at_once=True)
            raise Halted from None

    def _waits_changed(self) -> None:
        self.store_job()
        detail = "; ".join(self.job.data["waitingFor"]) or None
        self.emit(JobChanged(self.job.id, self.waits.status, detail))
        self.wakeup.ring()
