"""One tool call, as an agent tells of it bit by bit."""

from __future__ import annotations

import difflib
import json
import shlex
from collections.abc import Mapping
from typing import Any

_EDIT_KINDS = ("edit", "delete", "move")
_MOST_DIFFED = 200_000


class ToolCall:
    def __init__(self) -> None:
        self.fields: dict[str, Any] = {}
        self.is_edit = False
        """It stays so: Copilot asks to read a path outside the project before it writes there."""
        self.is_logged = False
        self.was_asked = False

    def update(self, fields: Mapping[str, Any]) -> None:
        self.fields |= {key: value for key, value in fields.items() if value is not None}
        self.is_edit |= self.kind in _EDIT_KINDS

    @property
    def kind(self) -> str:
        return str(self.fields.get("kind", "other"))

    @property
    def status(self) -> str:
        return str(self.fields.get("status", "pending"))

    @property
    def is_open(self) -> bool:
        return self.status not in ("completed", "failed")

    @property
    def title(self) -> str:
        return str(self.fields.get("title", ""))

    def argument(self, name: str) -> Any:
        given = self.fields.get("rawInput")
        return given.get(name) if isinstance(given, dict) else None

    @property
    def command(self) -> str | None:
        """Never the title, which a model may have written."""
        given = self.argument("command") if self.kind == "execute" else None
        if isinstance(given, list):
            return shlex.join(map(str, given))
        return given if isinstance(given, str) else None

    @property
    def mcp_name(self) -> str | None:
        """As a rule of `allowedTools` has it."""
        return None

    @property
    def was_refused(self) -> bool:
        """The agent's own rules have denied it."""
        return False

    @property
    def paths(self) -> list[str]:
        named = [*self.fields.get("locations", ()), *self._diffs]
        return list(dict.fromkeys(str(each["path"]) for each in named))

    @property
    def tool(self) -> str:
        if self.is_edit or self.kind == "execute":
            return "edit" if self.is_edit else "shell"
        return self.mcp_name or ("tool" if self.kind == "other" else self.kind)

    @property
    def detail(self) -> str:
        """What it is used on."""
        paths = "" if self.kind == "execute" else ", ".join(self.paths)
        return self.command or str(self.argument("url") or paths or self.title)

    @property
    def arguments(self) -> str:
        """All that tells it from another call of the same tool."""
        given = self.fields.get("rawInput") or self._diffs
        if self.command or not given:
            return self.command or self.title
        text = json.dumps(given, ensure_ascii=False)
        return f"{self.title} {text}" if self.kind == "other" else text

    @property
    def preview(self) -> str:
        return "".join(map(_as_a_patch, self._diffs)) or ("" if self.command else self.arguments)

    @property
    def _diffs(self) -> list[dict[str, Any]]:
        return [each for each in self.fields.get("content", ()) if each.get("type") == "diff"]


def _as_a_patch(diff: Mapping[str, Any]) -> str:
    old, new = (str(diff.get(key) or "") for key in ("oldText", "newText"))
    if len(old) + len(new) > _MOST_DIFFED:
        return f"{diff['path']}: {len(old):,} characters become {len(new):,}\n"
    name = str(diff["path"])
    lines = difflib.unified_diff(old.splitlines(), new.splitlines(), name, name, lineterm="")
    return "".join(f"{line}\n" for line in lines)
