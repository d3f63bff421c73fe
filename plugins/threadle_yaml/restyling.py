"""Writes a new text in the style of the YAML scalar that it replaces."""

from __future__ import annotations

import difflib
import json
import re
from collections.abc import Iterator

import yaml

from threadle_yaml.emitting import inline
from threadle_yaml.tree import Scalar

_MOST_WORDS = 20_000


def restyled(written: str, old: Scalar, new: str, indent: int, *, in_flow: bool) -> str | None:
    """What to put in place of `written`, under a key at `indent`. None if its style cannot."""
    opening, closing = ("{k: ", "}\n") if in_flow else (" " * indent + "k: ", "\n")
    for candidate in _candidates(written, old, new, in_flow):
        try:
            if yaml.load(opening + candidate + closing, yaml.CBaseLoader) == {"k": new}:
                return candidate
        except (yaml.YAMLError, UnicodeError):
            continue
    return None


def _candidates(written: str, old: Scalar, new: str, in_flow: bool) -> Iterator[str]:
    newline = "\r\n" if "\r\n" in written else "\n"
    if old.style in ("|", ">"):
        if not (parts := re.fullmatch(r"[|>][-+]?(\s.*?\n|\n)(?:\s*\n)?( +)(.*)", written, re.S)):
            return
        header = old.style + ("" if new.endswith("\n") else "-") + parts[1]
        margin, body = parts[2], parts[3]
        if old.style == ">" and (rewrapped := _rewrapped(body, old.text, new, newline + margin)):
            yield header + margin + rewrapped
        lines = new.removesuffix("\n").split("\n")
        yield "|" + header[1:] + newline.join(line and margin + line for line in lines)
        return
    quote = old.style if old.style in ("'", '"') else ""
    if margins := re.findall(r"\r?\n +", written):
        body = written.removeprefix(quote).removesuffix(quote)
        if rewrapped := _rewrapped(body, old.text, new, margins[-1]):
            yield quote + rewrapped + quote
    if quote == '"':
        yield json.dumps(new, ensure_ascii=False)
    elif quote and "\n" not in new:
        yield "'" + new.replace("'", "''") + "'"
    if "\n" not in new or in_flow:
        yield inline(new, in_flow=in_flow)


def _rewrapped(written: str, old: str, new: str, line_break: str) -> str | None:
    """For a text that the file wraps over several lines: it goes on breaking where it did."""
    raw, was, now = (re.split(r"(\s+)", text.strip()) for text in (written, old, new))
    if raw[::2] != was[::2] or max(len(was), len(now)) > _MOST_WORDS:
        return None
    blank_line, pieces = line_break.rstrip(" "), []
    for tag, first, last, start, end in difflib.SequenceMatcher(None, was, now).get_opcodes():
        if tag == "equal":
            pieces += raw[first:last]
            continue
        for piece in now[start:end]:
            pieces.append(blank_line * piece.count("\n") + line_break if "\n" in piece else piece)
    return "".join(pieces)
