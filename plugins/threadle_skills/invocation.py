"""Whether an agent may invoke a skill by itself: a switch in the skill's front matter."""

from __future__ import annotations

import re

from threadle import Refused
from threadle.sdk.front_matter import OPENING, FrontMatter, Parts, as_mapping, split

_MANUAL = "disable-model-invocation"
_BOM = "\ufeff"


def is_manual(front: FrontMatter) -> bool:
    return front.text(_MANUAL).lower() in ("true", "yes", "on", "1")


def with_manual(written: str, manual: bool, place: object) -> str:
    """`written` is the file as it is, with its BOM and line ends. One line changes, or none."""
    bom, text = _BOM if written.startswith(_BOM) else "", written.removeprefix(_BOM)
    if is_manual(FrontMatter.of(text)) == manual:
        return written
    newline = found[0] if (found := re.search(r"\r\n?|\n", text)) else "\n"
    fence = f"---{newline}"
    parts = split(text)
    if not (parts and (parts.opening + parts.head).endswith(("\r", "\n"))) and OPENING.match(text):
        raise Refused(f"{place}: its front matter never ends. Close it with a line of ---.")
    parts = parts or Parts(fence, "", fence, text)
    start = rf"""(?<![^\r\n])["']?(?i:{_MANUAL})["']?[ \t]*:"""
    if not manual:
        fields = re.sub(rf"{start}[^\r\n]*(?:\r\n?|\n)", "", parts.head)
    elif re.search(start, parts.head):
        fields = re.sub(rf"({start})([ \t]*[^\s#]+)?", r"\1 true", parts.head)
    else:
        fields = f"{parts.head}{_MANUAL}: true{newline}"
    if not _reads_as(fields, parts.head, manual):
        raise Refused(f"{place}: its front matter is not one key to a line. Set {_MANUAL} by hand.")
    return bom + ("".join(parts._replace(head=fields)) if fields else parts.body)


def _reads_as(fields: str, before: str, manual: bool) -> bool:
    """Whether an edit has set the switch and, in what was valid YAML, nothing else."""
    if (old := as_mapping(before)) is None:
        return True
    new = {key.lower(): value for key, value in (as_mapping(fields) or {}).items()}
    # Only text is compared: aliases can make a short list take ages to walk.
    kept = all(
        new.get(key.lower()) == value
        for key, value in old.items()
        if key.lower() != _MANUAL and isinstance(value, str)
    )
    return kept and (new.get(_MANUAL) == "true") == manual
