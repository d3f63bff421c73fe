"""Opens a workflow file for the canvas, and saves an edit into it."""

from __future__ import annotations

import hashlib
import json
import os
import stat
from pathlib import Path

from threadle import App, Conflict, Refused, config
from threadle.actions.copies import copy_id
from threadle.actions.formats import dump_workflow, format_of, parse_workflow
from threadle.actions.target import Target
from threadle.errors import Problem
from threadle.graph.model import Document, Graph, graph_from
from threadle.graph.source import WorkflowFile
from threadle.sdk.encodings import encoding_of
from threadle.store.files import write_atomically
from threadle.store.graphs import read_graph_bytes
from threadle_web.workflow_files.arrangement import (
    Arrangement,
    arranged,
    read_arrangement,
    separated,
    write_arrangement,
)
from threadle_web.workflow_files.consent import keep_consent
from threadle_web.workflow_files.json_patching import patch_json


@config
class FileProblem:
    message: str
    line: int | None


@config
class OpenFile:
    file: str
    """Its whole path."""
    revision: str
    text: str
    graph: Graph | None
    """With a position for every node. Null if the file cannot be loaded."""
    problems: list[FileProblem]
    """Why it cannot be loaded."""
    graph_id: str | None
    """The one that its jobs have."""


def revision_of(app: App, file: Path) -> str:
    return _revision(read_graph_bytes(file), read_arrangement(app, file))


def open_file(app: App, file: Path) -> Document:
    content, arrangement = read_graph_bytes(file), read_arrangement(app, file)
    reply = {
        "file": str(file),
        "revision": _revision(content, arrangement),
        "text": content.decode(encoding_of(content), "replace").removeprefix("\ufeff"),
    }
    try:
        target = _target(app, file, content)
    except Refused as refusal:
        problems = [_described(Problem(each)) for each in refusal.problems[: Refused.MOST_SHOWN]]
        return {**reply, "graph": None, "problems": problems, "graphId": None}
    graph = arranged(app, target.graph, arrangement)
    return {**reply, "graph": graph, "problems": [], "graphId": copy_id(target)}


def save_file(app: App, file: Path, document: Document, based_on: str, directory: str) -> Document:
    """Only a file that loads is written, and only with content that loads."""
    edited = graph_from(document)
    with app.graphs.lock():
        content, arrangement = read_graph_bytes(file), read_arrangement(app, file)
        if _revision(content, arrangement) != based_on:
            raise _changed(file)
        before = _target(app, file, content)
        document, apart = separated(app, edited, before.graph, arrangement)
        if (patched := _patched(app, file, content, document)) != content:
            after = _target(app, file, patched)
            if not os.access(file, os.W_OK):
                raise Refused(f"{file} is read-only. Make it writable, or undo the edit.")
            keep_consent(app, before, after, directory)
            # A text editor knows nothing of our lock.
            if read_graph_bytes(file) != content:
                raise _changed(file)
            mode = stat.S_IMODE(file.stat().st_mode)
            write_atomically(file, patched, mode)
            file.chmod(mode)
        if apart != arrangement:
            write_arrangement(app, file, apart)
        return open_file(app, file)


def _patched(app: App, file: Path, content: bytes, document: Document) -> bytes:
    if format_of(app, file) is None:
        return patch_json(content, document)
    return dump_workflow(app, file, document, content)


def _target(app: App, file: Path, content: bytes) -> Target:
    return Target("project", str(file.resolve()), parse_workflow(app, WorkflowFile(file, content)))


def _revision(content: bytes, arrangement: Arrangement) -> str:
    return hashlib.sha256(content + json.dumps(arrangement).encode()).hexdigest()[:16]


def _described(problem: Problem) -> Document:
    return {"message": str(problem), "line": problem.location and problem.location.line}


def _changed(file: Path) -> Conflict:
    return Conflict(f"{file.name} has changed since you loaded it. Load it, merge, and save again.")
