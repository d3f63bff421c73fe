"""The node types as the palette sees them. Every run imports this, so their code is elsewhere."""

import pkgutil
from collections.abc import Callable
from typing import Annotated, Any, Literal

import attrs

from threadle import Above, Between, Look, Matches, NodeType, Picker, config
from threadle.graph.node_type import Keeps, Wires

Kind = Literal["distilled-summary", "transcript-excerpt", "files"]
Role = Literal["user", "assistant", "system", "tool"]
ATTACHMENT = "context"
"""Its value is the hash of the payload that the text came from."""
HASH = "[0-9a-f]{64}"


@config
class SessionRef:
    provider: str = "auto"
    """The tool that keeps the session."""
    session_id: str = ""
    """A session node without one takes the run's (in a terminal: --session)."""


@config
class Snapshot:
    title: str | None = None
    agent: str | None = None
    """The agent that a message is sent to."""
    project_dir: str | None = None
    """Only shown: a session goes on in the project that its tool has on record."""


@config
class SubagentRunConfig:
    ref: SessionRef = attrs.field(factory=SessionRef)
    label: str | None = None
    snapshot: Snapshot | None = None
    resolved: bool = False


@config
class SessionConfig(SubagentRunConfig):
    mode: Literal["continue", "fork"] = "continue"
    """Add to the session itself, or leave it as it is and go on in a copy."""
    model: str | None = None
    """For a message that this node sends. Left out, it is the CLI's own choice."""
    access: Literal["read", "edit", "full"] | None = None
    """Look only, change the project's files, or do anything with no sandbox."""
    allowed_tools: list[str] = attrs.field(factory=list)
    """Rules such as Bash(pytest:*) or WebFetch."""
    timeout_ms: Annotated[int, Above(0)] | None = None


@config
class Extraction:
    roles: list[Role] = attrs.field(factory=lambda: ["user", "assistant"])
    """Excerpt: whose messages to keep. System messages always are."""
    include_thinking: bool = False
    """Excerpt: keep the model's reasoning."""
    include_tool_calls: Literal["none", "names", "full"] = "names"
    """Excerpt: leave tool calls out, give each a line, or keep them whole with their results."""
    range: list[Annotated[int, Between(0)]] | None = None
    """Excerpt: the first and the last message to keep, counted from 0."""
    max_chars: Annotated[int, Above(0)] | None = None
    """Excerpt: cut it after this many characters."""
    provider: str | None = None
    """Summary: who writes it. Left out, it is whichever is installed."""
    model: str | None = None
    """Summary: left out, it is the CLI's own choice."""
    extra_instructions: str | None = None
    """Summary: what else to ask for. It may use {{param:NAME}}."""
    snapshot_contents: bool = False
    """Files: add each changed text file of the project as it is now, except for secrets."""


@config
class ContextConfig:
    kind: Kind = "distilled-summary"
    """A brief that an agent writes, the transcript itself, or the files that it touched."""
    label: str | None = None
    config: Extraction = attrs.field(factory=Extraction)
    payload_hash: Annotated[str, Matches(f"({HASH})?", "a hash from `threadle library`")] | None = (
        None
    )
    """The payload of the library to give when no session arrives."""


@config
class WaitIdleConfig:
    label: str | None = None
    timeout_ms: Annotated[int, Between(1000, 300_000)] = 60_000
    on_timeout: Literal["park", "skip", "abort"] = "park"
    """If the session is still busy then: ask you, pass nothing on, or fail."""


@config
class ChatPartner:
    provider: str
    """Such as claude-code, or auto for whichever is installed."""
    name: str = "default"


@config
class LiveHandoffConfig:
    label: str | None = None
    ref: ChatPartner | None = None
    """Who opens a new session with the text, if no session arrives."""
    model: str | None = None
    """Left out, it is the CLI's own choice."""
    handoff_kind: Literal["distilled-summary", "transcript-excerpt"] = "distilled-summary"
    """What is passed on when you hand over."""


def _lazy(name: str) -> Callable[[Any, Any], Any]:
    return lambda config, within: pkgutil.resolve_name(f"threadle_context.nodes.{name}")(
        config, within
    )


