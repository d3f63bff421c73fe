"""How a plugin describes what it attaches to values."""

from __future__ import annotations

from collections.abc import Awaitable, Callable
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

if TYPE_CHECKING:
    from threadle.app import App


class Evidence(NamedTuple):
    kind: Literal["diff", "text"]
    title: str
    text: str


class AttachmentKind(NamedTuple):
    id: str
    """The attachment's key in `Value.attachments`."""
    describe: Callable[[App, Any], Awaitable[list[Evidence]]]
    """What a gate shows of one such attachment."""
    builds_on: Callable[[Any, Any], bool] | None = None
    """Whether the first of two includes the second. With this, inputs of which neither builds on
    the other are rivals: a gate has the user pick one."""
    source: Callable[[Any], str] | None = None
    """Who made it, in a few words: a gate adds that to a candidate's label."""
    files: Callable[[Any], object] | None = None
    """If it stands for a state of the files: JSON that is equal for equal files. Such an attachment
    goes from a step to those that wait for it, and is part of their fingerprints."""
