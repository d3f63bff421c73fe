"""The graph that is to run, and where it came from."""

from __future__ import annotations

from pathlib import Path
from typing import Literal, NamedTuple

from threadle.graph.model import Graph

TargetKind = Literal["bundled", "file", "example", "saved", "project", "inline"]
PROJECT_WORKFLOWS = ".threadle/workflows"


class Pull(NamedTuple):
    """A linked graph or a text file that a graph takes in."""

    line: str
    """Tells the user of it."""
    file: Path | None = None
    private: bool = False
    """The file is not for a stranger's graph to read."""
    imported: Graph | None = None
    """The graph, if that came in by import."""


class Target(NamedTuple):
    kind: TargetKind
    ref: str
    """A bundled graph's id, a path, a saved graph's id, or an inline graph's name."""
    graph: Graph
    pulls: tuple[Pull, ...] = ()
    link_warnings: tuple[str, ...] = ()
    builds_on: str | None = None
    """A partial run takes results as they were after this job, rather than the latest."""
    restored: bool = False
    """The graph is that of a job which came from a backup."""
    entry: str | None = None
    """Which workflow of the file it is, if it was named as `FILE:NAME`."""
    format: str | None = None
    """The id of its file's format, unless that is JSON."""

    @property
    def file(self) -> Path | None:
        return Path(self.ref) if self.kind in ("file", "example", "project") else None

    @property
    def in_place(self) -> bool:
        """Whether its file is the only copy: it is a project's workflow, or in a plugin's
        format."""
        is_in_folder = f"/{PROJECT_WORKFLOWS}/" in self.ref
        return bool(self.file and (self.kind == "project" or is_in_folder or self.format))

    @property
    def files(self) -> list[Path]:
        """The user's files that the graph was read from."""
        pulled = [] if self.kind == "bundled" else [pull.file for pull in self.pulls]
        return [path for path in (self.file, *pulled) if path]

    @property
    def notices(self) -> list[str]:
        return [pull.line for pull in self.pulls if pull.private or self.kind != "bundled"]
