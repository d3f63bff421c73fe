"""Writes to a stream, keeping users' and agents' text from acting on the terminal."""

from __future__ import annotations

import json
import os
import re
import shutil
import textwrap
import time
from collections.abc import Callable, Iterable, Sequence
from typing import TextIO

_STYLES = {"bold": "1", "dim": "2", "red": "31", "green": "32", "yellow": "33", "cyan": "36"}
_COLOURS = re.compile(r"\x1b\[[0-9;]*m")
_CONTROLS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def harmless(text: str) -> str:
    """The text without colour codes, and with any other control character spelled out."""
    if not _CONTROLS.search(text):
        return text
    plain = _COLOURS.sub("", text.replace("\r\n", "\n"))
    return _CONTROLS.sub(lambda control: ascii(control[0])[1:-1], plain)


def wrapped(text: str, margin: int = 0) -> str:
    """Long lines broken between words, to fit the terminal less `margin`."""
    width = max(20, shutil.get_terminal_size().columns - margin)
    wrapper = textwrap.TextWrapper(width, break_long_words=False, break_on_hyphens=False)
    lines = harmless(text).split("\n")
    return "\n".join(wrapper.fill(line) if len(line) > width else line for line in lines)


def time_since(epoch_ms: float) -> str:
    seconds = max(0, time.time() - epoch_ms / 1000)
    for unit, size in (("d", 86400), ("h", 3600), ("m", 60)):
        if seconds >= size:
            return f"{seconds // size:.0f}{unit}"
    return f"{seconds:.0f}s"


class Output:
    spool: Callable[[Output, str], None] | None = None

    def __init__(self, stream: TextIO) -> None:
        self._stream = stream
        self.is_terminal = stream.isatty()
        self.can_draw = self.is_terminal and os.environ.get("TERM", "dumb") != "dumb"
        self._coloured = self.can_draw and not os.environ.get("NO_COLOR")

    def styled(self, text: str, style: str | None = None) -> str:
        text = harmless(text)
        return f"\x1b[{_STYLES[style]}m{text}\x1b[0m" if style and self._coloured else text

    def line(self, text: str = "", style: str | None = None) -> None:
        self.write(self.styled(text, style) + "\n")

    def json(self, document: object) -> None:
        self.write(json.dumps(document, check_circular=False) + "\n")

    def table(self, header: Sequence[str], rows: Iterable[Sequence[object]], empty: str) -> None:
        cells = [
            [" ".join(harmless(str(c)).split()) if c or c == 0 else "—" for c in row]
            for row in rows
        ]
        if not cells:
            self.line(f"(no {empty})")
            return
        widths = [max(map(len, column)) for column in zip(header, *cells, strict=True)]
        for row in (header, *cells):
            padded = (cell.ljust(width) for cell, width in zip(row, widths, strict=True))
            line = "  ".join(padded).rstrip()
            if self.is_terminal and wrapped(line) != line:
                # A row that the terminal would fold keeps its columns; the last goes below.
                below = wrapped(row[-1], 4).replace("\n", "\n    ")
                line = f"{line.removesuffix(row[-1]).rstrip()}\n    {below}"
            self.line(line, "bold" if row is header else None)

    def write(self, text: str) -> None:
        """Write the text as it is."""
        if self.spool:
            self.spool(self, text)
        else:
            self.write_now(text)

    def write_now(self, text: str | bytes) -> None:
        """A reader that has gone away, as `head` does, must not ruin a paid run."""
        try:
            if isinstance(text, bytes):
                self._stream.buffer.write(text)
            else:
                self._stream.write(text)
            self._stream.flush()
        except OSError as error:
            os.dup2(os.open(os.devnull, os.O_WRONLY), self._stream.fileno())
            if not isinstance(error, BrokenPipeError) and not self.is_terminal:
                raise
