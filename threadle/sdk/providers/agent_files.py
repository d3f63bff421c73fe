"""Agents defined as Markdown files with front matter."""

from __future__ import annotations

import contextlib
import re
from collections.abc import Sequence
from pathlib import Path

from threadle.agents.contract import AgentInfo
from threadle.sdk.repositories import up_to_repository_root


def agent_files(directory: str, in_project: Sequence[str], user: Sequence[Path]) -> list[AgentInfo]:
    """The agents in the folders `in_project` of `directory` and its parents, then in `user`.

    Of two with one name, the nearer wins.
    """
    found: dict[str, AgentInfo] = {}
    start = Path(directory)
    parents = up_to_repository_root(start) or [start, *start.parents]
    project = [parent / name for parent in parents for name in in_project]
    for folder in [*project, *user]:
        for path in sorted(folder.rglob("*.md")):
            with contextlib.suppress(OSError):
                fields = _front_matter(path.read_text("utf-8-sig", errors="replace"))
                name = fields.get("name") or str(path.relative_to(folder).with_suffix(""))
                scope = "user" if folder in user else "project"
                kind, model = fields.get("mode", ""), fields.get("model", "")
                found.setdefault(name, AgentInfo(name, str(path), scope, kind, model))
    return list(found.values())


def _front_matter(text: str) -> dict[str, str]:
    """Its top-level one-line fields. The CLIs accept files here that a YAML parser would refuse."""
    block = re.match(r"---\s*\n(.*?)\n---", text, re.DOTALL)
    fields = re.findall(r"^(\w+):[ \t]*(.*?)(?: #.*)?$", block[1] if block else "", re.MULTILINE)
    return {key: value.strip().strip("\"'") for key, value in fields}
