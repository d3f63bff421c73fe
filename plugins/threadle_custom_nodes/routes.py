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


def create(app: App, body: NewNode) -> NodePlace:
    """Make a node that runs as it is. `path` is the file to edit."""
    file = new_node(app, body.name, body.kind)
    return NodePlace(file.parent.name, str(file))


async def install(app: App, body: NodeSource) -> list[ImportedNode]:
    """Install a node or a pack. None of its code is run."""
    nodes = await import_nodes(app, body.source)
    return [ImportedNode(n.id, str(n.path) if n.path else None, n.error, n.warnings) for n in nodes]


def switch(app: App, node_id: str, body: NodeSwitch) -> NodeState:
    """Enable or disable a node."""
    directory = project_directory(app, body.project_dir)
    return NodeState(set_enabled(app, node_id, body.enabled, directory), body.enabled)


def remove(app: App, node_id: str) -> NodePlace:
    """Remove an installed node. `path` is where its files are kept."""
    return NodePlace(node_id, str(remove_node(app, node_id)))


ROUTES = [
    Route("GET /api/custom-nodes", get_nodes, list[CustomNode]),
    Route("POST /api/custom-nodes", create, status=201),
    Route("POST /api/custom-nodes/import", install),
    Route("PATCH /api/custom-nodes/{node_id}", switch),
    Route("DELETE /api/custom-nodes/{node_id}", remove),
]
