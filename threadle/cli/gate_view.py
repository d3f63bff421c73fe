"""A gate's evidence and candidates, as a terminal shows them."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

_DIFF_STYLES = {"+": "green", "-": "red", "@": "cyan", "d": "bold"}
_MOST_PIECES = 12

Line = tuple[str, str | None]


def evidence_lines(gate: Mapping[str, Any], most: int | None) -> Iterator[Line]:
    """Each with its style. `most` is the number of lines for one piece; None shows all."""
    yield from _pieces(gate["evidence"], most)
    for number, candidate in enumerate(gate["candidates"], 1):
        yield f"━━ candidate {number}: {candidate['label']}", "bold"
        yield from _lines("text", candidate["text"], most)
        yield from _pieces(candidate["evidence"], most)


def answer_lines(gate: Mapping[str, Any]) -> Iterator[str]:
    """The answers that a question offers."""
    for number, choice in enumerate(gate["choices"], 1):
        yield f"{number}. {choice}"
    if gate["default"]:
        yield f"default: {gate['default']}"


def _pieces(evidence: Sequence[Mapping[str, str]], most: int | None) -> Iterator[Line]:
    shown = evidence if most is None else evidence[:_MOST_PIECES]
    for piece in shown:
        yield f"── {piece['title']}", "cyan"
        yield from _lines(piece["kind"], piece["text"], most)
    if len(shown) < len(evidence):
        yield f"── and {len(evidence) - len(shown)} more", "cyan"


def _lines(kind: str, text: str, most: int | None) -> Iterator[Line]:
    lines = text.rstrip("\n").split("\n") if text else []
    for line in lines[:most]:
        yield f"│ {line}", _DIFF_STYLES.get(line[:1]) if kind == "diff" else None
    if most is not None and len(lines) > most:
        yield f"… {len(lines) - most} more lines", "dim"
