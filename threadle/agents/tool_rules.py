"""`allowedTools` rules, which every provider takes in Claude Code's syntax."""

from __future__ import annotations

import re
from typing import NamedTuple


class ToolRule(NamedTuple):
    tool: str
    pattern: str | None = None
    """What stands in the brackets; None for the whole tool.

    For `Bash`, `pytest:*` is given as `pytest *`: the command, with or without arguments.
    """

    @classmethod
    def parse(cls, text: str) -> ToolRule:
        """Raises ValueError, with the fix, if `text` is no rule."""
        found = re.fullmatch(r"([A-Za-z][\w.*-]*)(?:\(([^\0\n]+)\))?", text.strip())
        if not found:
            raise ValueError(
                f'"{text}" is not a tool rule. Give one rule for each entry, '
                'such as "Bash(npm test:*)" or "WebFetch".'
            )
        tool, pattern = found.groups()
        if tool == "Bash" and pattern:
            pattern = re.sub(r":\*$", " *", pattern)
        return cls(tool, None if pattern == "*" else pattern)

    @property
    def is_edit(self) -> bool:
        return self.tool in ("Edit", "MultiEdit", "NotebookEdit", "Write")

    def __str__(self) -> str:
        return f"{self.tool}({self.pattern})" if self.pattern else self.tool


READ_ONLY_GIT = tuple(
    ToolRule("Bash", f"git {verb} *") for verb in ("diff", "log", "show", "status")
)
"""What every `access` may run. These still write with `--output` or a redirection."""
