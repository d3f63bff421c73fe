"""The text that goes to a forge and comes from it, and the hidden marks in our own."""

from __future__ import annotations

import re
from collections.abc import Iterable

from threadle import shortened
from threadle_forge.forge import Comment, Forge

_MOST_CHARS = 60_000
"""GitHub takes 65,536."""
_MARK = re.compile(r"<!-- threadle ([\w -]+) -->\s*\Z")
_CODE_OR_HIDDEN = re.compile(r"(^```[^`\n]*\n.*?^```|`[^`\n]+`)|<!--.*?(?:-->|\Z)", re.S | re.M)
# Zero-width spaces, changes of direction, and tag characters, which spell text that nobody sees.
_INVISIBLE = re.compile("[\u200b\u202a-\u202e\u2060-\u2069\ufeff\U000e0000-\U000e007f]")


def marked(forge: Forge, text: str, key: str, answers: Iterable[str] = ()) -> str:
    """The text as it is posted. Its mark says which step posted it, and what it answers."""
    shown = shortened(without_token(forge, text).strip(), _MOST_CHARS)
    return f"{shown}\n\n<!-- threadle {' '.join([key, *answers])} -->"


def without_token(forge: Forge, text: str) -> str:
    return text.replace(forge.location.token, "***")


def marks_in(body: str | None) -> list[str]:
    """The key and then the ids of the comments that it answers; empty for a person's text."""
    found = _MARK.search(body or "")
    return found[1].split() if found else []


def visible(body: str | None) -> str:
    """Without what the forge's page does not show, and so nobody has approved."""
    text = _INVISIBLE.sub("", (body or "").replace("\r\n", "\n"))
    return _CODE_OR_HIDDEN.sub(lambda found: found[1] or "", text).strip()


async def instructions(forge: Forge, comments: Iterable[Comment]) -> list[Comment]:
    """Those that a person with write access has written."""
    by_people = (each for each in comments if visible(each.body) and not marks_in(each.body))
    return [each for each in by_people if await forge.can_write(each.author)]


def quoted(comments: Iterable[Comment]) -> list[str]:
    return [
        f"{each.author} wrote{f' at {each.place}' if each.place else ''}:\n{visible(each.body)}"
        for each in comments
    ]


def paragraphs(*parts: str) -> str:
    return "\n\n".join(filter(None, parts))
