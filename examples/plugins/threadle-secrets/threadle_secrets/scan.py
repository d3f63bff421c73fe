"""Finds secrets in text."""

from __future__ import annotations

import codecs
import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import attrs

from threadle import StepError, config

_FEWEST_CHARS = 8
# A token starts a word, or follows an escaped line break in JSON.
_START = r"(?:(?<![\w-])|(?<=\\[nrt]))"
_PATTERNS = {
    # To the end of the text if the key was cut off.
    "private key": r"-----BEGIN [A-Z ]{0,20}PRIVATE KEY(?s:.*?)(?:-----END [A-Z ]{1,40}-----|\Z)",
    "URL password": r"(?<=://)[^\s/:@\"]{0,200}:[^\s/@\"]{1,200}(?=@)",
    "web token": _START + r"eyJ[\w-]{8,}\.eyJ[\w-]{8,}\.[\w-]*",
    "AWS key": _START + r"(?:AKIA|ASIA)[A-Z0-9]{16}\b",
    "API key": _START + r"sk-[\w-]{20,}",
    "GitHub token": _START + r"(?:gh[pousr]_|github_pat_)[\w.-]{30,}",
    "GitLab token": _START + r"glpat-[\w.-]{20,}",
    "Slack token": _START + r"xox[abprs]-[\w-]{10,}",
}


@config
class ScanConfig:
    variables: list[str] = attrs.field(factory=list)
    """Environment variables whose values are secrets too."""


class Finding(NamedTuple):
    start: int
    end: int
    kind: str
    line: int


def scan(text: str, variables: Sequence[str] = ()) -> list[Finding]:
    """In order. Secrets that overlap count as one."""
    patterns = _PATTERNS | {f"${name}": re.escape(_value_of(name)) for name in variables}
    spans = sorted(
        (*match.span(), kind)
        for kind, pattern in patterns.items()
        for match in re.finditer(pattern, text, re.ASCII)
    )
    findings: list[Finding] = []
    for start, end, kind in spans:
        last = findings[-1] if findings else Finding(0, 0, "", 1)
        if start < last.end:
            findings[-1] = last._replace(end=max(end, last.end))
        else:
            line = last.line + text.count("\n", last.start, start)
            findings.append(Finding(start, end, kind, line))
    return findings


def scan_file(path: Path) -> list[dict[str, object]]:
    content = path.read_bytes()
    is_wide = content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    text = content.decode("utf-16" if is_wide else "utf-8", errors="replace")
    return [{"line": found.line, "kind": found.kind} for found in scan(text)]


def summary(findings: Sequence[Finding]) -> str:
    more = f" and {len(findings) - 10} more" if len(findings) > 10 else ""
    return ", ".join(f"{found.kind} on line {found.line}" for found in findings[:10]) + more


def _value_of(variable: str) -> str:
    value = os.environ.get(variable, "").strip()
    if len(value) < _FEWEST_CHARS:
        raise StepError(
            f"${variable} is unset or under {_FEWEST_CHARS} characters, so it cannot be looked "
            'for. Export it, or take it out of "variables".',
            retry=False,
        )
    return value
