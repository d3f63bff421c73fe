"""What a step may know of its run so far."""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    pass


class RunFacts(NamedTuple):
    spend_usd: float
    elapsed_ms: float
    failures: int
    """Nodes that failed without ending the run."""
