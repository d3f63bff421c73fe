"""The keys that this plugin adds to the data of nodes that do work."""

from __future__ import annotations

from typing import TYPE_CHECKING, Literal

from threadle import config

if TYPE_CHECKING:
    from threadle import Setup

NODE_TYPES = ("agent-def", "command", "custom", "knot", "context", "live-handoff")


@config
class Isolation:
    isolation: Literal["worktree", "sandbox", "none"] | None = None
    """worktree: work in a copy of the project. sandbox: in a copy, and confined to it. none: in
    the project, even if handed a tree."""
    edits: bool | None = None
    """Whether what it changes in a worktree is kept. By default it is, except for a command."""


def prepare(option: Isolation, setup: Setup) -> None:
    if option.edits:
        setup.edits()
    if option.isolation in ("worktree", "sandbox"):
        from threadle_git.preflight import check_worktrees
        from threadle_git.sandboxed import check_sandbox

        check_worktrees(setup)
        check_sandbox(option.isolation, setup)
