"""Carries context from one session to another: nodes, the library and `threadle handoff`."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING

from threadle import CommandEntry, RunOption, StepWrapper, hookimpl

if TYPE_CHECKING:
    from threadle import App, NodeType, Route


@hookimpl
def threadle_node_types() -> Iterable[NodeType]:
    from threadle_context.node_types import NODE_TYPES

    return NODE_TYPES


def _settle_session(name: object, app: App, directory: str) -> str:
    from threadle_context.sessions import session_named

    return session_named(app, str(name), directory).full_name


@hookimpl
def threadle_run_options() -> Iterable[RunOption]:
    description = "SESSION: fill the graph's empty session nodes with PROVIDER:ID, or with `last`."
    return [RunOption("session", description, takes_value=True, settle=_settle_session)]


@hookimpl
def threadle_step_wrappers() -> Iterable[StepWrapper]:
    from threadle_context.wrapper import follow_context

    return [StepWrapper("context", follow_context, order=5)]


@hookimpl
def threadle_commands() -> Iterable[CommandEntry]:
    return [
        CommandEntry(
            "handoff",
            "Carry a session's work on in another tool.",
            f"{__name__}.commands.handoff:Handoff",
            group="Agents and sessions",
        ),
        CommandEntry(
            "library",
            "List, make, tag or attach context taken from sessions.",
            f"{__name__}.commands.library:LibraryCommand",
            group="Agents and sessions",
        ),
    ]


@hookimpl
def threadle_routes() -> Iterable[Route]:
    from threadle_context.routes import ROUTES

    return ROUTES
