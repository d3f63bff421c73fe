"""Says what to do about a text that is not YAML."""

from __future__ import annotations

import re
from typing import Any

_QUOTE = "Put the whole value in quotes, or on the lines below a |."
_VALUE = r"[ \t]*(?:- +)?[\w.-]+: +"
_BY_LINE = (
    (r"(<<<<<<<|=======|>>>>>>>)", "resolve this merge conflict."),
    (r"(```)", "remove the Markdown fence round the YAML."),
    (r" *(\t)", "YAML is indented with spaces. Replace this tab."),
    (
        r"[ \t]*([\u00a0\u2000-\u200b\u3000\ufeff])",
        "this is no ordinary space. Replace it with one.",
    ),
    (_VALUE + r"(\{\{)", f'YAML takes a value that starts with "{{{{" for a mapping. {_QUOTE}'),
    (_VALUE + r"[|>][+-]? +([^#\s])", "the text of a | or a > starts on the next line."),
    (_VALUE + r"([`@%*&!,])", f"a value cannot start with this sign. {_QUOTE}"),
    (_VALUE + r"[^\s\"'\[{|>#][^#]*?(:)(?:\s|$)", f'YAML takes this ":" for a key\'s. {_QUOTE}'),
    (
        _VALUE + r"""(?:"(?:[^"\\]|\\.)*+"|'(?:[^']|'')*+'|\[[^]]*+\]) *+([^\s#,}\]])""",
        f"the value goes on after its closing quote or bracket. {_QUOTE}",
    ),
    (_VALUE + r"""[\[{][^"']*?(\{\{)""", 'inside { } or [ ], a value with "{{" needs quotes.'),
    (r"[ \t]*[\w.-]+(:)[^\s/]", 'put a space after this ":".'),
)


def explain(text: str, error: Any) -> tuple[int, str]:
    """The offset of the fault, and its cause and fix. `error` is one of PyYAML's."""
    if (mark := getattr(error, "problem_mark", None)) is None:
        offset = len(text.encode()[: error.position].decode(errors="ignore"))
        return offset, f"remove the invisible character U+{error.character:04X}."
    context, opening = error.context or "", (error.context_mark or mark).index
    if "nesting" in error.problem:
        return mark.index, "this is nested over a thousand levels deep. Flatten it."
    if "escape" in error.problem or "hexdecimal" in error.problem:
        return mark.index, r"in double quotes, write a backslash as \\. Or use single quotes."
    if "quoted scalar" in context:
        return opening, "this quote is never closed. Close it."
    # A key with no colon is noticed only on a later line.
    offset = opening if "simple key" in context else mark.index
    start = max(text.rfind("\n", 0, offset), text.rfind("\r", 0, offset)) + 1
    line = re.split(r"[\r\n]", text[start : start + 10_000], maxsplit=1)[0]
    for pattern, why in _BY_LINE:
        if found := re.match(pattern, line):
            return start + found.start(1), why
    if "flow" in context and text[opening : opening + 1] in ("[", "{"):
        return opening, "this bracket is never closed, or a comma is missing inside it."
    if "simple key" in context:
        return offset, 'this line is no "key: value". Indent it if it goes on from the one above.'
    if "mapping values" in error.problem:
        return offset, "this line is indented too far, or the key above it lacks its colon."
    if "block" in context or "document start" in error.problem:
        return offset, "this does not line up with the lines above it. Check its indentation."
    return offset, f"this is not YAML: {error.problem}."
