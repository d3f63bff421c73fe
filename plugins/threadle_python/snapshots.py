"""Keeps a worktree that an edit has moved from starting with changes that are applied later."""

from __future__ import annotations

from threadle import Step
from threadle.sdk.flows.link import Message
from threadle_python.scopes import Scope


class Snapshots:
    """Worktrees are counted from the last apply, since each apply changes the project's files."""

    def __init__(self, host: Step) -> None:
        self._run = host.run

    def stand_in(self, scope: Scope) -> Message | None:
        """For a new worktree: the one before it, if the project holds a later apply by now."""
        if scope.snapshot is None:
            return None
        later = self._run.journal.record(self._run.job.id, "part", _key(scope))
        return None if later is None else scope.snapshot

    def note_apply(self, scope: Scope | None) -> None:
        while scope:
            self._run.writer.record("part", _key(scope), {})
            scope.applies, scope.snapshot = scope.applies + 1, None
            scope = scope.outer


def _key(scope: Scope) -> str:
    return f"apply {scope.applies} in {scope.identity}"
