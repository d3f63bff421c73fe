"""Keeps keys and tokens out of prompts and saved graphs."""

from __future__ import annotations

from typing import TYPE_CHECKING

from threadle import CommandEntry, hookimpl

if TYPE_CHECKING:
    from threadle import NodeType, Tripwire, Watcher


@hookimpl
def threadle_node_types() -> list[NodeType]:
    from threadle_secrets.redact import NODE_TYPE

    return [NODE_TYPE]


@hookimpl
def threadle_tripwires() -> list[Tripwire]:
    from threadle_secrets.tripwire import TRIPWIRE

    return [TRIPWIRE]


@hookimpl
def threadle_watchers() -> list[Watcher]:
    from threadle_secrets.watcher import WATCHER

    return [WATCHER]


@hookimpl
def threadle_commands() -> list[CommandEntry]:
    summary = "List the keys and tokens in a file, or in your saved graphs."
    return [CommandEntry("secrets", summary, f"{__name__}.command:Secrets")]
