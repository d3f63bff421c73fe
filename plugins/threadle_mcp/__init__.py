"""Calls the tools of MCP servers, and offers workflows as tools."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from threadle import BackupSection, CatalogEntry, CommandEntry, Service, SettingsSection, hookimpl

if TYPE_CHECKING:
    from threadle import NodeType, Route, Setup
    from threadle.graph.node_type import McpServer

# id: (summary, level, needs)
_TEMPLATES = {
    "hello-mcp": ("A wire feeds a tool of the bundled MCP server.", "intermediate", ""),
    "hello-mcp-params": ("An MCP tool takes its arguments from settings.", "intermediate", ""),
    "mcp-then-agent": ("An agent sums up the result of an MCP tool.", "advanced", "an agent CLI"),
}


@hookimpl
def threadle_node_types() -> Iterable[NodeType]:
    from threadle_mcp.node_type import MCP_TOOL

    return [MCP_TOOL]


@hookimpl
def threadle_services() -> Iterable[Service]:
    from threadle.sdk.services import McpServers

    return [Service(McpServers, _Servers())]


class _Servers:
    def declare(self, setup: Setup, name: str, tools: Sequence[str]) -> McpServer:
        from threadle_mcp.for_agents import server_for_agent

        return server_for_agent(setup, name, tools)


@hookimpl
def threadle_commands() -> Iterable[CommandEntry]:
    summary = "Offer workflows to agents over MCP; list MCP servers and their tools."
    return [CommandEntry("mcp", summary, f"{__name__}.command:Mcp", group="Server")]


@hookimpl
def threadle_routes() -> Iterable[Route]:
    from threadle_mcp.routes import ROUTES

    return ROUTES


@hookimpl
def threadle_backup_sections() -> Iterable[BackupSection]:
    from threadle_mcp.backup import restore, save

    return [BackupSection("mcp", save, restore, on_request=True)]


@hookimpl
def threadle_settings() -> Iterable[SettingsSection]:
    from threadle_mcp.settings import McpSettings

    return [SettingsSection("mcp", McpSettings, granting=("mcpPublishAllowlist",))]


@hookimpl
def threadle_catalog() -> Iterable[CatalogEntry]:
    folder = Path(__file__).with_name("templates")
    return [
        CatalogEntry(name, "template", folder / f"{name}.json", *facts)
        for name, facts in _TEMPLATES.items()
    ]
