"""What a caller can choose about a run. It is stored with the job."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from types import MappingProxyType
from typing import Any, NamedTuple

_NOTHING: Mapping[str, Any] = MappingProxyType({})


class RunOptions(NamedTuple):
    params: Mapping[str, str] = _NOTHING
    directory: str = "."
    approve_all: bool = False
    accept_imported: bool = False
    ephemeral: bool = False
    provider: str | None = None
    model: str | None = None
    allowed_tools: Sequence[str] = ()
    max_spend: float | None = None
    lifts_ceiling: bool = False
    """`max_spend` replaces the graph's ceiling, where otherwise the lower one holds."""
    max_tokens: int | None = None
    max_calls: int | None = None
    timeout_s: float | None = None
    max_wait_s: float | None = None
    from_nodes: Sequence[str] = ()
    only_nodes: Sequence[str] = ()
    extra: Mapping[str, Any] = _NOTHING
    """The values of plugins' run options, by id."""
    label: str | None = None
    """What lists call the job, in place of the graph's name."""
    first_directory: str | None = None
    """Set by a resume: where the job began, which differs from `directory` after a move."""
    ask: bool = False
    """An agent's permissions and questions wait for an answer, however long that takes."""
    fallback: Sequence[str] = ()
    """In place of the steps' own and the setting's. Each is `PROVIDER` or `PROVIDER:MODEL`."""

    def to_json(self) -> dict[str, Any]:
        return {**self._asdict(), "params": dict(self.params), "extra": dict(self.extra)}
