"""The agent that preflight has chosen for a node."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, NamedTuple

from threadle.graph.node_type import Access, Effort, McpServer
from threadle.graph.values import Session
from threadle.process.confinement import is_confined
from threadle.store.calls import AgentRequest

DEFAULT = "default"


class SessionLink(NamedTuple):
    """A session that an agent is to work in. That decides its provider, whatever the flags say."""

    session: Session
    fork: bool = False

    def __str__(self) -> str:
        return f"{'forks' if self.fork else 'continues'} {self.session.full_name}"


class AgentChoice(NamedTuple):
    provider: str
    name: str | None
    model: str | None
    """None is the provider's own choice."""
    access: Access | None
    """None is the provider's own default, which is `effective_access`."""
    effective_access: Access
    allowed_tools: tuple[str, ...]
    timeout_s: float
    silence_s: float
    empty_workspace: bool
    link: SessionLink | None = None
    """The session that the graph has it work in."""
    sandboxed: bool = False
    """The agent is in a sandbox for certain. Otherwise it still is if it is handed the files of a
    sandbox."""
    effort: Effort | None = None
    system: str | None = None
    mcp_servers: tuple[McpServer, ...] = ()
    fallbacks: tuple[AgentChoice, ...] = ()
    """Those that carry on, in this order, at a usage limit or an outage."""

    def __str__(self) -> str:
        agent = f", agent {self.name}" if self.name else ""
        tools = f", may use {', '.join(self.allowed_tools)}" if self.allowed_tools else ""
        model = (self.model or DEFAULT) + (f", effort {self.effort}" if self.effort else "")
        link = f", {self.link}" if self.link else ""
        return f"{self.provider}{agent}, model {model}, access {self.effective_access}{tools}{link}"

    @property
    def providers(self) -> set[str]:
        return {each.provider for each in (self, *self.fallbacks)}

    def by_pause(self) -> dict[str, AgentChoice]:
        """This choice and its fallbacks, by the name under which a usage limit holds each back.

        That is the provider's. But its second model is there because it has a limit of its own.
        """
        named: dict[str, AgentChoice] = {}
        for each in (self, *self.fallbacks):
            model = f":{each.model or DEFAULT}" if each.provider in named else ""
            named[each.provider + model] = each
        return named

    def moved_to(self, provider: str) -> AgentChoice:
        """The same choice, with that provider's own model and agent, and no more access than
        here. If the provider is among its fallbacks, nothing has to change."""
        if provider in self.providers:
            return self
        return self._replace(provider=provider, name=None, model=None, access=self.effective_access)

    def request(self, **fields: object) -> AgentRequest:
        return AgentRequest(
            model=self.model,
            agent=self.name,
            access=self.access,
            allowed_tools=self.allowed_tools,
            silence_s=self.silence_s,
            effort=self.effort,
            system=self.system,
            mcp_servers=self.mcp_servers,
            sandboxed=self.sandboxed or is_confined(),
            **fields,  # type: ignore[arg-type]
        )

    def sample(self, directory: str, settings: Mapping[str, Any]) -> AgentRequest:
        """A request with no prompt, for a provider to check."""
        blank = {"prompt": "", "folder": "", "job_id": "", "started": 0}
        return self.request(directory=directory, settings=settings, **blank)
