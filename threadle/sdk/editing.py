"""Changes to saved graphs. One based on an old revision is refused, and none is lost."""

from __future__ import annotations

import contextlib
from pathlib import Path
from typing import Any

import attrs

from threadle.actions import trust
from threadle.actions.running import plan_for
from threadle.actions.target import Target
from threadle.actions.targets import linked
from threadle.app import App
from threadle.engine.options import RunOptions
from threadle.errors import Conflict, NotFound, Refused
from threadle.graph.model import RUN_STATE, Document, Graph, graph_from
from threadle.graph.node_type import NodeType
from threadle.graph.portable import authored, graph_digest, without
from threadle.sdk.listing import saved_graphs
from threadle.store.graphs import read_graph
from threadle.structuring import config

SHOWN_ONLY = ("revision", "unconfirmedImport")
_NOT_THE_EDITORS = ("$schema", "confirmedAt", "copyOf", *SHOWN_ONLY)


@config
class SavedGraph(Graph):
    revision: str = attrs.field(kw_only=True)
    """Results that a run writes back do not change it."""
    id: str = attrs.field(kw_only=True)
    unconfirmed_import: bool = attrs.field(kw_only=True)


class StaleSave(Conflict):
    def __init__(self, current: Document, kept_as: str) -> None:
        super().__init__(
            f'"{current["name"]}" has been changed since you loaded it. Nothing is lost: yours is '
            f"kept as the version {kept_as}. Merge the two, and save on the new revision."
        )
        self.details = {"current": current, "keptAs": kept_as}


def saved_target(app: App, graph_id: str) -> Target:
    return Target("saved", graph_id, _load(app, graph_id))


def open_graph(app: App, graph_id: str) -> Document:
    """The saved document, with its `revision` and whether it is an `unconfirmedImport`."""
    return _shown(app, graph_id, _load(app, graph_id))


def create_graph(app: App, graph: Graph) -> Document:
    """Save what the user has made, or has taken from the catalog."""
    app.graphs.save(graph_id := app.graphs.new_id(), authored(graph, app.registry.all(NodeType)))
    return open_graph(app, graph_id)


def save_graph(
    app: App, graph_id: str, document: Document, based_on: str | None, *, amend: bool = False
) -> Document:
    """Raises `StaleSave` if the graph is no longer at that revision; with None, any will do.

    With `amend`, the revision that it is based on does not become a version.
    """
    edited = graph_from(without(document, _NOT_THE_EDITORS))
    with app.graphs.lock():
        current = _load(app, graph_id)
        _keep_origin(edited, current)
        now, new = _revision(app, current), _revision(app, edited)
        # A save that is sent twice, as after a lost reply, is no conflict.
        if based_on is not None and now not in (based_on, new):
            kept = app.graphs.keep_conflict(graph_id, edited.document)
            raise StaleSave(_shown(app, graph_id, current), kept.stem)
        if trust.is_import(current) and not is_unconfirmed(app, graph_id, current):
            _confirm_own_edit(app, graph_id, edited)
        if "copyOf" in current.document:
            edited.document["copyOf"] = current.document["copyOf"]
        _keep_newer_results(app, edited, current)
        passing = amend and based_on == now
        app.graphs.write(graph_id, edited.document, keep_version=now != new and not passing)
        return open_graph(app, graph_id)


def delete_graph(app: App, graph_id: str) -> None:
    """Delete a graph. Its last state stays among its versions, from which it can be restored."""
    if not app.graphs.delete(graph_id):
        raise _no_graph(graph_id)


def graph_versions(app: App, graph_id: str) -> list[dict[str, Any]]:
    """Newest first. A `conflict` is a save that was refused as stale."""
    found = _versions(app, graph_id)
    if not (found or app.graphs.has(graph_id)):
        raise _no_graph(graph_id)
    return [
        {"ts": stamp, "conflict": found[stamp].parent != app.graphs.versions_folder(graph_id)}
        for stamp in sorted(found, reverse=True)
    ]


def graph_version(app: App, graph_id: str, stamp: str) -> Graph:
    if not (path := _versions(app, graph_id).get(stamp)):
        raise NotFound(f'the graph "{graph_id}" has no version "{stamp}"')
    return read_graph(path)


def restore_version(app: App, graph_id: str, stamp: str) -> Document:
    """What it replaces becomes a version. Only content that was confirmed before is so again."""
    with app.graphs.lock():
        version = graph_version(app, graph_id, stamp)
        with contextlib.suppress(NotFound, Refused):
            _keep_origin(version, _load(app, graph_id))
        app.graphs.write(graph_id, version.document)
        return open_graph(app, graph_id)