def _complete_session(data: dict[str, Any]) -> dict[str, Any]:
    return {**data, "ref": {"provider": "auto", "sessionId": "", **data.get("ref", {})}}


def _complete_context(data: dict[str, Any]) -> dict[str, Any]:
    kind = data.get("kind", "distilled-summary")
    return {**data, "kind": kind, "config": {**data.get("config", {}), "kind": kind}}


def _complete_handoff(data: dict[str, Any]) -> dict[str, Any]:
    ref = data.get("ref")
    return {**data, "ref": {"name": "default", "source": "builtin", **ref}} if ref else data


NODE_TYPES = (
    NodeType(
        "session",
        "A session of one of your tools. Text wired in continues or forks it; so does an agent.",
        SessionConfig,
        _lazy("session:run"),
        _lazy("session:prepare"),
        title=lambda held: held.label or "session",
        look=Look(
            name="Session",
            glyph="◎",
            category="Sessions",
            card=("ref.sessionId", "mode"),
            advanced=("snapshot", "resolved", "allowedTools", "timeoutMs"),
            labels={"ref.sessionId": "Session"},
            pickers={
                "ref.sessionId": Picker(
                    "/api/sessions",
                    {"ref.sessionId": "id", "ref.provider": "provider"}
                    | {"snapshot.title": "title", "snapshot.projectDir": "projectDir"},
                    ("title", "id"),
                    ("projectDir",),
                    palette="Sessions",
                )
            },
        ),
        complete=_complete_session,
    ),
    NodeType(
        "subagent-run",
        "The work of one subagent of a session, to take context or its last reply from.",
        SubagentRunConfig,
        _lazy("session:run"),
        _lazy("session:prepare_subagent"),
        title=lambda held: held.label or "subagent-run",
        wires=Wires(max_in=1, fed_by=("session",), role_in="child"),
        look=Look(
            name="Subagent run",
            glyph="↳",
            category="Sessions",
            card=("ref.sessionId",),
            advanced=("snapshot", "resolved"),
            labels={"ref.sessionId": "Subagent"},
        ),
        complete=_complete_session,
    ),
    NodeType(
        "context",
        "Turns a session into text for another agent: a summary, an excerpt or its files.",
        ContextConfig,
        _lazy("context:run"),
        _lazy("context:prepare"),
        title=lambda config: config.label or "context",
        templates=("config",),
        wires=Wires(
            max_in=1,
            fed_by=("agent-def", "session", "subagent-run", "wait-idle", "live-handoff"),
            never_feeds=("output",),
            role_in="extract",
            role_out="inject",
        ),
        look=Look(
            name="Context",
            glyph="❖",
            category="Sessions",
            card=("kind", "payloadHash"),
            multiline=("config.extraInstructions",),
            labels={"payloadHash": "Payload"},
            pickers={
                "payloadHash": Picker(
                    "/api/payloads",
                    {"payloadHash": "hash", "kind": "kind", "config.kind": "kind"},
                    ("title", "preview"),
                    ("kind",),
                    palette="Library",
                )
            },
        ),
        keeps=Keeps(("payloadHash",), lambda found: {"payloadHash": found}, True, ATTACHMENT),
        complete=_complete_context,
    ),
    NodeType(
        "wait-idle",
        "Waits until the agent in a session has finished its turn.",
        WaitIdleConfig,
        _lazy("wait_idle:run"),
        _lazy("wait_idle:prepare"),
        title=lambda config: config.label or "wait for idle",
        look=Look("Wait for idle", "◷", "Sessions", card=("timeoutMs", "onTimeout")),
        needs_wire=True,
        wires=Wires(max_in=1, max_out=1),
    ),
    NodeType(
        "live-handoff",
        "Lets you chat with a session, then passes its summary or an excerpt on.",
        LiveHandoffConfig,
        _lazy("live_handoff:run"),
        _lazy("live_handoff:prepare"),
        title=lambda config: config.label or "live handoff",
        look=Look(
            name="Live handoff",
            glyph="⇄",
            category="Sessions",
            card=("ref.provider", "handoffKind"),
            start={"ref": {"provider": "auto"}},
        ),
        asks_user=True,
        wires=Wires(max_in=1, max_out=1),
        complete=_complete_handoff,
    ),
)
