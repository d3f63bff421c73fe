"""Finds the graph that a user means."""

from __future__ import annotations

import json
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Protocol, runtime_checkable

from threadle.actions.extensions import CatalogEntry
from threadle.actions.formats import (
    PartlyRead,
    format_of,
    read_workflow,
    split_entry,
    workflow_suffixes,
)
from threadle.actions.target import PROJECT_WORKFLOWS, Target, TargetKind
from threadle.app import App
from threadle.errors import Refused
from threadle.graph.model import parse_graph
from threadle.store.graphs import read_graph_bytes
from threadle.structuring import suggest


@runtime_checkable
class HasGraph(Protocol):
    """Such as a function with `@threadle.workflow`."""

    def as_graph(self) -> Mapping[str, Any]: ...


TargetName = str | os.PathLike[str] | Mapping[str, Any] | HasGraph


def find_target(app: App, name: TargetName | Target, directory: str = ".") -> Target:
    """The graph as it would run in that project."""
    target = name if isinstance(name, Target) else target_as_written(app, name, directory)
    return linked(app, target, directory)


def linked(app: App, target: Target, directory: str) -> Target:
    """With its linked frames refreshed and its text files read."""
    keys = {key for node in target.graph.nodes for key in node.data}
    if not any(key == "graphId" or key.endswith("File") for key in keys):
        return target
    from threadle.actions.linking import link

    try:
        return link(app, target, directory)
    except Refused as refusal:
        if target.graph.source is None:
            raise
        raise _wholly_refused(app, target, refusal, directory) from None


def target_as_written(app: App, name: TargetName, directory: str = ".") -> Target:
    """The first match: bundled, a file, under `./examples`, saved, the project's own."""
    if isinstance(name, HasGraph):
        name = name.as_graph()
    elif callable(name):
        raise Refused("that function is no workflow. Put `@threadle.workflow` above it.")
    if isinstance(name, Mapping):
        try:
            graph = parse_graph(json.dumps(dict(name)), "the given graph")
        except (TypeError, ValueError, RecursionError) as error:
            raise Refused(f"the given graph is not JSON data: {error}") from None
        return Target("inline", graph.name, graph)
    try:
        return _named(app, name, directory)
    except PartlyRead as partly:
        rest = Target("file", str(partly.path.resolve()), partly.graph)
        raise _wholly_refused(app, rest, partly, directory) from None


def _wholly_refused(app: App, target: Target, refusal: Refused, directory: str) -> Refused:
    from threadle.actions.further_problems import with_further_problems

    return Refused(*with_further_problems(app, target, refusal.problems, directory))


def file_target(app: App, kind: TargetKind, path: Path, entry: str | None = None) -> Target:
    graph, form = read_workflow(app, path, entry), format_of(app, path)
    return Target(kind, str(path.resolve()), graph, entry=entry, format=form.id if form else None)


def _named(app: App, name: str | os.PathLike[str], directory: str) -> Target:
    if not isinstance(name, str):
        return file_target(app, "file", Path(name))
    if bundled := app.registry.all(CatalogEntry).get(name):
        return Target("bundled", name, read_workflow(app, bundled.path))
    if _is_file(Path(name)):
        return file_target(app, "file", Path(name))
    if _is_file((parts := split_entry(app, name))[0]):
        return file_target(app, "file", *parts)
    for folder in ("examples/recipes", "examples/workflows"):
        if found := _found_in(app, Path(folder), name):
            return file_target(app, "example", *found)
    if app.graphs.has(name):
        return Target("saved", name, app.graphs.load(name))
    if found := _found_in(app, Path(directory, PROJECT_WORKFLOWS).expanduser(), name):
        return file_target(app, "project", *found)
    beside = Path(name).parent.glob("*.*") if len(name) < 200 else ()
    nearby = [str(path) for path in beside if path.suffix.lower() in workflow_suffixes(app)]
    known = [*app.registry.all(CatalogEntry), *nearby, *project_workflows(app, directory)]
    raise NoSuchTarget(
        f'nothing to run for "{name}"{suggest(name, known)} Give a '
        "graph file, or an id from `threadle recipes`, `threadle templates` or `threadle graphs`."
    )


class NoSuchTarget(Refused):
    pass


def project_workflows(app: App, directory: str) -> dict[str, Path]:
    """By the name that runs each. One of several in a file is `STEM:NAME`."""
    folder, suffixes = Path(directory, PROJECT_WORKFLOWS).expanduser(), workflow_suffixes(app)
    files = sorted(p for p in folder.rglob("*") if p.suffix.lower() in suffixes and p.is_file())
    found: dict[str, list[Path]] = {}
    for path in files:
        for ending in _endings(app, path):
            found.setdefault(f"{path.relative_to(folder).with_suffix('')}{ending}", []).append(path)
    # Files that share a name go by their whole names.
    return {
        name if len(paths) == 1 else str(path.relative_to(folder)): path
        for name, paths in found.items()
        for path in paths
    }


def project_target(app: App, name: str, path: Path) -> Target:
    """For an item of `project_workflows`."""
    _, entry = split_entry(app, f"{path}:{name.partition(':')[2]}")
    return file_target(app, "project", path, entry)


def _endings(app: App, path: Path) -> list[str]:
    """What follows the file's name in the name of each of its workflows."""
    if (form := format_of(app, path)) is None or form.entries is None:
        return [""]
    try:
        entries = form.entries(read_graph_bytes(path))
    except Refused:
        # Loading it will say what is wrong.
        return [""]
    return [""] if len(entries) == 1 else [f":{entry}" for entry in entries]


def _found_in(app: App, folder: Path, name: str) -> tuple[Path, str | None] | None:
    """The file that `name` means there, with or without its suffix, and the entry."""
    if _is_file((whole := split_entry(app, str(folder / name)))[0]):
        return whole
    stem, colon, entry = name.partition(":")
    spellings = (f"{folder / stem}{suffix}{colon}{entry}" for suffix in workflow_suffixes(app))
    files = (split_entry(app, spelling) for spelling in spellings)
    found = [(path, entry) for path, entry in files if _is_file(path) and _endings(app, path)]
    if len(found) > 1:
        names = " and ".join(str(path) for path, _ in found)
        raise Refused(f'"{name}" may mean {names}. Remove one, or give the name with its suffix.')
    return found[0] if found else None


def _is_file(path: Path) -> bool:
    # A pipe counts, as from `<(…)`. Unlike Path's own tests, these take any name without raising.
    return os.path.exists(path) and not os.path.isdir(path)  # noqa: PTH110, PTH112
