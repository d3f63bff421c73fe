"""What the routes take and return. Times are epoch milliseconds."""

from __future__ import annotations

from typing import Annotated, Literal

from threadle import Between, config
from threadle.agents.stored import LiveStatus
from threadle_sessions.usage import By

Role = Literal["user", "assistant", "system", "tool"]
Operation = Literal["read", "write", "edit", "delete"]


@config
class SessionsQuery:
    q: str | None = None
    """Words that its title, id or directory must hold."""
    provider: str | None = None
    project_dir: str | None = None
    """Only those in or below it."""
    status: LiveStatus | None = None
    limit: Annotated[int, Between(1, 10_000)] = 200
    offset: Annotated[int, Between(0, 1_000_000_000)] = 0


@config
class SessionName:
    name: str
    """`PROVIDER:ID`, an id, its unique start, or `last`."""
    project_dir: str | None = None
    """For `last`; the server's own by default."""
    deleted_too: bool = False


@config
class TranscriptQuery:
    offset: int = 0
    """A negative one counts from the end."""
    limit: Annotated[int, Between(1, 10_000)] = 500


@config
class SearchQuery:
    q: str
    limit: Annotated[int, Between(1, 10_000)] = 20
    prefix: bool = False
    """The last word may be only begun, if it has three characters and no space after it."""


@config
class UsageQuery:
    by: By = "day"
    since: str | None = None
    """The first day, in the server's time zone: `2026-03-31`, `today`, or `7d` ago."""
    until: str | None = None
    """The last day."""


@config
class UsageTotals:
    input_tokens: int
    output_tokens: int
    cache_creation_tokens: int
    cache_read_tokens: int
    cost_usd: float
    estimate: bool
    """Some of the cost is not the provider's own figure."""
    unknown_models: list[str]
    """Priced at the table's high end."""
    calls_without_usage: int
    """Charged at the flat figure of the settings."""


@config
class UsageRow(UsageTotals):
    """Has the one key that was grouped by. A null workflow is work done by hand."""

    day: str | None = None
    project: str | None = None
    model: str | None = None
    provider: str | None = None
    workflow: str | None = None


@config
class UsageReport:
    by: By
    totals: UsageTotals
    rows: list[UsageRow]
    warnings: list[str]


@config
class UsageCsv:
    csv: str


@config
class StoredSession:
    provider: str
    id: str
    kind: Literal["session", "subagent"]
    title: str | None
    project_dir: str | None
    status: LiveStatus
    agent: str | None
    model: str | None
    created_at: int | None
    updated_at: int | None
    parent_id: str | None
    forked_from: str | None
    subagents: int
    workflow: str | None
    """The one that began it."""
    job_id: str | None
    tokens_in: int | None
    tokens_out: int | None
    cost: float | None
    usage: UsageTotals | None
    """Its own, without subagents' and without the history that a fork copied."""
    forgotten: bool
    flaws: list[str]


@config
class SessionWarnings:
    warnings: list[str]


@config
class MessageBlock:
    kind: Literal["text", "thinking", "tool_call", "tool_result"]
    text: str
    tool: str | None


@config
class MessageFile:
    path: str
    operation: Operation


@config
class SessionMessage:
    index: int
    role: Role
    time: int | None
    blocks: list[MessageBlock]
    files: list[MessageFile]


@config
class TranscriptPage:
    total: int
    offset: int
    messages: list[SessionMessage]
    flaws: list[str]


@config
class SessionFile:
    path: str
    operations: list[Operation]


@config
class OpenCommand:
    command: str | None
    """For a POSIX shell. Null for a subagent, and if the provider knows none."""


@config
class ForgottenSession:
    provider: str
    id: str
    subagents: int
    jobs: list[str]
    """Those that made calls in it. Until pruned, they keep their own prompts and answers."""


@config
class SnippetMatch:
    """In code points."""

    start: int
    end: int


@config
class SearchHit:
    provider: str
    session_id: str
    title: str | None
    project_dir: str | None
    parent_id: str | None
    message_index: int
    role: Role
    time: int | None
    snippet: str
    matches: list[SnippetMatch]


@config
class SearchResults:
    results: list[SearchHit]
    complete: bool
    """False while the text is still being indexed; the event `sessions.indexed` follows."""
    warnings: list[str]
