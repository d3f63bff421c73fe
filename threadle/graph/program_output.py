"""A program's output stays whole on a wire. Only what an agent is sent of it is shortened."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import NamedTuple

from threadle.graph.value_types import js_trim

_COLOURS = r"\x1b\[[0-9;]*m"
_EDGE_CHARS = 40


class ProgramOutput(NamedTuple):
    """Describes what a program printed, so that it can be found in a text that is made from it."""

    start: str
    end: str
    length: int
    """These three leave out the white space round it, which a node may trim."""
    prompt_chars: int
    """The most of it that goes into a prompt."""
    note: str = ""
    """What an agent is told beside it, if the program failed."""
    line_end: str = ""
    """The final line ending, which the text on the wire lacks."""

    @staticmethod
    def of(text: str, prompt_chars: int, note: str = "", line_end: str = "") -> ProgramOutput:
        text = js_trim(text)
        edge = min(_EDGE_CHARS, len(text) // 2)
        start, end = text[:edge], text[len(text) - edge :]
        return ProgramOutput(start, end, len(text), prompt_chars, note, line_end)

    def describes(self, text: str) -> bool:
        return self[:3] == ProgramOutput.of(text, 0)[:3]

    @staticmethod
    def excerpt(text: str, most: int) -> str:
        """The output's ends, without colours: a compiler's first error, and a test run's
        summary."""
        if (lost := len(text) - most) > 0:
            head, tail = text[: most // 4], text[lost + most // 4 :]
            text = f"{head}\n[… {lost} characters left out …]\n{tail}"
        return re.sub(_COLOURS, "", text)


def for_prompt(text: str, outputs: Sequence[ProgramOutput]) -> str:
    """`text` with each long output in it shortened, and the rest, such as instructions, whole."""
    long = {each[:3]: each for each in outputs if each.length > each.prompt_chars}
    is_rewritten = False
    for output in sorted(long.values(), key=lambda each: -each.length):
        text, count = _shorten(text, output)
        is_rewritten |= not count
    if is_rewritten:
        # A node on the way has changed it, so only the text as a whole can be shortened.
        text = ProgramOutput.excerpt(text, sum(each.prompt_chars for each in long.values()))
    notes = "\n".join(dict.fromkeys(each.note for each in outputs if each.note))
    if not (notes or js_trim(text) or all(each.length for each in outputs)):
        return "The command passed with no output."
    return "\n\n".join(filter(None, (re.sub(_COLOURS, "", text), notes)))


def _shorten(text: str, output: ProgramOutput) -> tuple[str, int]:
    between = output.length - len(output.start) - len(output.end)
    pattern = f"(?s){re.escape(output.start)}.{{{between}}}{re.escape(output.end)}"
    return re.subn(pattern, lambda found: output.excerpt(found[0], output.prompt_chars), text)
