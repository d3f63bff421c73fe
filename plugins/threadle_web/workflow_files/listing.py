"""Finds the project's workflow files."""

from __future__ import annotations

import contextlib
import re
from pathlib import Path

from threadle import App, Refused, config
from threadle.actions.copies import copy_id
from threadle.actions.targets import file_target, project_workflows
from threadle.graph.model import Document
from threadle.sdk.project_files import editable_suffixes
from threadle.store.files import read_at_most

_MOST_BYTES_AT_THE_TOP = 1 << 20


@config
class FileRow:
    path: str
    """From the project's directory."""
    name: str
    graph_id: str | None
    """The one that its jobs have. Null if it cannot be loaded."""
    node_count: int
    updated_at: float
    problem_count: int


def list_files(app: App, directory: str) -> list[Document]:
    """All in the folder for workflows, and those at the top that load as one."""
    suffixes, top = editable_suffixes(app), Path(directory)
    own = set(project_workflows(app, directory).values())
    rows = []
    for file in (*sorted(own), *sorted(top.glob("[!.]*"))):
        # It may be deleted, or be closed to us.
        with contextlib.suppress(OSError):
            if file.suffix.lower() in suffixes and (file in own or _may_be_a_workflow(file)):
                row = _row(app, file) | {"path": str(file.relative_to(top))}
                rows += [row] if file in own or not row["problemCount"] else []
    return rows


def _row(app: App, file: Path) -> Document:
    row = {"name": file.stem, "graphId": None, "nodeCount": 0, "problemCount": 0}
    row["updatedAt"] = file.stat().st_mtime_ns // 1_000_000
    try:
        target = file_target(app, "project", file)
    except Refused as refusal:
        return row | {"problemCount": len(refusal.problems)}
    graph = target.graph
    return row | {"name": graph.name, "graphId": copy_id(target), "nodeCount": len(graph.nodes)}


def _may_be_a_workflow(file: Path) -> bool:
    try:
        content = read_at_most(file, _MOST_BYTES_AT_THE_TOP) if file.is_file() else b""
    except ValueError:
        return False
    return bool(re.search(rb'"nodes"|\bsteps\s*:', content))
