"""A provider that answers from a function, in the test's own process."""

from __future__ import annotations

import inspect
from collections.abc import Awaitable, Callable, Iterable

from threadle.agents.contract import AgentRequest, Emit, Provider, SessionKnown, Spent, Usage
from threadle.registry import hookimpl


class ScriptedProvider(Provider):
    """It is its own plugin: `Registry({"scripted": ScriptedProvider()})`."""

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
