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
    in_order,
    located,
    read_workflow,
    workflow_suffixes,
)
from threadle.actions.target import PROJECT_WORKFLOWS, Target, TargetKind
from threadle.agents.on_demand import choose_agents
from threadle.app import App
from threadle.engine.options import RunOptions
from threadle.engine.preflight import Preflight
from threadle.errors import Problem, Refused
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

    return link(app, target, directory)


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
        raise Refused(*_all_problems(app, partly, directory)) from None


def file_target(app: App, kind: TargetKind, path: Path, entry: str | None = None) -> Target:
    graph, form = read_workflow(app, path, entry), format_of(app, path)
    return Target(kind, str(path.resolve()), graph, entry=entry, format=form.id if form else None)


def split_entry(app: App, name: str) -> tuple[Path, str | None]:
    """`FILE:NAME` in its parts, if that format's files have entries."""
    file, _, entry = name.rpartition(":")
    form = format_of(app, Path(file)) if file and entry else None
    return (Path(file), entry) if form and form.entries else (Path(name), None)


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


def _all_problems(app: App, partly: PartlyRead, directory: str) -> list[str]:
    """The faults of a file, with those that a run would find next in its other nodes."""
    target = Target("file", str(partly.path.resolve()), partly.graph)
    options = RunOptions(directory=str(Path(directory).expanduser().resolve()))
    try:
        graph = linked(app, target, directory).graph
        plan = Preflight(app, graph, options).plan(lambda node: True, None, {}, choose_agents)
        more = located(graph.source, plan.problems)
    except Refused as refusal:
        more = list(refusal.problems)
    faulty = {Problem(each).node for each in partly.problems}
    found = [each for each in map(Problem, more) if each.location and each.node not in faulty]
    return in_order([*partly.problems, *(each for each in found if each.code != "missing")])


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
