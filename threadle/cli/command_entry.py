"""How a plugin describes a command."""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    pass


class CommandEntry(NamedTuple):
    id: str
    summary: str
    target: str
    """The `threadle.Command` subclass, as `module:Class`."""
    aliases: tuple[str, ...] = ()