def review_graph(app: App, graph_id: str, directory: str) -> dict[str, Any]:
    """What a user should see before confirming it."""
    graph = _load(app, graph_id)
    target = linked(app, Target("saved", graph_id, graph), directory)
    plan = plan_for(app, target, RunOptions(directory=directory), lambda node: True)
    return {
        "revision": _revision(app, graph),
        "why": trust.why_unconfirmed(app, target, plan),
        "manifest": trust.manifest_rows(plan),
        "lines": [*trust.manifest(plan), *target.notices],
        "problems": plan.problems,
        "warnings": plan.warnings,
    }


def confirm_graph(app: App, graph_id: str, revision: str | None) -> Document:
    """Confirm a graph. With `revision`, only if the graph is still the one that the user was
    shown."""
    graph = _load(app, graph_id)
    if revision not in (None, _revision(app, graph)):
        raise Conflict(f'"{graph.name}" has changed since it was shown. Look at it again.')
    trust.confirm(app, _as_run(app, graph_id, graph).graph)
    return _shown(app, graph_id, graph)


def is_unconfirmed(app: App, graph_id: str, graph: Graph) -> bool:
    with contextlib.suppress(Refused):
        return trust.is_import(graph) and not trust.is_confirmed(
            app, _as_run(app, graph_id, graph).graph
        )
    return True


def list_graphs(app: App) -> tuple[list[dict[str, Any]], list[str]]:
    """`saved_graphs`, with what an editor shows beside each."""
    users: dict[str, list[str]] = {}

    def more(graph_id: str, graph: Graph) -> dict[str, Any]:
        links = (node.data.get("graphId") for node in graph.nodes)
        for link in {link for link in links if isinstance(link, str)}:
            users.setdefault(link, []).append(graph_id)
        unconfirmed = is_unconfirmed(app, graph_id, graph)
        return {"usedBy": users.setdefault(graph_id, []), "unconfirmedImport": unconfirmed}

    return saved_graphs(app, more)


def _as_run(app: App, graph_id: str, graph: Graph) -> Target:
    """A confirmation covers what the graph links to, too."""
    return linked(app, Target("saved", graph_id, graph), str(app.home))


def _confirm_own_edit(app: App, graph_id: str, edited: Graph) -> None:
    with contextlib.suppress(Refused):
        target = _as_run(app, graph_id, edited)
        # Linking to a stranger's graph is not the same as having looked at it.
        if not trust.unconfirmed_imports(app, target):
            trust.confirm(app, target.graph)


def _load(app: App, graph_id: str) -> Graph:
    if not app.graphs.has(graph_id):
        raise _no_graph(graph_id)
    return app.graphs.load(graph_id)


def _no_graph(graph_id: str) -> NotFound:
    return NotFound(f'there is no graph "{graph_id}". `threadle graphs` lists them.')


def _revision(app: App, graph: Graph) -> str:
    return graph_digest(graph, app.registry.all(NodeType))[:16]


def _shown(app: App, graph_id: str, graph: Graph) -> Document:
    unconfirmed = is_unconfirmed(app, graph_id, graph)
    view = {"revision": _revision(app, graph), "unconfirmedImport": unconfirmed}
    return {**graph.document, "id": graph_id, **view}


def _versions(app: App, graph_id: str) -> dict[str, Path]:
    paths = [*app.graphs.versions(graph_id), *app.graphs.conflicts(graph_id)]
    return {path.stem: path for path in paths}


def _keep_origin(new: Graph, old: Graph) -> None:
    if trust.is_import(old):
        new.document["origin"] = "imported"


def _keep_newer_results(app: App, edited: Graph, current: Graph) -> None:
    """A run may have ended since the editor loaded the graph."""
    types = app.registry.all(NodeType)
    saved = {raw["id"]: raw for raw in current.document["nodes"]}
    plain = {raw["id"]: raw for raw in authored(current, types)["nodes"]}
    for raw in edited.document["nodes"]:
        theirs = saved.get(raw["id"], {})
        if theirs.get("lastRunId") in (None, raw.get("lastRunId")) or theirs["type"] != raw["type"]:
            continue
        raw.update({key: theirs[key] for key in ("status", *RUN_STATE) if key in theirs})
        written = theirs.get("data", {}).keys() - plain[raw["id"]].get("data", {}).keys()
        if written and (keeps := types[raw["type"]].keeps) and not keeps.authored_if_unwired:
            raw["data"] = {**raw.get("data", {}), **{key: theirs["data"][key] for key in written}}
