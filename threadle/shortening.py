"""Cuts texts and lists down for a message or a table."""

from __future__ import annotations

from collections.abc import Sequence


def shortened(text: str, most: int) -> str:
    """The text's start, in at most `most` characters."""
    return text if len(text) <= most else f"{text[: most - 1]}…"


def last_part(text: str, most: int) -> str:
    """The text's end, in at most `most` characters."""
    return text if len(text) <= most else f"…{text[len(text) - most + 1 :]}"


def one_line(text: str | None, most: int) -> str:
    return shortened(" ".join((text or "").split()), most)


def first_few(names: Sequence[str], most: int) -> str:
    return ", ".join(names[:most]) + ", …" * (len(names) > most)
