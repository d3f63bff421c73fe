"""Which of a step's agents makes its next call, and what that one is told of the others' work."""

from __future__ import annotations

from typing import TYPE_CHECKING

from threadle.agents.ask import Ask, with_earlier_work
from threadle.agents.pauses import Pauses
from threadle.engine.agent_choice import AgentChoice
from threadle.errors import StepError
from threadle.graph.values import Session
from threadle.store.calls import CallRecord

if TYPE_CHECKING:
    from threadle.engine.step import Step


class Fallbacks:
    """One for each call that a step asks for. Without a `fallback`, it has just the one agent."""

    def __init__(self, step: Step, pauses: Pauses, session: Session | None) -> None:
        assert step.agent is not None
        self._step, self._pauses, self._session = step, pauses, session
        self._first = step.agent
        self._agents = step.agent.by_pause()
        self._unavailable: set[str] = set()
        self._history: list[CallRecord] = []
        if session and (step.agent.fallbacks or session.provider != step.agent.provider):
            calls = step.run.calls.values()
            self._history = [c for c in calls if c.session == session.id and c.state == "done"]
        if session and not self._history:
            # Nobody else could be told what was said in it.
            own = {k: a for k, a in self._agents.items() if a.provider == session.provider}
            self._agents = own or self._agents
        self.name = next(iter(self._agents))
        """The present agent's name among the pauses."""

    @property
    def is_paused(self) -> bool:
        return self._pauses.holds(self.name)

    @property
    def is_fallback(self) -> bool:
        return self._agents[self.name] != self._first

    async def next(self, ask: Ask, record: CallRecord | None) -> tuple[AgentChoice, Ask]:
        """Waits until an agent is free. `record` is the step's last call, which was cut short."""
        worked = self._worked_on(ask) if record and len(self._agents) > 1 else []
        last = worked[-1] if worked and not (record and record.died) else record
        # Whoever has the conversation goes first.
        owner = last if last and (last.tools or last.died) else self._session
        has_it = owner and owner.provider
        names = sorted(self._agents, key=lambda name: self._agents[name].provider != has_it)
        self.name = await self._pauses.first_free(self._step, names)
        agent = self._agents[self.name]
        if self.name != names[0]:
            why = self._pauses.reason(names[0])
            self._step.log(f"⇄ {self._step.title} falls back to {self.name} — {why}")
        history = []
        if self._session and self._session.provider != agent.provider:
            ask = Ask(ask.key, ask.prompt, None, False, None)
            if self._first.fallbacks or any(call.is_fallback for call in self._history):
                history = self._history
        if last and last.provider == agent.provider and (going_on := ask.after(last)).carries_on:
            return agent, going_on
        return agent, ask._replace(prompt=with_earlier_work(ask.prompt, [*history, *worked]))

    def passes_over(self, error: StepError) -> bool:
        """Whether another agent is to be tried after the present one's error."""
        if not error.unavailable:
            return False
        self._unavailable.add(self.name)
        if has_other := self._unavailable < self._agents.keys():
            self._pauses.outage(self.name, error)
        return has_other

    def _worked_on(self, ask: Ask) -> list[CallRecord]:
        """The calls whose work is in the step's files. A failure has started those afresh."""
        found: list[CallRecord] = []
        for call in self._step.run.calls.values():
            if call.key == ask.key and call.state != "stopped":
                found = []
            elif call.key == ask.key and call.tools:
                found.append(call)
        return found
