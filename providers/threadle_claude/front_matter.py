"""The front matter of a project's agents and skills, read one field at a time.

Claude Code accepts files that are no valid YAML as a whole.
"""

from __future__ import annotations

import json
import re
import textwrap
from collections.abc import Mapping
from typing import NamedTuple

_OPENING = re.compile(r"[\s\ufeff]*---[^\n]*\n")
_CLOSINGS = (re.compile(r"^---[^\n]*\n?", re.M), re.compile("---"))
_FIELD = re.compile(r"""^["']?([\w-]+)["']?[ \t]*:(.*(?:\n(?:[ \t#-].*)?$)*)""", re.M)
_SCALARS = (str, int, float, bool)


class Markdown(NamedTuple):
    fields: Mapping[str, str]
    """The YAML source of each value."""
    body: str
    has_unread: bool = False
    """Part of the front matter is no `key: value`, and could stand for any field."""

    @classmethod
    def parse(cls, text: str) -> Markdown:
        opening = _OPENING.match(text)
        ends = (each.search(text, opening.end()) for each in _CLOSINGS if opening)
        if not (opening and (closing := next(filter(None, ends), None))):
            return cls({}, text)
        head = textwrap.dedent(text[opening.end() : closing.start()])
        unread = re.search(r"^\s*[^\s#]", _FIELD.sub("", head), re.M)
        return cls(dict(_FIELD.findall(head)), text[closing.end() :], bool(unread))

    def value(self, key: str) -> object:
        """A scalar or a list of them; anything else is taken as text."""
        import yaml

        source = self.fields.get(key, "")
        try:
            (value,) = yaml.safe_load(f"value:{source}\n").values()
        except (yaml.YAMLError, AttributeError, ValueError, RecursionError):
            return source.strip()
        parts = value if isinstance(value, list) else [value]
        is_plain = value is None or all(isinstance(part, _SCALARS) for part in parts)
        return value if is_plain else source.strip()

    def text(self) -> str:
        """Each value is written as one line of JSON, so that none can hold another field."""
        lines = (f"{key}: {json.dumps(self.value(key))}\n" for key in self.fields)
        # Claude Code ends the front matter at three dashes anywhere.
        return "---\n" + "".join(lines).replace("---", r"-\u002d-") + "---\n" + self.body
