"""Reads what a graph refers to, linked graphs and text files, into one graph that needs neither."""

from __future__ import annotations

import contextlib
import functools
import json
import os
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

from threadle.actions.extensions import CatalogEntry
from threadle.actions.formats import located, read_workflow, shown_path, split_entry
from threadle.actions.linked_source import LinkedSource, TextFile
from threadle.actions.target import Pull, Target
from threadle.app import App
from threadle.errors import Problem, Refused
from threadle.graph.frames import frames_around
from threadle.graph.links import refresh
from threadle.graph.model import Document, Graph, Node, graph_from
from threadle.graph.node_type import NodeType
from threadle.graph.portable import without
from threadle.structuring import config, structure, suggest

MAX_LINK_DEPTH = 16
MAX_LINKED_NODES = 50_000
MAX_LINKED_BYTES = 32 << 20
"""Both count every use, at every depth."""


@config
class _Link:
    graph_id: str | None = None
    graph_file: str | None = None


class _Source(NamedTuple):
    graph: Graph
    size: int
    depth: int


def link(app: App, target: Target, directory: str) -> Target:
    project = Path(directory).expanduser().resolve()
    folder = target.file.parent if target.file else None
    if target.kind == "inline":
        folder = project
    elif target.kind == "bundled" and (entry := app.registry.all(CatalogEntry).get(target.ref)):
        folder = entry.path.resolve().parent
    linker = _Linker(app, [*filter(None, [folder]), project])
    graph, _ = linker.resolve(target.graph, folder, (target.ref,))
    # Linking a second time finds no files to read, and must not forget those of the first.
    pulls = {pull.line: pull for pull in (*target.pulls, *linker.pulls)}
    warnings = (*target.link_warnings, *linker.warnings)
    return target._replace(graph=graph, pulls=tuple(pulls.values()), link_warnings=warnings)


