"""Reads JSON that a person may have typed, and says where it is broken."""

from __future__ import annotations

import json
from typing import Any

from threadle.graph.value_types import parse_json


def parse_json_file(content: bytes | str) -> Any:
    """Raises ValueError, with the place and the fix."""
    try:
        return parse_json(content)
    except json.JSONDecodeError as error:
        raise ValueError(f"line {error.lineno}, column {error.colno}: {_hint(error)}") from None
    except UnicodeDecodeError as error:
        raise ValueError(f"byte {error.start} is not UTF-8; save the file as UTF-8") from None


def _hint(error: json.JSONDecodeError) -> str:
    before, rest = error.doc[: error.pos].rstrip(), error.doc[error.pos : error.pos + 2]
    if not error.doc.strip():
        return "the file is empty"
    if rest in ("//", "/*"):
        return "JSON has no comments; remove this one"
    if rest == "``":
        return "remove the Markdown fence round the JSON"
    if rest[:1] in ("'", "“", "”"):
        return 'JSON takes only straight double quotes (")'
    if before.endswith(",") and rest[:1] in ("]", "}"):
        return "remove the comma before this bracket"
    return error.msg.removesuffix(" at").removesuffix(" starting")
