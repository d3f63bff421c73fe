"""The sessions that an agent's own program keeps, and how a provider reads them."""

from __future__ import annotations

import abc
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, Literal, NamedTuple

LiveStatus = Literal["running", "waiting", "idle"]

Bookmark = Any
"""A reader's own JSON: where to go on reading a source. None is its start."""


class Source(NamedTuple):
    """Where one session is kept: a file, or its rows of a database."""

    session: str
    path: str
    stamp: str
    """Differs whenever the session's content may."""
    size: int
    """About how many bytes reading it takes."""


class SessionFacts(NamedTuple):
    """Times are epoch milliseconds. None is unknown."""

    directory: str | None = None
    title: str | None = None
    agent: str | None = None
    model: str | None = None
    parent: str | None = None
    """For a subagent, the session that started it."""
    forked_from: str | None = None
    created: int | None = None
    updated: int | None = None


class Charge(NamedTuple):
    """What one response used. It has the fields of `Usage`, in their order."""

    id: str
    """The same in every row, fork and resume that repeats the response."""
    time: int
    model: str
    input: int
    output: int
    cache_read: int
    cache_write: int
    usd: float | None = None
    cache_write_1h: int = 0
    web_searches: int = 0
    mode: str = ""
    context: int = 0
    """The size of the prompt. If 0, its input is taken, cached or not."""
    is_sum: bool = False
    """The charge stands for several responses. Their context is unknown, and a later count replaces
    it."""


class Scan(NamedTuple):
    facts: SessionFacts
    """The facts of the whole session so far."""
    charges: Sequence[Charge]
    """The charges past the bookmark. One may be given again, with higher counts."""
    bookmark: Bookmark
    from_start: bool
    """The bookmark was None or no longer held: the source was rewritten or shortened."""
    flaws: Sequence[str]
    """One line for each record past the bookmark that could not be read."""
    flaws_last: bool = False
    """None of them can heal, as a half-written line does. Else the source is read anew."""


class MessageBlock(NamedTuple):
    kind: Literal["text", "thinking", "tool_call", "tool_result"]
    text: str
    """The block's text. For a call, its arguments as JSON."""
    tool: str | None = None


class TouchedFile(NamedTuple):
    path: str
    operation: Literal["read", "write", "edit", "delete"]


class Message(NamedTuple):
    role: Literal["user", "assistant", "system", "tool"]
    time: int | None
    blocks: Sequence[MessageBlock]
    files: Sequence[TouchedFile] = ()


class TranscriptPage(NamedTuple):
    messages: Sequence[Message]
    bookmark: Bookmark
    """Goes on after the last of them."""
    from_start: bool
    """The reading began again, as in `Scan`; true for the first page at most."""
    flaws: Sequence[str]


class SessionReader(abc.ABC):
    """Never writes to the store. Its methods block; a reader is pickled to scan in other processes.

    A store that is absent is empty. One that cannot be read just now raises `ThreadleError`.
    """

    @abc.abstractmethod
    def folders(self) -> Sequence[Path]:
        """Where its sessions, and their live state, change. They may not exist yet."""

    @abc.abstractmethod
    def sources(self) -> Iterable[Source]:
        """All sessions, subagents too, without reading their content."""

    def source(self, session: str) -> Source | None:
        """`session` is the user's text: it may hold anything."""
        return next((each for each in self.sources() if each.session == session), None)

    @abc.abstractmethod
    def scan(self, source: Source, bookmark: Bookmark = None) -> Scan:
        """Facts and usage alone, which is much quicker than `pages`."""

    @abc.abstractmethod
    def pages(self, source: Source, bookmark: Bookmark = None) -> Iterator[TranscriptPage]:
        """The transcript past the bookmark, in order, a megabyte or so at a time; at least one."""

    def statuses(self) -> Mapping[str, LiveStatus]:
        """The live statuses, by session. One that is left out is idle."""
        return {}
