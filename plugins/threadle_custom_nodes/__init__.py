"""Nodes that users write: a folder with a `node.json` and a class or any program."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING

from threadle import CommandEntry, FileSchema, hookimpl

if TYPE_CHECKING:
    from threadle import NodeType


@hookimpl
def threadle_node_types() -> Iterable[NodeType]:
    from threadle_custom_nodes.node_type import NODE_TYPE

    return [NODE_TYPE]


@hookimpl
def threadle_schemas() -> Iterable[FileSchema]:
    from threadle_custom_nodes.manifest import Manifest

    return [FileSchema("node", Manifest)]


@hookimpl
def threadle_commands() -> Iterable[CommandEntry]:
    summary = "List, create, test, import or remove custom nodes."
    return [CommandEntry("nodes", summary, f"{__name__}.command:Nodes")]
