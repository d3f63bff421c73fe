"""A task's title, commit message and branch, from its text."""

from __future__ import annotations

import itertools
import re
import textwrap
import unicodedata
from collections.abc import Collection

_TITLE_CHARS = 72
_SLUG_CHARS = 40


def title_of(text: str) -> str:
    line = " ".join(text.strip().partition("\n")[0].lstrip("# ").split())
    title = textwrap.shorten(line, _TITLE_CHARS, placeholder="…")
    return title if title != "…" else f"{line[: _TITLE_CHARS - 1]}…"


def message_of(title: str, text: str) -> str:
    first, _, rest = text.strip().partition("\n")
    body = rest if first.lstrip("# ") == title else text
    return f"{title}\n\n{body.strip()}".strip()


def free_branch(title: str, taken: Collection[str]) -> str:
    letters = "".join(
        c for c in unicodedata.normalize("NFKD", title) if not unicodedata.combining(c)
    )
    words = " ".join(re.findall("[a-z0-9]+", letters.lower())) or "task"
    name = f"threadle/{textwrap.wrap(words, _SLUG_CHARS)[0].replace(' ', '-')}"
    names = itertools.chain([name], (f"{name}-{number}" for number in itertools.count(2)))
    return next(each for each in names if each not in taken)
