"""The keys of `settings.json` that bear on every agent call."""

from __future__ import annotations

from typing import Annotated

import attrs

from threadle.structuring import Above, Between, Matches, config

Dollars = Annotated[float, Between(0)]
WholePath = Annotated[str, Matches(r"(?:/|~/)[^\x00]*", "a path that begins with / or ~/")]


@config
class Price:
    """Dollars for a million tokens. A cache price that is left out is that of input."""

    input: Dollars
    output: Dollars
    cache_read: Dollars | None = None
    cache_write: Dollars | None = None


@config
class AgentSettings:
    preferred_provider: str | None = None
    """What the provider `auto` means. Without it, the first that is installed."""
    models: dict[str, str] = attrs.field(factory=dict)
    """By provider: the model for a node that names none."""
    fallback: str | list[str] = attrs.field(factory=list)
    """Who carries on at a usage limit or an outage: `PROVIDER` or `PROVIDER:MODEL`, in order."""
    prices: dict[str, Price] = attrs.field(factory=dict)
    """By model, in dollars for a million tokens: `{"MODEL": {"input": 3, "output": 15}}`."""
    unpriced_call_usd: Dollars = 0.25
    """What a call that reports no usage counts as."""
    trusted_folders: dict[WholePath, bool] = attrs.field(factory=dict)
    """Where a project's own hooks, plugins and MCP servers may run: `{"/PATH": true}`."""
    max_agent_calls: Annotated[int, Between(1, 1024)] = 8
    """At once, over all jobs."""
    agent_silence_ms: Annotated[int, Above(0)] = 15 * 60_000
    """A CLI that is silent for this long is ended."""
    agent_timeout_ms: Annotated[int, Above(0)] = 2 * 3_600_000
    """The time limit of a call whose node sets none."""
