"""Prints a patch in the colours of a diff."""

from __future__ import annotations

from threadle.cli.output import Output

_COLOURS = {"+": "green", "-": "red", "@": "cyan"}


def show_patch(out: Output, patch: str) -> None:
    for line in patch.removesuffix("\n").split("\n"):
        out.line(line, _COLOURS.get(line[:1]))
