"""What a provider is asked, and what it reports."""

from __future__ import annotations

import abc
from collections.abc import Callable, Iterable
from typing import ClassVar, Literal, NamedTuple

from threadle.agents.stored import SessionReader
from threadle.agents.user import UserMessage
from threadle.graph.node_type import Access as Access
from threadle.process.program import SandboxNeeds
from threadle.registry import Registry
from threadle.store.calls import AgentRequest as AgentRequest
from threadle.store.calls import Denied as Denied
from threadle.store.calls import Usage as Usage
from threadle.structuring import suggest


class Said(NamedTuple):
    """A line for the log. `meta` is the provider's own line, and `raw` output not understood.

    A `remark` holds for many calls, as who pays does, and is logged once for a run.
    """

    lane: Literal["text", "thinking", "meta", "remark", "stderr", "raw"]
    text: str


class ToolCalled(NamedTuple):
    tool: str
    detail: str
    """All of its arguments, as text: a long run of equal calls counts as a loop."""


class SessionKnown(NamedTuple):
    id: str


class Spent(NamedTuple):
    """All that this call has used so far, subagents included; it replaces the one before.

    Empty means that the call is known to have cost nothing. A call that never reports is
    charged a flat figure.
    """

    usage: tuple[Usage, ...]


AgentEvent = Said | ToolCalled | Denied | SessionKnown | Spent | UserMessage
Emit = Callable[[AgentEvent], None]


class AgentInfo(NamedTuple):
    name: str
    source: str
    scope: str = "builtin"
    kind: str = ""
    model: str = ""


class Provider(abc.ABC):
    """One way to call an agent. Only `id` and `call` are required."""

    id: ClassVar[str]
    rank: ClassVar[int] = 100
    """The provider `auto` takes the installed one with the lowest rank."""
    default_access: ClassVar[Access] = "ask"
    """The most that a node without `access` may do here, and so wherever it is moved to."""
    read_only_agents: ClassVar[frozenset[str]] = frozenset()
    """Agents that stay read-only on any provider."""
    reports_dollars: ClassVar[bool] = False
    meters_live: ClassVar[bool] = True
    """False if it reports spend only when a call ends."""
    has_tools: ClassVar[bool] = True
    """False for a plain model, which sees only the prompt."""
    supports: ClassVar[frozenset[str]] = frozenset()
    """Which of a request's `effort`, `system` and `mcp_servers` it honours.

    Otherwise an effort draws a warning, `system` goes before the prompt, and servers are refused.
    """
    can_fork: ClassVar[bool] = False
    sessions_can_move: ClassVar[bool] = True
    """False if a session goes on only in the folder where it began."""

    @abc.abstractmethod
    async def call(self, request: AgentRequest, emit: Emit) -> str:
        """Return the answer, or raise `StepError`. Report through `emit` on the way."""

    def missing(self) -> str | None:
        """Why it cannot be used on this machine, with the fix; None if it can. Starts nothing."""
        return None

    def check(self, request: AgentRequest) -> Iterable[str]:
        """Why a call like this, with an empty prompt, is sure to fail. Starts nothing."""
        return ()

    def sandbox_needs(self, request: AgentRequest) -> SandboxNeeds | None:
        """What its program must have in a sandbox. With None it is refused in one.

        Threadle's own process is not confined, so only a provider that leaves all work on files
        to the programs that it starts may return any.
        """
        return None

    def storage(self) -> str | None:
        """Where it keeps its sessions."""
        return None

    def open_command(self, session: str) -> list[str] | None:
        """What a user types, in the session's project, to go on with it by hand."""
        return None

    def reader(self) -> SessionReader | None:
        """Reads the sessions that it keeps."""
        return None

    async def version(self) -> str | None:
        return None

    async def missing_flags(self) -> list[str]:
        """What calls need and the installed version does not offer. Calls no model."""
        return []

    async def agents(self, directory: str) -> list[AgentInfo]:
        return []

    async def models(self, directory: str) -> list[str]:
        return []


def cannot_fork(provider: str) -> str:
    return (
        f"{provider} cannot fork a session. Continue it, or give a new session its context with "
        "a context node or `threadle handoff`."
    )


def unknown_provider(registry: Registry, name: str) -> str:
    known = f"Known: {', '.join(registry.all(Provider))}.{registry.disabled_hint}"
    return f'there is no provider "{name}"{suggest(name, registry.all(Provider))} {known}'


def why_missing(provider: Provider) -> str | None:
    """`provider.missing()`, for code that asks every provider: one that raises costs no other."""
    try:
        return provider.missing()
    except Exception as error:
        return f'the provider "{provider.id}" failed: {type(error).__name__}: {error}.'
