"""A provider and a user that answer from a script, in the test's own process."""

from __future__ import annotations

import inspect
from collections.abc import Awaitable, Callable, Iterable

import trio

from threadle.agents.contract import AgentRequest, Emit, Provider, SessionKnown, Spent, Usage
from threadle.agents.user import Asked, Decision, User, UserMessage
from threadle.registry import hookimpl


class ScriptedProvider(Provider):
    """A provider that answers from a script. It is its own plugin: `Registry({"scripted":
    ScriptedProvider()})`."""

    id = "scripted"
    rank = 0
    reports_dollars = True
    can_fork = True

    def __init__(self) -> None:
        self.requests: list[AgentRequest] = []
        self.script: Callable[[AgentRequest, Emit], str | Awaitable[str]] = lambda request, emit: (
            f"<{request.prompt}>"
        )
        self.usd: float | None = 0.01
        """What each call costs. With None, the script reports its own spend or none."""

    @property
    def prompts(self) -> list[str]:
        return [request.prompt for request in self.requests]

    @hookimpl
    def threadle_providers(self) -> Iterable[Provider]:
        return [self]

    async def call(self, request: AgentRequest, emit: Emit) -> str:
        self.requests.append(request)
        continued = None if request.fork else request.session
        emit(SessionKnown(continued or f"session-{len(self.requests)}"))
        try:
            answer = self.script(request, emit)
            return await answer if inspect.isawaitable(answer) else answer
        finally:
            if self.usd is not None:
                emit(Spent((Usage("scripted", input=100, output=20, usd=self.usd),)))


class ScriptedUser(User):
    """A user who answers from a script, for `with talking_to(user):` round a provider's call."""

    def __init__(self, *decisions: Decision) -> None:
        self.decisions = list(decisions)
        """Given in order. With none left, a request waits until one is added."""
        self.asked: list[Asked] = []
        self.messages: list[str] = []
        """Append one to send it."""
        self._sent = 0

    async def decide(self, asked: Asked) -> Decision:
        self.asked.append(asked)
        while not self.decisions:
            await trio.sleep(0.01)
        return self.decisions.pop(0)

    async def next_message(self) -> UserMessage:
        while self._sent == len(self.messages):
            await trio.sleep(0.01)
        self._sent += 1
        return UserMessage(self._sent - 1, self.messages[self._sent - 1])
