"""Takes in what a node's process writes."""

from __future__ import annotations

import codecs
from collections.abc import Callable

from threadle import StepError
from threadle.shortening import last_part

MAX_CHARS = 4_194_304
_LOGGED_CHARS = 100_000
_ENTRY_CHARS = 3000
_TAIL_CHARS = 2000


class Stream:
    """Holds up to a limit and, with `log`, shows the lines as they come."""

    def __init__(
        self, what: str, log: Callable[[str], None] | None = None, limit: int = MAX_CHARS
    ) -> None:
        self._what = what
        self._log = log
        self._limit = limit
        self._decoder = codecs.getincrementaldecoder("utf-8")("surrogateescape")
        self._pieces: list[str] = []
        self._length = 0
        self._unlogged = ""

    def take(self, chunk: bytes) -> None:
        text = self._decoder.decode(chunk)
        logging = self._length < _LOGGED_CHARS
        self._pieces.append(text)
        self._length += len(text)
        if self._length > self._limit:
            raise StepError(f"{self._what} is over the limit of {self._limit} characters")
        if self._log and logging:
            lines, _, self._unlogged = (self._unlogged + text).rpartition("\n")
            self._show(lines)

    def close(self) -> None:
        """Log what has not been: a last line with no end, or the tail of a flood."""
        if self._log:
            self._show(self._unlogged if self._length < _LOGGED_CHARS else self.tail)

    @property
    def is_empty(self) -> bool:
        return not self._pieces

    @property
    def text(self) -> str:
        """Less one line ending."""
        text = "".join(self._pieces) + self._decoder.decode(b"", final=True)
        return text.removesuffix("\r\n") if text.endswith("\r\n") else text.removesuffix("\n")

    @property
    def tail(self) -> str:
        return last_part(self.text, _TAIL_CHARS)

    def _show(self, lines: str) -> None:
        # The run's log cuts a long entry, so a burst goes in as several.
        while self._log and lines:
            cut = _ENTRY_CHARS
            if len(lines) > cut:
                cut = lines.rfind("\n", 0, cut) + 1 or cut
            self._log(lines[:cut].removesuffix("\n"))
            lines = lines[cut:]
