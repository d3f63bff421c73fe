"""Reads JSON that a person may have typed, and says where it is broken."""

from __future__ import annotations

import json
import math
import re
from collections.abc import Iterator
from typing import Any

from threadle.errors import Problem
from threadle.graph.value_types import parse_json

MAX_NESTING = 100
"""All that walks a document may recurse."""

_NUMBER = r"-?[0-9]++(?:\.[0-9]++)?(?:[eE][+-]?[0-9]++)?"
_TOKEN = r'("(?:[^"\\]++|\\.)*+")(\s*+:)?|[][{}]|NaN|-?Infinity|' + _NUMBER
_STRING = r'("(?:[^"\\]++|\\.)*+"?)'
_COMMENT = _STRING + r"|//[^\r\n]*|/\*.*?(?:\*/|\Z)"
_LAST_COMMA = _STRING + r"|,(?=\s*+[]}])"
_AS_SQUARE = bytes.maketrans(b"{}", b"[]")
_NO_STRUCTURE = bytes(set(range(256)) - set(b'"[]{}:'))


def parse_json_file(content: bytes | str, *, last_key_wins: bool = False) -> Any:
    """Raises ValueError, with the place and the fix.

    A key that an object has twice is refused, unless the file is another program's.
    """
    keys = 0

    def counted(record: dict[str, Any]) -> dict[str, Any]:
        nonlocal keys
        keys += len(record)
        return record

    try:
        if not isinstance(content, str):
            content = content.decode(json.detect_encoding(content), "surrogatepass")
        document = parse_json(content, counted)
    except UnicodeDecodeError as error:
        raise ValueError(f"byte {error.start} is not UTF-8; save the file as UTF-8") from None
    except json.JSONDecodeError as error:
        raise _at(error.doc, error.pos, _hint(error)) from None
    except ValueError as error:
        raise next(_faults(str(content), last_key_wins), error) from None
    # Walking the text is slow, so it is done only once a fault is known to be there.
    outline = _outline(content)
    if _is_too_deep(outline) or (outline.count(b":") != keys and not last_key_wins):
        raise next(_faults(content, last_key_wins))
    return document


def parse_jsonc_object(text: str) -> dict[str, Any]:
    """Another program's config, which may be empty, or have comments and last commas."""
    for extra in (_COMMENT, _LAST_COMMA):
        # Blanked, not cut, so that an error names the right line and column.
        text = re.sub(extra, lambda found: found[1] or re.sub(".", " ", found[0]), text, flags=re.S)
    document = parse_json_file(text, last_key_wins=True) if text.strip() else {}
    if not isinstance(document, dict):
        raise ValueError("it must hold a JSON object")
    return document


def version_problem(document: Any, version: int) -> str | None:
    """Why a file with this `schemaVersion` cannot be read. One with none is of the first."""
    found = document.get("schemaVersion", version) if isinstance(document, dict) else version
    if type(found) is int and found > version:
        return f"schemaVersion: {found} was written by a newer threadle. Upgrade this one."
    if type(found) is not int or found < 1:
        return f"schemaVersion: must be {version}, not {json.dumps(found)[:40]}."
    return None


def _outline(text: str) -> bytes:
    """The brackets and colons that are outside strings."""
    plain = text.encode("ascii", "ignore").replace(b"\\\\", b"").replace(b'\\"', b"")
    marks = plain.translate(_AS_SQUARE, _NO_STRUCTURE).replace(b'""', b"")
    return re.sub(rb'"[^"]*+"', b"", marks)


def _is_too_deep(outline: bytes) -> bool:
    brackets = outline.replace(b":", b"")
    for _ in range(MAX_NESTING):
        brackets = brackets.replace(b"[]", b"")
    return bool(brackets)


def _faults(text: str, last_key_wins: bool) -> Iterator[ValueError]:
    """The faults that JSON's grammar lets by, or that Python reports with no place."""
    open_keys: list[set[str]] = []
    for token in re.finditer(_TOKEN, text):
        word, problem = token[0], None
        if word in ("[", "{"):
            open_keys.append(set())
            if len(open_keys) > MAX_NESTING:
                problem = f"it is nested too deeply; the limit is {MAX_NESTING} levels"
        elif word in ("]", "}"):
            open_keys.pop()
        elif token[2]:
            if (key := json.loads(token[1])) in open_keys[-1] and not last_key_wins:
                problem = f"{token[1][:60]} is given twice in this object; remove one"
            open_keys[-1].add(key)
        elif word.lstrip("-") in ("NaN", "Infinity"):
            problem = f"{word} is not a JSON value"
        elif not token[1] and not math.isfinite(float(word)):
            problem = f"the number {word[:40]} is too large"
        if problem:
            yield _at(text, token.start(), problem)


def _at(text: str, position: int, problem: str) -> ValueError:
    place = json.JSONDecodeError(problem, text, position)
    return ValueError(Problem.at(f"line {place.lineno}, column {place.colno}", problem))


def _hint(error: json.JSONDecodeError) -> str:
    before, rest = error.doc[: error.pos].rstrip(), error.doc[error.pos : error.pos + 7]
    if not error.doc.strip():
        return "the file is empty"
    if not error.doc[error.pos :].strip():
        return "the file ends too soon: it was cut off, or lacks a closing bracket"
    if error.msg.startswith("Invalid control"):
        return r"close the text with a quote, or write a line break as \n and a tab as \t"
    if error.msg.startswith("Invalid \\"):
        return r"write a backslash as \\"
    if rest.startswith(("//", "/*", "#")):
        return "JSON has no comments; remove this one"
    if rest.startswith("``"):
        return "remove the Markdown fence round the JSON"
    if rest == "<<<<<<<":
        return "resolve this merge conflict"
    if rest.startswith(("True", "False", "None")):
        return "JSON spells these true, false and null"
    if rest[0] in ("'", "“", "”"):
        return 'JSON takes only straight double quotes (")'
    if not rest[0].isprintable():
        return f"remove the invisible character U+{ord(rest[0]):04X}"
    if before.endswith(",") and rest[0] in ("]", "}"):
        return "remove the comma before this bracket"
    return error.msg.removesuffix(" at").removesuffix(" starting")
