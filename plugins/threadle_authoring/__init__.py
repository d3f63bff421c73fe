"""Tools for authors of graphs and plugins: check, export, import, sub-workflows, scaffolds."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING

from threadle import CommandEntry, Service, hookimpl

if TYPE_CHECKING:
    from pathlib import Path

    from threadle import App, Route

_WORKFLOWS = (
    ("templates", "List the bundled examples.", "catalog:Templates"),
    ("recipes", "List the bundled jobs.", "catalog:Recipes"),
    ("graphs", "List saved graphs, and the project's workflows.", "graphs:Graphs", "workflows"),
    ("new", "Start a workflow in the project's .threadle/workflows.", "new:New"),
    ("check", "Check a graph, or this machine's set-up.", "check:Check"),
    ("schema", "Print the JSON Schema of a graph file or a node.json.", "schema:Schema"),
    ("subworkflow", "Save nodes as a sub-workflow, or use one.", "subworkflow:Subworkflow"),
    ("import", "Save a graph file as a new graph.", "import_:Import"),
    ("export", "Write a graph as a portable file.", "export:Export"),
)
_AGENTS = (
    ("providers", "List providers, and whether each is installed.", "inventory:Providers"),
    ("agents", "List the agents that a project can use.", "inventory:Agents"),
    ("models", "List the providers' models.", "inventory:Models"),
)


class _PluginScaffold:
    def write(self, app: App, name: str, parent: Path) -> Path:
        from threadle_authoring.new_plugin import new_plugin

        return new_plugin(app, name, parent)


@hookimpl
def threadle_commands() -> Iterable[CommandEntry]:
    return [
        CommandEntry(name, summary, f"{__name__}.commands.{target}", tuple(aliases), group)
        for group, commands in (("Workflows", _WORKFLOWS), ("Agents and sessions", _AGENTS))
        for name, summary, target, *aliases in commands
    ]


@hookimpl
def threadle_services() -> Iterable[Service]:
    from threadle.services import PluginScaffold

    return [Service(PluginScaffold, _PluginScaffold())]


@hookimpl
def threadle_routes() -> Iterable[Route]:
    from threadle_authoring.routes import ROUTES

    return ROUTES
