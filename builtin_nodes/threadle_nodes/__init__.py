"""The built-in node types, one to a module."""

from __future__ import annotations

import importlib
from collections.abc import Iterable
from typing import TYPE_CHECKING

from threadle import AttachmentKind, hookimpl

if TYPE_CHECKING:
    from threadle import NodeType

_MODULES = (
    "prompt",
    "convert",
    "data",
    "delay",
    "output",
    "agent",
    "iterator",
    "knot",
    "tripwire",
    "judge",
    "until",
    "approval",
    "ask",
    "fail",
    "command",
    "group",
    "note",
)


@hookimpl
def threadle_node_types() -> Iterable[NodeType]:
    return [importlib.import_module(f"{__name__}.{name}").NODE_TYPE for name in _MODULES]


@hookimpl
def threadle_attachments() -> Iterable[AttachmentKind]:
    from threadle_nodes.commands.running import describe

    return [AttachmentKind("command", describe)]
