"""Agents defined as Markdown files with front matter."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Iterator, Sequence
from pathlib import Path

from threadle.agents.contract import AgentInfo
from threadle.sdk.front_matter import FrontMatter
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
        for path in sorted(markdown_below(folder)):
            with contextlib.suppress(OSError):
                front = FrontMatter.of(path.read_text("utf-8-sig", errors="replace"))
                name = front.text("name") or str(path.relative_to(folder).with_suffix(""))
                scope = "user" if folder in user else "project"
                kind, model = front.text("mode"), front.text("model")
                found.setdefault(name, AgentInfo(name, str(path), scope, kind, model))
    return list(found.values())


def markdown_below(top: Path) -> Iterator[Path]:
    """The Markdown files in a folder and below it. Links are followed, as the CLIs follow them."""
    seen: set[str] = set()
    for folder, inner, names in os.walk(top, followlinks=True):
        if (real := os.path.realpath(folder)) in seen:
            inner.clear()
            continue
        seen.add(real)
        found = (Path(folder, name) for name in sorted(names) if name.lower().endswith(".md"))
        yield from filter(os.path.isfile, found)
