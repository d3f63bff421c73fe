"""One node, for one loop round and one item: all that a node's `run` can see and do."""

from __future__ import annotations

import contextlib
from collections.abc import Awaitable, Callable, Mapping
from typing import Any

import trio

from threadle.engine import durable, gates
from threadle.engine.branches import is_dead_end
from threadle.engine.request import Request
from threadle.graph import params
from threadle.graph.values import Session, Value
from threadle.process.launcher import Need, Workplace


class Step(Request):
    @property
    def ply(self) -> int:
        """How many costly calls the run makes at once."""
        return self.run.plan.ply

    @property
    def is_inert(self) -> bool:
        """Whether this is a dry run: no process starts, and agents' answers are made up."""
        return self.run.plan.inert

    @property
    def graph_name(self) -> str:
        return self.run.plan.graph.name

    @property
    def session(self) -> Session | None:
        """The first that arrives."""
        return next((each.value.session for each in self.inputs if each.value.session), None)

    @property
    def has_text(self) -> bool:
        """Some text arrives, if only the empty output of a program."""
        return bool(self.texts) or any(each.value.has_text for each in self.inputs)

    @property
    def has_wires(self) -> bool:
        return self.planned.has_input

    @property
    def failed_before(self) -> bool:
        """The job failed at this step, and the user has resumed it since."""
        return self.key.identity in self.run.results.retried_steps

    @property
    def loop_is_dead_end(self) -> bool:
        """Whether stopping at this node, which closes a loop, would leave the loop's work
        undone."""
        return is_dead_end(self.planned)

    def wired(self, port: str) -> bool:
        """Whether anything takes what leaves by the port: a wire, or for a step also its block."""
        node = self.planned
        if node.node.flow and node.script.may_fail and port in node.type.failure_ports:
            return (
                node.type.asks_user
                or node.pure
                or self.attempt > node.node.retry
                or node.wired(port)
            )
        return node.wired(port)

    def fill(self, text: str) -> str:
        """Put the run's params into `text`; for a step, the values of all its expressions."""
        given = self.key.given
        return given.fill(text) if given else params.fill(text, self.run.plan.params)

    def evaluate(self, text: str) -> Any:
        """Fill in the text as `fill` does, but give just one expression as its JSON value."""
        return self.key.given.evaluate(text) if self.key.given else self.fill(text)

    def named(self, key: str) -> Value | None:
        """The latest result of the step that one of the type's `names_steps` names."""
        return self.key.given.named.get(key) if self.key.given else None

    async def sleep(self, seconds: float) -> None:
        """Wait, except in a forecast."""
        if not self.run.forecast:
            await trio.sleep(seconds)

    def workplace(self, program: str | None) -> contextlib.AbstractAsyncContextManager[Workplace]:
        """Within a slot: a way to run a program on the step's files, wherever the run sends such.

        `program` must be on that machine's PATH. What it changed is in `directory` afterwards.
        """
        return self.run.plan.launcher.workplace(self, Need(program=program))

    def move_agent(self, provider: str) -> None:
        """Have `call_agent` call a provider that only the run can tell, such as a session's."""
        self.agent = self.planned.agent and self.planned.agent.moved_to(provider)

    def can_go_on_from(self, session: Session) -> bool:
        """Whether `call_agent` can continue the session or, after a fallback, take over from it."""
        if self.agent and session.provider in self.agent.providers:
            return True
        return any(c.is_fallback and c.session == session.id for c in self.run.calls.values())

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

    async def once(self, name: str, work: Callable[[], Awaitable[Value]]) -> Value:
        """Do a part of the step and store its result, which any retry or resume then takes.

        Parts may run side by side. Of two with one name, the second waits for the first's result.
        """
        async with self.key.part_locks[name]:
            value, _ = await durable.run_once(self, name, work)
        assert value is not None
        return value

    async def run_again(self) -> Value | None:
        """Repeat a finished step. The job keeps the first result, on which later steps stand."""
        return await durable.run_again(self)

    async def ask(self, text: str, *, parked: str | None = None) -> str:
        """Wait at a gate, and return the text as the user approved it.

        `parked` says why a node that is not always a gate has become one.
        """
        edited = (await gates.pass_gate(self, text, parked)).text
        return text if edited is None else edited

    async def choose(self, question: str, choices: Mapping[str, str], about: object = None) -> str:
        """Wait until the user picks one of `choices`, and return it. `--approve-all` picks none.

        A choice's key is a few words that follow "to", and its value says what it leads to. The
        answer is stored, and holds for all items and rounds of the node while `about` is the same.
        """
        return await gates.choose(self, question, choices, about)

    async def review(
        self, *, pick: bool | None = None, takes_comment: bool = False
    ) -> tuple[Value, str | None]:
        """Wait at a gate that shows the inputs. Returns what the user took, and any comment.

        With `pick` they take one wire or item; by default they do if rival attachments arrive.
        A comment is a refusal's text. Any other refusal raises.
        """
        return await gates.review(self, pick, takes_comment)
