"""The front matter of a project's agents and skills, read one field at a time.

Claude Code accepts files that are no valid YAML as a whole.
"""

from __future__ import annotations

import json
import re
from collections.abc import Mapping
from typing import NamedTuple

_BLOCK = re.compile(r"---[ \t]*\n(.*?)^---[^\n]*\n?", re.S | re.M)
_FIELD = re.compile(r"""^["']?([\w-]+)["']?[ \t]*:(.*(?:\n(?:[ \t#-].*)?$)*)""", re.M)
_SCALARS = (str, int, float, bool)


class Markdown(NamedTuple):
    fields: Mapping[str, str]
    """The YAML source of each value."""
    body: str

    @classmethod
    def parse(cls, text: str) -> Markdown:
        block = _BLOCK.match(text)
        return cls(dict(_FIELD.findall(block[1])), text[block.end() :]) if block else cls({}, text)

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
