"""What a provider is asked, and what it reports."""

from __future__ import annotations

import abc
from collections.abc import Callable, Iterable, Mapping
from typing import TYPE_CHECKING, Any, ClassVar, Literal, NamedTuple

import attrs

from threadle.structuring import suggest

if TYPE_CHECKING:
    from threadle.agents.stored import SessionReader
    from threadle.registry import Registry

Access = Literal["read", "ask", "edit", "full"]
"""What an agent may do, narrowest first.

read  look only; a denied edit is expected, and is only listed
ask   nothing is granted; nobody is there to ask, so a denied edit fails the call
edit  change the project's files; other tools only as `allowed_tools` says
full  no permission checks and no sandbox
"""


@attrs.frozen(kw_only=True)
class AgentRequest:
    """One call, as plain data. None means the provider's own choice."""

    prompt: str
    directory: str
    folder: str
    """The call's own place for files. If it holds a call already, that one is followed."""
    job_id: str
    started: float
    """When the call first began, in epoch seconds."""
    work_started: float | None = None
    """If it goes on with calls that were cut short, when the first of them began."""
    title: str = "threadle"
    step: str = ""
    """The node, loop round and item that it is for; the same from one run to the next."""
    model: str | None = None
    agent: str | None = None
    access: Access | None = None
    allowed_tools: tuple[str, ...] = ()
    """Rules in Claude Code's form, such as `Bash(npm test:*)` or `WebFetch`."""
    session: str | None = None
    """The session to continue."""
    fork: bool = False
    """Leave `session` as it is, and go on in a copy. Only for a provider that `can_fork`."""
    output_schema: dict[str, Any] | None = None
    """The JSON Schema that the prompt asks for, for a provider that can enforce it."""
    max_usd: float | None = None
    """What is left of the budget, for a provider that has a cap of its own."""
    env: Mapping[str, str] = attrs.field(factory=dict)
    """More environment for the agent's process."""
    silence_s: float = 900
    settings: Mapping[str, Any] = attrs.field(factory=dict)
    timeout_s: float | None = None
    """The node's time limit. A CLI's supervisor enforces it; the run does for other providers."""
    metered: bool = False
    """The job has a limit, so a CLI is paused whenever no runner is counting its spend."""


class Usage(NamedTuple):
    """One model's tokens. The four counts do not overlap; `output` includes reasoning."""

    model: str
    input: int = 0
    output: int = 0
    cache_read: int = 0
    cache_write: int = 0
    usd: float | None = None
    """None if the provider did not say: the tokens are then priced from a table."""
    cache_write_1h: int = 0
    """The part of `cache_write` that is kept for an hour."""
    web_searches: int = 0
    """Those that the model's vendor ran, and bills by the piece."""
    mode: str = ""
    """How it was bought, if not the standard way: words such as fast, flex, batch or regional."""
    context: int = 0
    """For long-context rates, the tokens in each request's prompt, at least. 0 if not known."""

    @property
    def tokens(self) -> int:
        return self.input + self.output + self.cache_read + self.cache_write

    @property
    def is_empty(self) -> bool:
        return not (self.tokens or self.web_searches)


class Said(NamedTuple):
    """A line for the log. `meta` is the provider's own remark, `raw` output not understood."""

    lane: Literal["text", "thinking", "meta", "stderr", "raw"]
    text: str


class ToolCalled(NamedTuple):
    tool: str
    detail: str
    """All of its arguments, as text: a long run of equal calls counts as a loop."""


class Denied(NamedTuple):
    tool: str
    detail: str
    is_edit: bool


class SessionKnown(NamedTuple):
    id: str


class Spent(NamedTuple):
    """All that this call has used so far, subagents included; it replaces the one before.

    Empty means that the call is known to have cost nothing. A call that never reports is
    charged a flat figure.
    """

    usage: tuple[Usage, ...]


AgentEvent = Said | ToolCalled | Denied | SessionKnown | Spent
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
    known = f"Known: {', '.join(registry.providers)}.{registry.disabled_hint}"
    return f'there is no provider "{name}"{suggest(name, registry.providers)} {known}'


def why_missing(provider: Provider) -> str | None:
    """`provider.missing()`, for code that asks every provider: one that raises costs no other."""
    try:
        return provider.missing()
    except Exception as error:
        return f'the provider "{provider.id}" failed: {type(error).__name__}: {error}.'
