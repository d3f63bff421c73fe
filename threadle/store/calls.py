"""An agent call as the journal holds it, and the states that it can pass through."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal, NamedTuple

import attrs

from threadle.graph.node_type import Access, Effort, McpServer
from threadle.store.events import Spend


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
    effort: Effort | None = None
    system: str | None = None
    """To add to the CLI's own system prompt."""
    mcp_servers: tuple[McpServer, ...] = attrs.field(default=(), repr=False)
    """To add to the CLI's own. They are not stored, since they may hold keys."""
    scratch: str | None = None
    """The job's own folder for files. The agent may read it, and write it if it may edit."""
    sandboxed: bool = False
    """All programs that the provider starts are confined; see `Provider.sandbox_needs`."""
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
    may_ask: bool = False
    """The user may be there to answer. If not, every request would be denied at once."""


class Usage(NamedTuple):
    """One model's tokens. The four counts do not overlap; `output` includes reasoning."""

    model: str
    input: int = 0
    output: int = 0
    cache_read: int = 0
    cache_write: int = 0
    usd: float | None = None
    """The cost, or None if the provider did not say: the tokens are then priced from a table."""
    cache_write_1h: int = 0
    """The part of `cache_write` that is kept for an hour."""
    web_searches: int = 0
    """The searches that the model's vendor ran, and bills by the piece."""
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


class Denied(NamedTuple):
    tool: str
    detail: str
    is_edit: bool


CallState = Literal["running", "done", "stopped", "failed"]
"""`stopped` was cut short from outside and can be taken up again; `failed` cannot."""

TRANSITIONS: Mapping[CallState, tuple[CallState, ...]] = {
    "running": ("done", "stopped", "failed"),
    # Its step failed in spite of the answer, so a resume must not take that again.
    "done": ("failed",),
    # A disconnected call runs again while its end is fetched.
    "stopped": ("running",),
    # So does this. Or the failure turns out to be the effect of a stop or a kill.
    "failed": ("running", "stopped"),
}

_STORED_AS_IS = (
    *("number", "provider", "node", "key", "identity", "scope"),
    *("state", "session", "answer", "error"),
)
_STORED_IF_SET = {
    "fingerprint": "fingerprint",
    "last_reply": "last_reply",
    "worker_id": "place",
    "disconnected": "unheard",
    "died": "died",
    "is_fallback": "fallback",
    "progress": "progress",
    "ended_at": "endedAt",
}


@attrs.define(kw_only=True)
class CallRecord:
    """The record of one call. Its state changes only through `move_to`."""

    number: int
    """The call's number, from 1, in its job."""
    provider: str
    request: AgentRequest
    """The request, without its `settings`."""
    node: str
    key: str
    """The same for calls that ask the same of the same step."""
    identity: str
    scope: str
    settings_digest: str
    fingerprint: str | None = None
    part: str = ""
    """These five are its step's. Release 0.1.0 stored neither a fingerprint nor a part."""
    worker_id: str | None = None
    """The machine that makes the call, if that is not this one."""
    _state: CallState = "running"
    disconnected: bool = False
    """The job has not heard its end from that machine."""
    died: bool = False
    """The call was killed or interrupted from outside, so its session may be continued."""
    is_fallback: bool = False
    """The step's own agent was not available."""
    progress: str | None = None
    """If it has not answered: the last that it said and did, for an agent that takes over."""
    session: str | None = None
    answer: str | None = None
    last_reply: str | None = None
    error: str | None = None
    usage: tuple[Usage, ...] | None = None
    """The usage is None if it has reported nothing; empty if it is known to have cost nothing."""
    spend: Spend = attrs.Factory(lambda: Spend(calls=1))
    denials: tuple[Denied, ...] = ()
    tools: tuple[str, ...] = ()
    messages: tuple[str, ...] = ()
    """The messages from the user that the agent has, in its prompt or since."""
    ended_at: int | None = None
    """The end, in epoch milliseconds. Only a call from a backup has it, since that has no
    folder."""

    @property
    def state(self) -> CallState:
        return self._state

    @property
    def folder(self) -> Path:
        return Path(self.request.folder)

    def move_to(self, state: CallState) -> None:
        if state != self._state and state not in TRANSITIONS[self._state]:
            raise RuntimeError(f"call {self.number} cannot go from {self._state} to {state}")
        self._state = state

    def put_in(self, job_folder: Path) -> None:
        """Name its folder anew, since the config dir may have moved."""
        self.request = attrs.evolve(self.request, folder=str(job_folder / f"call-{self.number:d}"))

    def to_json(self) -> dict[str, Any]:
        request = attrs.asdict(self.request, recurse=False)
        del request["settings"], request["mcp_servers"]
        optional = ((key, getattr(self, name)) for name, key in _STORED_IF_SET.items())
        return {
            **{name: getattr(self, name) for name in _STORED_AS_IS},
            **{key: value for key, value in optional if value not in (None, False)},
            "request": request,
            "settings": self.settings_digest,
            "part": self.part,
            "usage": None if self.usage is None else [model._asdict() for model in self.usage],
            "spend": self.spend._asdict(),
            "denials": [list(denied) for denied in self.denials],
            "tools": list(self.tools),
            "messages": list(self.messages),
        }

    @classmethod
    def from_json(cls, data: Mapping[str, Any]) -> CallRecord:
        request, usage = data["request"], data["usage"]
        if data["state"] not in TRANSITIONS:
            raise ValueError(f"a call has the unknown state {data['state']!r}")
        return cls(
            **{name: data[name] for name in _STORED_AS_IS},
            **{name: data[key] for name, key in _STORED_IF_SET.items() if key in data},
            request=AgentRequest(**{**request, "allowed_tools": tuple(request["allowed_tools"])}),
            settings_digest=data["settings"],
            part=data.get("part", ""),
            usage=None if usage is None else tuple(Usage(**model) for model in usage),
            spend=Spend(**data["spend"]),
            denials=tuple(Denied(*denied) for denied in data["denials"]),
            tools=tuple(data["tools"]),
            messages=tuple(data.get("messages", ())),
        )