class _Linker:
    def __init__(self, app: App, roots: list[Path]) -> None:
        self.pulls: list[Pull] = []
        self.warnings: list[str] = []
        self._app = app
        self._types = app.registry.all(NodeType)
        self._roots = roots
        self._sources: dict[str, _Source] = {}
        self._texts: dict[Path, str] = {}
        self._nodes = self._bytes = 0

    def resolve(
        self, graph: Graph, folder: Path | None, trail: tuple[str, ...]
    ) -> tuple[Graph, int]:
        """The graph, and how deep its links go. `trail` names it and those that lead to it."""
        source = LinkedSource(graph.source)
        try:
            whole, depth = self._resolve(graph, folder, trail, source)
        except Refused as refusal:
            raise Refused(*located(graph.source, refusal.problems)) from None
        whole.source = source if source.own or source.frames else None
        return whole, depth

    def _resolve(
        self, graph: Graph, folder: Path | None, trail: tuple[str, ...], written: LinkedSource
    ) -> tuple[Graph, int]:
        frames = {
            node.id: node
            for node in graph.nodes
            if node.type in self._types and self._types[node.type].is_frame
        }
        around = frames_around(graph, frames)
        sources: dict[str, _Source] = {}
        problems: list[str] = []
        for frame in sorted(frames.values(), key=lambda frame: len(around[frame.id])):
            if sources.keys().isdisjoint(around[frame.id]):
                try:
                    if source := self._source(frame, folder, trail):
                        sources[frame.id] = source
                except Refused as refusal:
                    # Going on would read a broken source again for each frame that links it.
                    raise Refused(*(_at_frame(frame, why) for why in refusal.problems)) from None
        document = graph.document
        if sources:
            graphs = {frame: source.graph for frame, source in sources.items()}
            written.frames = {frame: each.source for frame, each in graphs.items() if each.source}
            document, warnings = refresh(graph, graphs, self._types)
            self.warnings += warnings
            graph = graph_from(document)
        nodes = []
        for node, record in zip(graph.nodes, document["nodes"], strict=True):
            try:
                data = self._inlined(node, folder, written)
            except Refused as refusal:
                problems += map(node.problem, refusal.problems)
                data = node.data
            nodes.append(record if data is node.data else {**record, "data": data})
        if problems:
            raise Refused(*problems[: Refused.MOST_SHOWN])
        depth = max((source.depth for source in sources.values()), default=0)
        return graph_from({**document, "nodes": nodes}), depth

    def _source(self, frame: Node, folder: Path | None, trail: tuple[str, ...]) -> _Source | None:
        named = structure(frame.data, _Link, "data")
        if named.graph_file is not None:
            if named.graph_id:
                raise Refused("it has both graphId and graphFile; remove one of them")
            _, entry = split_entry(self._app, named.graph_file)
            ending = f":{entry}" if entry else ""
            path = self._path("graphFile", named.graph_file.removesuffix(ending), folder)
            pull = self._file_pull(frame, named.graph_file, path)
            read = functools.partial(read_workflow, self._app, path, entry)
            source = self._once(f"{path}{ending}", trail, pull, read)
        elif not (graph_id := named.graph_id):
            return None
        elif self._app.graphs.has(graph_id):
            pull = Pull(f'{frame.label} takes in the saved graph "{graph_id}"', private=True)
            source = self._once(graph_id, trail, pull, lambda: self._app.graphs.load(graph_id))
        else:
            why = f'has its own copy of "{graph_id[:80]}", which is not saved here'
            self.pulls.append(Pull(f"{frame.label} {why}"))
            return None
        self._check_depth(len(trail) - 1 + source.depth)
        parts = len(source.graph.nodes) + len(source.graph.edges)
        self._charge(len(source.graph.nodes), source.size + 3 * parts * len(frame.id))
        return source

    def _once(
        self, name: str, trail: tuple[str, ...], pull: Pull, read: Callable[[], Graph]
    ) -> _Source:
        if name in trail:
            ring = " → ".join(Path(each).name for each in (*trail[trail.index(name) :], name))
            raise Refused(f"a sub-workflow cannot contain itself: {ring}. Remove one of the links.")
        if name not in self._sources:
            self._check_depth(len(trail))
            try:
                graph, depth = self.resolve(read(), pull.file and pull.file.parent, (*trail, name))
            except Refused as refusal:
                inside = (_inside(Path(name).name, why) for why in refusal.problems)
                raise Refused(*inside) from None
            if not pull.file and graph.document.get("origin") == "imported":
                pull = pull._replace(imported=graph)
            self.pulls.append(pull)
            self._sources[name] = _Source(graph, len(json.dumps(graph.document)), depth + 1)
        return self._sources[name]

    def _inlined(self, node: Node, folder: Path | None, written: LinkedSource) -> Document:
        data = node.data
        if (node_type := self._types.get(node.type)) is None:
            return data
        if node_type.is_frame and "graphFile" in data:
            return without(data, ("graphFile",))
        key = node_type.from_file
        if key and (name := data.get(file_key := f"{key}File")) is not None:
            if data.get(key):
                raise Refused(f"it has both {key} and {file_key}; remove one of them")
            path = self._path(file_key, name, folder)
            if path not in self._texts:
                with _at_key(file_key):
                    self._texts[path] = _read_text(path, f'"{name}"')
                self.pulls.append(self._file_pull(node, name, path))
            self._charge(0, len(self._texts[path]))
            written.texts[node.id, f"data.{key}"] = TextFile(shown_path(path), self._texts[path])
            return {**without(data, (file_key,)), key: self._texts[path]}
        return data

    def _path(self, key: str, name: object, folder: Path | None) -> Path:
        with _at_key(key):
            return self._existing_path(name, folder)

    def _existing_path(self, name: object, folder: Path | None) -> Path:
        if not (isinstance(name, str) and name.isprintable() and 0 < len(name) < 1024):
            raise Refused("must be a file's path, in quotes")
        place = f'"{name}"'
        if folder is None:
            raise Refused(f"{place} needs a graph file to start from; run or import that file")
        if name.startswith(("/", "~")):
            raise Refused(f"{place} must be relative to the graph file")
        path = Path(os.path.realpath(folder / name.replace("\\", "/")))
        if not any(map(path.is_relative_to, self._roots)):
            raise Refused(
                f"{place} leads outside the project and the graph's own folder. Move the file "
                "into one of them, or choose another project folder (in a terminal: --dir)."
            )
        # A pipe would never end. Unlike Path's own test, this takes any name without raising.
        if not os.path.isfile(path):  # noqa: PTH113
            beside = os.listdir(path.parent) if os.path.isdir(path.parent) else []  # noqa: PTH112, PTH208
            raise Refused(
                f"{place}: there is no file {path}{suggest(path.name, beside)} The path starts "
                "from the graph file's folder."
            )
        return path

    def _file_pull(self, node: Node, name: str, path: Path) -> Pull:
        root = next(filter(path.is_relative_to, self._roots))
        inside = path.relative_to(root)
        # Secrets live in hidden places: .env, .git/config, .ssh.
        hidden = any(part.startswith(".") and part != ".threadle" for part in inside.parts)
        return Pull(f"{node.label} reads {path if hidden else name}", path, private=hidden)

    def _check_depth(self, depth: int) -> None:
        if depth > MAX_LINK_DEPTH:
            raise Refused(f"sub-workflows are linked over {MAX_LINK_DEPTH} deep; flatten some")

    def _charge(self, nodes: int, size: int) -> None:
        self._nodes += nodes
        self._bytes += size
        if self._nodes > MAX_LINKED_NODES or self._bytes > MAX_LINKED_BYTES:
            raise Refused(
                f"links and text files bring in over {MAX_LINKED_NODES:,} nodes or "
                f"{MAX_LINKED_BYTES >> 20} MiB; split the graph"
            )


@contextlib.contextmanager
def _at_key(key: str) -> Iterator[None]:
    try:
        yield
    except Refused as refusal:
        raise Refused(*(Problem.at(f"data.{key}", why) for why in refusal.problems)) from None


def _inside(name: str, why: str) -> str:
    return why if Problem(why).location else f"in {name}: {why}"


def _at_frame(frame: Node, why: str) -> Problem:
    """A path inside the linked graph means nothing in this one."""
    if Problem(why).location:
        return Problem(why, node=frame.id)
    is_own = Problem(why).path == "data.graphFile" and not Problem(why).node
    return frame.problem(why if is_own else str(why))


def _read_text(path: Path, place: str) -> str:
    try:
        if path.stat().st_size > MAX_LINKED_BYTES:
            raise Refused(f"{place} is over {MAX_LINKED_BYTES >> 20} MiB; shorten it")
        text = path.read_text(encoding="utf-8-sig").rstrip()
    except OSError as error:
        raise Refused(f"{place} cannot be read: {error.strerror}") from None
    except UnicodeDecodeError as error:
        raise Refused(f"{place}: byte {error.start} is not UTF-8; save it as UTF-8") from None
    if "\0" in text:
        raise Refused(f"{place} has NUL bytes, so it is not UTF-8 text; save it as UTF-8")
    if not text:
        raise Refused(f"{place} is empty; write the text in it")
    return text
