"""Writes JSON data as YAML that a person would have typed."""

from __future__ import annotations

import json
import re
from typing import Any

_WIDEST_INLINE = 80
_UNSEEN = "\x00-\x08\x0b-\x1f\x7f-\x9f\u2028\u2029\ufeff\ufffe\uffff"
_NEEDS_ESCAPES = re.compile(f"[{_UNSEEN}]")
# What some reader of YAML would take for another type, or for structure.
_NOT_PLAIN = re.compile(
    r"""^$|^[\s,\[\]{}#&*!|>'"%@`]|^[-?:](\s|$)|^(---|\.\.\.)|[:\s]$|:\s|\s#|[\t\n]"""
    r"|^(true|false|yes|no|on|off|null|~|<<|=|[-+]?\.(inf|nan))$"
    r"|^[-+]?(0[box][0-9a-f_]+|[0-9.][0-9_.:]*(e[-+]?[0-9]+)?)$|^[0-9]{4}-[0-9]+-[0-9]+",
    re.IGNORECASE,
)


def to_yaml(data: dict[str, Any] | list[Any], indent: int = 0) -> str:
    """Whole lines, each indented by at least `indent` spaces."""
    if isinstance(data, dict):
        return "".join(_entry(f"{inline(key)}:", each, indent) for key, each in data.items())
    return "".join(_entry("-", each, indent) for each in data)


def inline(value: Any, *, in_flow: bool = False) -> str:
    """The value as YAML, on one line. `in_flow` is for a place inside `{ }` or `[ ]`."""
    if isinstance(value, dict):
        pairs = (f"{inline(k, in_flow=True)}: {inline(v, in_flow=True)}" for k, v in value.items())
        return f"{{{', '.join(pairs)}}}"
    if isinstance(value, list):
        return f"[{', '.join(inline(each, in_flow=True) for each in value)}]"
    if not isinstance(value, str):
        return json.dumps(value)
    return _inline_text(value, in_flow)


def _inline_text(text: str, in_flow: bool) -> str:
    # Half of a surrogate pair cannot be written in YAML, even escaped.
    text = text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    is_plain = not (_NOT_PLAIN.search(text) or (in_flow and re.search(r"[][{},:?]", text)))
    if not _NEEDS_ESCAPES.search(text):
        if is_plain:
            return text
        if re.search(r'["\\]', text) and not re.search("['\n\t]", text):
            return f"'{text}'"
    quoted = json.dumps(text, ensure_ascii=False)
    return _NEEDS_ESCAPES.sub(lambda char: f"\\u{ord(char[0]):04x}", quoted)


def _entry(opening: str, value: Any, indent: int) -> str:
    margin = " " * indent
    if isinstance(value, str) and _suits_a_block(value):
        lines = value.removesuffix("\n").split("\n")
        body = "".join(f"{margin}  {line}\n" if line else "\n" for line in lines)
        return f"{margin}{opening} {'|' if value.endswith(chr(10)) else '|-'}\n{body}"
    if not isinstance(value, dict | list) or _suits_a_line(value, indent + len(opening)):
        return f"{margin}{opening} {inline(value)}\n"
    body = to_yaml(value, indent + 2)
    return f"{margin}- {body[indent + 2 :]}" if opening == "-" else f"{margin}{opening}\n{body}"


def _suits_a_block(text: str) -> bool:
    is_odd = text[:1].isspace() or text.endswith("\n\n") or re.search("[\ud800-\udfff]", text)
    return "\n" in text and not (is_odd or _NEEDS_ESCAPES.search(text))


def _suits_a_line(value: dict[str, Any] | list[Any], used: int) -> bool:
    """A short collection of words and numbers."""
    members = list(value.values() if isinstance(value, dict) else value)
    if any(isinstance(each, dict | list) and each for each in members):
        return False
    if any(isinstance(each, str) and re.search(r"\s", each) for each in members):
        return False
    return not value or used + len(inline(value)) < _WIDEST_INLINE
