"""One node, for one loop round and one item: all that a node's `run` can see and do."""

from __future__ import annotations

import contextlib
from collections import defaultdict
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping, Sequence
from contextvars import ContextVar
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, Protocol, TypeVar

import trio

from threadle.engine.branches import is_dead_end
from threadle.engine.digests import digest
from threadle.engine.facts import RunFacts
from threadle.engine.item_scope import ITEM_SCOPE
from threadle.engine.options import RunOptions
from threadle.engine.plan import PlannedNode
from threadle.graph import params
from threadle.graph.model import Node
from threadle.graph.values import Input, Session, Value
from threadle.process.launcher import Need, Workplace
from threadle.store.events import NodeState

if TYPE_CHECKING:
    from threadle.agents.choice import AgentChoice
    from threadle.app import App
    from threadle.engine.run import Run


class _Closes(Protocol):
    def close(self) -> None: ...


Closeable = TypeVar("Closeable", bound=_Closes)

_PART: ContextVar[tuple[Step | None, str]] = ContextVar("part", default=(None, ""))


class Step:
    reused = False
    """Set by a wrapper that answers with an earlier result."""
    reusable: Literal["yes", "if-unchanged", "no"] = "yes"
    """Whether a later job may take its result, or only on unchanged files. `run` may set it."""
    reattached = False
    """Its agent did the work before this attempt began, on files that may have changed since."""
    duplicate_index = 0
    """How many items before this one have the same text."""
    parallel = False
    """Its item is worked on beside the others."""
    basis = ""
    """Set by a wrapper: the state of what else it reads. Another job's result needs the same."""
    env: Mapping[str, str] = {}
    """Set by a wrapper: more environment for the programs that it starts on this machine."""
    discard_edits: Callable[[], Awaitable[None]] | None = None
    """Set by a wrapper that gives it the files of an earlier attempt, for if that work failed."""
    began_with: Mapping[str, Any] = {}
    """Set by a wrapper: attachments that no input brought. They leave by the error port too."""
    products: Sequence[str] = ()
    """Set by a wrapper: paths of files that it built, and that are no part of any state."""
    _moved_agent: AgentChoice | None = None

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
        """In the order of the graph's edges; an item, or a loop's text, comes last."""
        texts = (each.value.prompt_text if planned.agent else each.value.text for each in inputs)
        self.texts = [text for text in texts if text]
        """Those that are not empty. For a node with an agent, each is a `Value.prompt_text`."""
        self.rounds = rounds
        """How often each loop round the node has re-entered, innermost first."""
        self.item = item
        self.item_scope = ITEM_SCOPE.get()
        """The item of a for-each frame that it works for."""
        self.previous: Value | None = None
        """The result for the item before, when items run one after another."""
        self.directory = run.plan.options.directory
        """Where the step works. A wrapper may move it."""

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
    def ply(self) -> int:
        """How many costly calls the run makes at once."""
        return self.run.plan.ply

    @property
    def is_real(self) -> bool:
        """False in a rehearsal and in a forecast, whose results nobody may keep."""
        return self.run.plan.stand_in is None and not self.run.forecast

    @property
    def is_rehearsal(self) -> bool:
        return self.run.plan.stand_in is not None

    @property
    def is_inert(self) -> bool:
        """In a dry run: no process starts, and agents' answers are made up."""
        return self.run.plan.inert

    @property
    def graph_name(self) -> str:
        return self.run.plan.graph.name

    @property
    def nodes_in_play(self) -> list[str]:
        """The ids of the nodes that this run may execute."""
        return [node.id for node in self.run.plan.nodes if node.executes]

    @property
    def graph_files(self) -> list[Path]:
        """The file that the user named to run, with its linked graphs and text files."""
        return list(self.run.graph_files)

    @property
    def agent(self) -> AgentChoice | None:
        return self._moved_agent or self.planned.agent

    @property
    def title(self) -> str:
        return self.planned.title + ("" if self.item is None else f" #{self.item + 1}")

    @property
    def place(self) -> str:
        """Names the step in a way that holds from one run to the next."""
        round_ = f" round {'.'.join(str(n + 1) for n in self.rounds[::-1])}" if self.rounds else ""
        item = "" if self.item is None else f" item {self.item + 1}"
        return self.node.id + round_ + item + (self.item_scope.place if self.item_scope else "")

    @property
    def session(self) -> Session | None:
        """The first that arrives."""
        return next((each.value.session for each in self.inputs if each.value.session), None)

    @property
    def attachments(self) -> dict[str, Any]:
        """Those that arrive, and go on unless the result has its own."""
        if not any(each.value.attachments or each.value.items for each in self.inputs):
            return {}
        from threadle.graph.attachments import attachments_of

        return attachments_of(self.inputs)

    @property
    def has_text(self) -> bool:
        """Some text arrives, if only the empty output of a program."""
        return bool(self.texts) or any(each.value.has_text for each in self.inputs)

    @property
    def has_wires(self) -> bool:
        return bool(self.planned.sources)

    @property
    def facts(self) -> RunFacts:
        run = self.run
        return RunFacts(run.budget.spend.usd, run.elapsed_s * 1000, len(run.failures))

    @property
    def settings_digest(self) -> str:
        """A hash of the node's data, the params that it uses, and its code."""
        return self.run.settings_digest(self.planned)

    @cached_property
    def inputs_digest(self) -> str:
        return self.run.inputs_digest(self.inputs, self.previous)

    @property
    def scope(self) -> str:
        """Equal for the steps of one loop round and one item of a for-each frame."""
        return digest(self.rounds, self.item_scope and self.item_scope.identity)

    @cached_property
    def identity(self) -> str:
        """Like `place`, but an item is known by its text: a line added above it changes nothing."""
        item = None if self.item is None else (self.inputs[-1].value.text, self.duplicate_index)
        return digest(self.node.id, self.rounds, item, self.item_scope and self.item_scope.identity)

    @cached_property
    def fingerprint(self) -> str:
        """Equal for two steps if one's result can stand for the other's in a resume."""
        return digest(self.identity, self.settings_digest, self.inputs_digest)

    @property
    def failed_before(self) -> bool:
        """The job failed at this step, and the user has resumed it since."""
        return self.identity in self.run.retried_steps

    def shares_item(self, other: Step) -> bool:
        """Whether the two are in the same item of each for-each frame that holds both."""
        own, theirs = (
            each.item_scope.identity if each.item_scope else () for each in (self, other)
        )
        return all(a == b for a, b in zip(own, theirs, strict=False))

    def follows(self, other: Step) -> bool:
        """Whether wires lead here from the other step, in the same item of any for-each frame."""
        return self.shares_item(other) and other.planned in self._upstream

    @cached_property
    def _upstream(self) -> set[PlannedNode]:
        found, todo = set[PlannedNode](), [self.planned]
        while todo:
            new = {wire.source for wire in todo.pop().sources} - found
            found |= new
            todo += new
        return found

    def revisited(self) -> contextlib.AbstractContextManager[None]:
        """Round more work on a finished step. A `StepError` inside fails the job at that step."""
        from threadle.engine.checks import revisiting

        return revisiting(self)

    async def run_again(self) -> Value | None:
        """Repeat a finished step. The job keeps the first result, on which later steps stand."""
        from threadle.engine.step_policy import run_again

        return await run_again(self)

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

    def wired(self, port: str) -> bool:
        return self.planned.wired(port)

    @property
    def loop_is_dead_end(self) -> bool:
        """For a node that closes a loop: stopping here would leave the loop's work undone."""
        return is_dead_end(self.planned)

    def fill(self, text: str) -> str:
        """Put the run's params into `text`."""
        return params.fill(text, self.run.plan.params)

    def log(self, line: str, lane: str = "meta") -> None:
        self.run.log(line, self.planned.id, lane)

    def explain(self, why: str) -> None:
        """Say why the step has to run, for the log and for a forecast."""
        self.run.explanations.setdefault(self.node.id, why)
        self.log(f"↻ {self.title} runs — {why}")

    def earlier_result(self, job_id: str, fingerprint: str) -> Value | None:
        """The result of a step of another job, if the journal still has it."""
        kept = self.run.history.record(job_id, "step", fingerprint)
        return Value.from_json(kept["value"]) if kept and kept["value"] is not None else None

    async def sleep(self, seconds: float) -> None:
        """Wait, except in a forecast."""
        if not self.run.forecast:
            await trio.sleep(seconds)

    @contextlib.asynccontextmanager
    async def slot(self) -> AsyncIterator[None]:
        """Hold one of the run's `ply` slots, round a child process or another costly call."""
        with self.run.unless_halted():
            await self.run.slots.acquire()
        try:
            self.run.raise_if_halted()
            self.run.has_children = True
            if self.run.state_of(self.node.id).status != "running":
                self.run.set_state(NodeState(self.node.id, "running"))
            yield
        finally:
            self.run.slots.release()

    def interruptible(self) -> contextlib.AbstractContextManager[None]:
        """Round work that costs nothing to do again: it is cancelled once the run has failed."""
        return self.run.unless_halted()

    def workplace(self, program: str | None) -> contextlib.AbstractAsyncContextManager[Workplace]:
        """Within a slot: a way to run a program on the step's files, wherever the run sends such.

        `program` must be on that machine's PATH. What it changed is in `directory` afterwards.
        """
        return self.run.plan.launcher.workplace(self, Need(program=program))

    def move_agent(self, provider: str) -> None:
        """Have `call_agent` call a provider that only the run can tell, such as a session's."""
        self._moved_agent = self.planned.agent and self.planned.agent.moved_to(provider)

    async def call_agent(
        self,
        prompt: str,
        session: Session | None = None,
        *,
        fork: bool = False,
        schema: dict[str, Any] | None = None,
    ) -> Value:
        """Call the agent that `prepare` declared. The result has its reply and its session.

        A session is continued, or forked, in its own project directory. `schema` goes to a
        provider that can hold its answer to one; the answer is not checked here.
        """
        return await self.run.agents.call(self, prompt, session, fork, schema)

    @property
    def part(self) -> str:
        """The name of the `once` that the present task is in, if any."""
        step, name = _PART.get()
        return name if step is self else ""

    async def once(self, name: str, work: Callable[[], Awaitable[Value]]) -> Value:
        """Do a part of the step and store its result, which any retry or resume then takes.

        Parts may run side by side. Of two with one name, the second waits for the first's result.
        """
        key = digest(self.fingerprint, name)
        async with self._part_locks[name]:
            if kept := self.run.journal.record(self.job_id, "part", key):
                return Value.from_json(kept["value"])
            token = _PART.set((self, name))
            try:
                value = await work()
            finally:
                _PART.reset(token)
            self.run.writer.record("part", key, {"value": value.to_json()})
            await self.run.flush()
            return value

    @cached_property
    def _part_locks(self) -> dict[str, trio.Lock]:
        return defaultdict(trio.Lock)

    async def ask(self, text: str, *, parked: str | None = None) -> str:
        """Wait at a gate, and return the text as the user approved it.

        `parked` says why a node that is not always a gate has become one.
        """
        from threadle.engine.gates import pass_gate

        edited = (await pass_gate(self, text, parked)).text
        return text if edited is None else edited

    async def choose(self, question: str, choices: Mapping[str, str], about: object = None) -> str:
        """Wait until the user picks one of `choices`, and return it. `--approve-all` picks none.

        A choice's key is a few words that follow "to", and its value says what it leads to. The
        answer is stored, and holds for all items and rounds of the node while `about` is the same.
        """
        from threadle.engine.gates import choose

        return await choose(self, question, choices, about)

    async def review(
        self, *, pick: bool | None = None, takes_comment: bool = False
    ) -> tuple[Value, str | None]:
        """Wait at a gate that shows the inputs. Returns what the user took, and any comment.

        With `pick` they take one wire or item; by default they do if rival attachments arrive.
        A comment is a refusal's text. Any other refusal raises.
        """
        from threadle.engine.gates import review

        return await review(self, pick, takes_comment)

    async def next_message(self, text: str, chat: list[dict[str, str]]) -> str | None:
        """Wait at a gate for the user's turn in a chat. None if they have no more to say."""
        from threadle.engine.gates import next_message

        with self.run.unless_halted():
            return await next_message(self, text, chat)
