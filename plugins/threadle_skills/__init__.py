"""Finds skills and rules, and puts them into graphs."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING

from threadle import CommandEntry, hookimpl

if TYPE_CHECKING:
    from threadle import NodeType, Route


@hookimpl
def threadle_node_types() -> Iterable[NodeType]:
    from threadle_skills.node_types import RULES, SKILL

    return [SKILL, RULES]


@hookimpl
def threadle_routes() -> Iterable[Route]:
    from threadle_skills.routes import ROUTES

    return ROUTES


@hookimpl
def threadle_commands() -> Iterable[CommandEntry]:
    summary = "List, import, export or toggle your agents' skills; list their rules files."
    return [
        CommandEntry("skills", summary, f"{__name__}.command:Skills", group="Agents and sessions")
    ]
