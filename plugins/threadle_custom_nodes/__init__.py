"""Nodes that users write: a folder with a `node.json` and a class or any program."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING

from threadle import CommandEntry, FileSchema, Watcher, hookimpl

if TYPE_CHECKING:
    from threadle import NodeType, Route


@hookimpl
def threadle_node_types() -> Iterable[NodeType]:
    from threadle_custom_nodes.node_type import NODE_TYPE

    return [NODE_TYPE]


@hookimpl
def threadle_schemas() -> Iterable[FileSchema]:
    from threadle_custom_nodes.manifest import Manifest

    return [FileSchema("node", Manifest)]


@hookimpl
def threadle_routes() -> Iterable[Route]:
    from threadle_custom_nodes.routes import ROUTES

    return ROUTES


@hookimpl
def threadle_watchers() -> Iterable[Watcher]:
    from threadle_custom_nodes.watcher import watch_nodes

    return [Watcher("custom-nodes", watch_nodes)]


@hookimpl
def threadle_commands() -> Iterable[CommandEntry]:
    summary = "List, create, test, import or remove custom nodes."
    return [CommandEntry("nodes", summary, f"{__name__}.command:Nodes", group="Workflows")]
