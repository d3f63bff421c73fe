"""Custom nodes in the server's API."""

from __future__ import annotations

from typing import Any, Literal

import attrs

from threadle import App, InProject, Route, config, project_directory
from threadle_custom_nodes.importing import import_nodes
from threadle_custom_nodes.manage import list_nodes, remove_node, set_enabled
from threadle_custom_nodes.scaffold import new_node

Row = dict[str, Any]


@config
class NodePort:
    name: str | None
    type: str
    required: bool
    max_connections: int | None


@config
class CustomNode:
    id: str
    name: str
    """The same as `id`: what a graph's `ref.name` holds."""
    label: str
    glyph: str
    description: str | None
    status: Literal["ready", "disabled", "invalid", "unavailable"]
    error: str | None
    origin: Literal["installed", "project"]
    path: str
    inputs: list[NodePort] | None
    outputs: list[NodePort] | None
    params: list[dict[str, Any]]


@config
class NewNode:
    name: str
    kind: Literal["python", "typescript", "command"] = "python"


@config
class NodeSource:
    source: str
    """A git URL, a folder, or the name of a bundled pack or node."""


@config
class NodeSwitch(InProject):
    enabled: bool = attrs.field(kw_only=True)


@config
class NodeState:
    id: str
    enabled: bool


@config
class NodePlace:
    id: str
    path: str | None


@config
class ImportedNode(NodePlace):
    error: str | None
    warnings: list[str]
    """What of it was not copied."""


def get_nodes(app: App, query: InProject) -> list[Row]:
    """The installed nodes and the project's own, invalid ones too. None of their code is run."""
    nodes = list_nodes(app, project_directory(app, query.project_dir))
    return [node.to_json() | {"name": node.id} for node in nodes]


def create(app: App, body: NewNode) -> Row:
    """Make a node that runs as it is. `path` is the file to edit."""
    file = new_node(app, body.name, body.kind)
    return {"id": file.parent.name, "path": str(file)}


async def install(app: App, body: NodeSource) -> list[Row]:
    """Install a node or a pack. None of its code is run."""
    warnings: list[str] = []
    return [
        {"id": id_, "path": path and str(path), "error": why}
        | {"warnings": [line for line in warnings if line.startswith(f"{id_}: ")]}
        for id_, path, why in await import_nodes(app, body.source, warnings.append)
    ]


def switch(app: App, node_id: str, body: NodeSwitch) -> Row:
    """Enable or disable a node."""
    directory = project_directory(app, body.project_dir)
    return {"id": set_enabled(app, node_id, body.enabled, directory), "enabled": body.enabled}


def remove(app: App, node_id: str) -> Row:
    """Remove an installed node. `path` is where its files are kept."""
    return {"id": node_id, "path": str(remove_node(app, node_id))}


ROUTES = [
    Route("GET /api/custom-nodes", get_nodes, list[CustomNode]),
    Route("POST /api/custom-nodes", create, NodePlace, 201),
    Route("POST /api/custom-nodes/import", install, list[ImportedNode]),
    Route("PATCH /api/custom-nodes/{node_id}", switch, NodeState),
    Route("DELETE /api/custom-nodes/{node_id}", remove, NodePlace),
]
