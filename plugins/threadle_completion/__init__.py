"""Tab completion for bash, zsh and fish."""

from __future__ import annotations

from collections.abc import Iterable

from threadle import CommandEntry, hookimpl


@hookimpl
def threadle_commands() -> Iterable[CommandEntry]:
    summary = "Print the script for tab completion in bash, zsh or fish."
    return [CommandEntry("completion", summary, f"{__name__}.command:Completion", group="Set-up")]
