"""Saved graphs, their versions, and the catalog that they can be made from."""

from __future__ import annotations

from typing import Annotated, Any, Literal

import attrs

import threadle
from threadle import App, InProject, Route, UsageError, config, project_directory
from threadle.graph.model import Graph, graph_from
from threadle.sdk import editing
from threadle.sdk.catalog import bundled_target, catalog_rows
from threadle.sdk.editing import SavedGraph
from threadle.sdk.folders import create_folder, place_graph, read_folders
from threadle.sdk.routes import Ok
from threadle_web.routes import drafts
from threadle_web.shapes import ManifestEntry

Document = dict[str, Any]
_Kind = Literal["workflow", "subgraph"]


@config
class GraphEdit(Graph):
    """A whole graph. Keys that threadle does not know are kept."""

    revision: str | None = attrs.field(default=None, kw_only=True)
    """The one that this edit is based on. Without it, the save replaces whatever is there."""


@config
class SaveOptions:
    amend: bool = False
    """Make no version of the revision that this is based on, as between an editor's autosaves."""


@config
class GraphSummary:
    id: str
    name: str
    kind: _Kind
    node_count: int
    edge_count: int
    created_at: float
    updated_at: float
    used_by: list[str]
    """The graphs that have a frame linked to this one."""
    unconfirmed_import: bool


@config
class NewGraph:
    name: str = "Untitled"
    kind: _Kind = "workflow"


@config
class Version:
    ts: str
    conflict: bool
    """A save that was refused as stale."""


@config
class VersionChoice:
    ts: str


@config
class Review:
    revision: str
    why: str | None
    """Why it needs confirmation; null if it does not."""
    manifest: list[ManifestEntry]
    lines: list[str]
    problems: list[str]
    warnings: list[str]


@config
class Confirmation:
    revision: str | None = None
    """The one that the user was shown. If the graph has changed since, the reply is 409."""


@config
class FolderPath:
    names: list[str]


@config
class CatalogRow:
    id: str
    name: str
    description: str
    level: str
    needs: str
    params: list[str]


def list_graphs(app: App) -> list[Document]:
    """Saved graphs, newest first."""
    return editing.list_graphs(app)[0]


def create_graph(app: App, body: NewGraph) -> Document:
    """Make an empty graph."""
    empty = {"name": body.name, "kind": body.kind, "nodes": [], "edges": []}
    return editing.create_graph(app, graph_from(empty))


def get_graph(app: App, graph_id: str) -> Document:
    """A graph with its revision."""
    return editing.open_graph(app, graph_id)


def save_graph(
    app: App, graph_id: str, query: SaveOptions, body: Annotated[Document, GraphEdit]
) -> Document:
    """Save an edit.

    If `revision` is stale the reply is 409, with the `current` graph; the edit is kept as the
    version `keptAs`. What a save replaces becomes a version too.
    """
    if body.get("id", graph_id) != graph_id:
        raise UsageError("id: the body is of another graph than the path")
    if not isinstance(revision := body.get("revision"), str | None):
        raise UsageError("revision: send the one that came with the graph when you loaded it")
    return editing.save_graph(app, graph_id, body, revision, amend=query.amend)


def delete_graph(app: App, graph_id: str) -> Document:
    """Delete a graph. Its versions stay, so it can be restored."""
    editing.delete_graph(app, graph_id)
    return {"ok": True}


def list_versions(app: App, graph_id: str) -> list[Document]:
    """Earlier states, newest first."""
    return editing.graph_versions(app, graph_id)


def get_version(app: App, graph_id: str, ts: str) -> Document:
    """One earlier state."""
    return editing.graph_version(app, graph_id, ts).document


def restore_version(app: App, graph_id: str, body: VersionChoice) -> Document:
    """Go back to a version. What it replaces becomes one."""
    return editing.restore_version(app, graph_id, body.ts)


def review_graph(app: App, graph_id: str, query: InProject) -> Document:
    """What the graph would execute, and what would stop it from running."""
    return editing.review_graph(app, graph_id, project_directory(app, query.project_dir))


def confirm_graph(app: App, graph_id: str, body: Confirmation) -> Document:
    """Give the user's word for an imported graph's content."""
    return editing.confirm_graph(app, graph_id, body.revision)


def file_graph(app: App, graph_id: str, body: FolderPath) -> Document:
    """Put a graph in the folder at this path, making the folders that are missing."""
    folders, parent = read_folders(app)["folders"], None
    for name in map(str.strip, body.names):
        there = (each for each in folders if (each["name"], each.get("parentId")) == (name, parent))
        parent = (next(there, None) or create_folder(app, name, parent))["id"]
    place_graph(app, graph_id, parent)
    return {"ok": True}


def _catalog_routes(kind: Literal["template", "recipe"]) -> list[Route]:
    def list_entries(app: App) -> list[Document]:
        """The graphs of this kind that plugins bundle."""
        return catalog_rows(app, kind)[0]

    def copy_entry(app: App, entry_id: str) -> Document:
        """Save a copy to edit. It needs no confirmation."""
        target = threadle.find_target(app, bundled_target(app, entry_id))
        return editing.create_graph(app, target.graph)

    return [
        Route(f"GET /api/graphs/{kind}s", list_entries, list[CatalogRow]),
        Route(f"POST /api/graphs/{kind}s/{{entry_id}}", copy_entry, SavedGraph, 201),
    ]


ROUTES = [
    Route("GET /api/graphs", list_graphs, list[GraphSummary]),
    Route("POST /api/graphs", create_graph, SavedGraph),
    *_catalog_routes("template"),
    *_catalog_routes("recipe"),
    Route("GET /api/graphs/{graph_id}", get_graph, SavedGraph),
    Route("PUT /api/graphs/{graph_id}", save_graph, SavedGraph),
    Route("DELETE /api/graphs/{graph_id}", delete_graph, Ok),
    Route("GET /api/graphs/{graph_id}/versions", list_versions, list[Version]),
    Route("GET /api/graphs/{graph_id}/versions/{ts}", get_version, Graph),
    Route("POST /api/graphs/{graph_id}/restore", restore_version, SavedGraph),
    Route("GET /api/graphs/{graph_id}/review", review_graph, Review),
    Route("POST /api/graphs/{graph_id}/confirm-import", confirm_graph, SavedGraph),
    Route("PUT /api/graphs/{graph_id}/folder-path", file_graph, Ok),
    *drafts.ROUTES,
]
