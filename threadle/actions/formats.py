"""Reads and writes workflow files, in JSON or in the format of a plugin."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

from threadle.actions.extensions import WorkflowFormat
from threadle.app import App
from threadle.engine.preflight import Blocked
from threadle.errors import Problem, Refused
from threadle.graph.model import Document, Graph, graph_from, parse_graph
from threadle.graph.source import SourceMap, WorkflowFile
from threadle.store.files import json_bytes
from threadle.store.graphs import read_graph_bytes


class PartlyRead(Refused):
    """A file has faults, and `graph` is the rest of it, in which there may be more."""

    def __init__(self, *problems: str, graph: Graph, path: Path) -> None:
        super().__init__(*problems)
        self.graph = graph
        self.path = path


def format_of(app: App, path: Path) -> WorkflowFormat | None:
    """None for JSON, which is what a file of no known suffix is taken for."""
    if (suffix := path.suffix.lower()) == ".json":
        return None
    formats = app.registry.all(WorkflowFormat).values()
    return next((each for each in formats if suffix in each.suffixes), None)


def workflow_suffixes(app: App) -> list[str]:
    formats = app.registry.all(WorkflowFormat).values()
    return [".json", *(suffix for each in formats for suffix in each.suffixes)]


def split_entry(app: App, name: str) -> tuple[Path, str | None]:
    """`FILE:NAME` in its parts, if that format's files have entries."""
    file, _, entry = name.rpartition(":")
    form = format_of(app, Path(file)) if file and entry else None
    return (Path(file), entry) if form and form.entries else (Path(name), None)


def shown_path(path: Path) -> str:
    """From the current directory if it is in there, as an editor's links to errors need it."""
    return str(path.absolute()).removeprefix(f"{Path.cwd()}/")


def read_workflow(app: App, path: Path, entry: str | None = None) -> Graph:
    return parse_workflow(app, WorkflowFile(path, read_graph_bytes(path), entry))


def parse_workflow(app: App, file: WorkflowFile) -> Graph:
    if (form := format_of(app, file.path)) is None:
        return parse_graph(file.content, str(file.path))
    document, source, problems = form.load(app, file)
    try:
        graph = graph_from(document)
    except Refused as refusal:
        problems = tuple(in_order([*problems, *located(source, refusal.problems)]))
        graph = _without_faults(document, refusal.problems, problems)
    graph.source = source
    if problems:
        raise PartlyRead(*problems, graph=graph, path=file.path)
    return graph


def _without_faults(document: Document, faults: Iterable[str], told: Sequence[str]) -> Graph:
    """The graph less its wrong values, which keep the rest of it from being checked."""
    try:
        for fault in faults:
            *outer, last = re.findall(r"\w+", Problem(fault).path or "")
            record: Any = document
            for part in outer:
                record = record[int(part) if isinstance(record, list) else part]
            del record[last]
        return graph_from(document)
    except (LookupError, TypeError, ValueError, Refused):
        raise Refused(*told) from None


def dump_workflow(app: App, path: Path, document: Document, previous: bytes | None = None) -> bytes:
    """The content for `path`. Given what it holds now, a format may keep what has not changed."""
    if (form := format_of(app, path)) is None:
        return json_bytes(document)
    if form.dump is None:
        raise Refused(f"a graph cannot be written as {path.suffix}. Name a .json file.")
    return form.dump(app, document, None if previous is None else WorkflowFile(path, previous))


def located(source: SourceMap | None, problems: Iterable[str]) -> list[str]:
    """Each problem that is about something in the text, with its file, line and column."""
    if source is None:
        return list(problems)
    return in_order(_located(source, each) for problem in problems for each in _by_node(problem))


def in_order(problems: Iterable[str]) -> list[str]:
    """From the top of each file down, and then those that have no place in one."""

    def position(problem: str) -> tuple[bool, tuple[object, ...]]:
        at = Problem(problem).location
        return at is None, at[:3] if at else ()

    return sorted(dict.fromkeys(problems), key=position)


def _by_node(problem: str) -> Iterator[str]:
    # What this machine lacks is said once, however many nodes need it.
    if isinstance(problem, Blocked) and Problem(problem.why).code != "missing":
        yield from (planned.node.problem(problem.why) for planned in problem.nodes)
    elif isinstance(problem, Blocked) and len(problem.nodes) == 1:
        yield problem.nodes[0].node.problem(problem.why)
    else:
        yield problem


def _located(source: SourceMap, problem: str) -> str:
    if not isinstance(problem, Problem) or problem.location or not (problem.node or problem.path):
        return problem
    location = source.locate(problem.node, problem.path, problem.offset)
    return problem.located(location) if location else problem
