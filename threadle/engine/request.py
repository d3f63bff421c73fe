"""What a step asks of the engine: one node, for one loop round and one item."""

from __future__ import annotations

import contextlib
import copy
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping
from contextvars import ContextVar
from typing import Any, Literal, Protocol, Self, TypeVar

from threadle.app import App
from threadle.engine.agent_choice import AgentChoice
from threadle.engine.facts import RunFacts
from threadle.engine.key import StepKey
from threadle.engine.options import RunOptions
from threadle.engine.plan import PlannedNode
from threadle.engine.run import Run
from threadle.graph.attachments import attachments_of
from threadle.graph.model import Node
from threadle.graph.values import Input, Value
from threadle.store.events import NodeState


class _Closes(Protocol):
    def close(self) -> None: ...


Closeable = TypeVar("Closeable", bound=_Closes)

RUNNING: ContextVar[tuple[StepKey | None, str]] = ContextVar("running", default=(None, ""))
"""The step that the present task works for, and the name of its part."""


class Request:
    """The part of a `Step` that gates, programs and the durable operation need."""

    basis = ""
    """Set by a wrapper: the state of what else it reads. Another job's result needs the same."""
    env: Mapping[str, str] = {}
    """Set by a wrapper: more environment for the programs that it starts on this machine."""
    discard_edits: Callable[[], Awaitable[None]] | None = None
    """If the step has the files of an earlier attempt: undoes that work, for if it failed."""
    reusable: Literal["yes", "if-unchanged", "no"] = "yes"
    """`run` may set this. Wrappers find it in the result's `origin`."""
    reattached = False
    """The step's agent or program did the work before this attempt began."""
    parallel = False
    """The step's item is worked on beside the others."""
    attempt = 1

    def __init__(
        self,
        run: Run,
        planned: PlannedNode,
        inputs: list[Input],
        rounds: tuple[int, ...],
        item: int | None = None,
    ) -> None:
        self.run = run
        self.planned = planned
        self.inputs = inputs
        """The inputs, in the order of the graph's edges; an item, or a loop's text, comes last."""
        texts = (each.value.prompt_text if planned.agent else each.value.text for each in inputs)
        self.texts = [text for text in texts if text]
        """The inputs' texts that are not empty. For a node with an agent, each is a
        `Value.prompt_text`."""
        self.rounds = rounds
        """How often each loop round the node has re-entered, innermost first."""
        self.item = item
        self.key = StepKey(run.digester, planned, inputs, rounds, item)
        if self.key.given:
            self.parallel = self.key.given.parallel
        self.agent: AgentChoice | None = planned.agent
        self.directory = run.plan.options.directory
        """Where the step works. A wrapper may move it."""

    def replace(self, **changes: object) -> Self:
        """A copy with the same key and other values, for a wrapper to pass inward."""
        changed = copy.copy(self)
        for name, value in changes.items():
            if not hasattr(self, name):
                raise TypeError(f"a step has no {name!r} to replace")
            setattr(changed, name, value)
        return changed

    @property
    def node(self) -> Node:
        return self.planned.node

    @property
    def app(self) -> App:
        return self.run.app

    @property
    def options(self) -> RunOptions:
        return self.run.plan.options

    @property
    def job_id(self) -> str:
        return self.run.job.id

    @property
    def title(self) -> str:
        return self.planned.title + ("" if self.item is None else f" #{self.item + 1}")

    @property
    def previous(self) -> Value | None:
        """The result for the item before, when items run one after another."""
        return self.key.previous

    @property
    def part(self) -> str:
        """The name of the `once` that the present task is in, if any."""
        key, name = RUNNING.get()
        return name if key is self.key else ""

    @property
    def is_real(self) -> bool:
        """False in a rehearsal and in a forecast, whose results nobody may keep."""
        return self.run.plan.stand_in is None and not self.run.forecast

    @property
    def is_rehearsal(self) -> bool:
        return self.run.plan.stand_in is not None

    @property
    def attachments(self) -> dict[str, Any]:
        """The attachments that arrive, and go on unless the result has its own."""
        if not any(each.value.attachments or each.value.items for each in self.inputs):
            return {}
        return attachments_of(self.inputs)

    @property
    def facts(self) -> RunFacts:
        run = self.run
        return RunFacts(run.meter.budget.spend.usd, run.elapsed_s * 1000, len(run.results.failures))

    def log(self, line: str, lane: str = "meta") -> None:
        self.run.log(line, self.planned.id, lane)

    def shared(self, key: object, make: Callable[[], Closeable]) -> Closeable:
        """One object for all steps of the run that ask with this key; closed when the run ends."""
        if key not in self.run.shared:
            self.run.shared[key] = make()
        found: Closeable = self.run.shared[key]
        return found

    def alongside(self, task: Callable[[], Awaitable[None]]) -> None:
        """Start a task that outlives the step. It is cancelled, and waited for, as the run ends.

        It must not raise: that would be a crash of the run.
        """
        self.run.companions.start_soon(task)

    @contextlib.asynccontextmanager
    async def slot(self) -> AsyncIterator[None]:
        """Hold one of the run's `ply` slots, round a child process or another costly call."""
        with self.run.unless_halted():
            await self.run.slots.acquire()
        try:
            self.run.raise_if_halted()
            self.run.has_children = True
            if self.run.nodes.state_of(self.node.id).status != "running":
                self.run.nodes.set_state(NodeState(self.node.id, "running"))
            yield
        finally:
            self.run.slots.release()

    def interruptible(self) -> contextlib.AbstractContextManager[None]:
        """Wrap this round work that costs nothing to do again: it is cancelled once the run has
        failed."""
        return self.run.unless_halted()
