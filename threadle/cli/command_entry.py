"""How a plugin describes a command."""

from __future__ import annotations

from typing import NamedTuple


class CommandEntry(NamedTuple):
    id: str
    summary: str
    target: str
    """The `threadle.Command` subclass, as `module:Class`."""
    aliases: tuple[str, ...] = ()
    group: str = "Other"
    """Its heading in `threadle help`."""
