"""MCP servers and their tools in the server's API."""

from __future__ import annotations

import importlib

import attrs
import trio

from threadle import App, Conflict, InProject, Route, config, project_directory
from threadle.actions.trust import mark_trusted
from threadle_mcp.client.config_files import Origin
from threadle_mcp.client.definitions import Transport
from threadle_mcp.client.servers import Servers, Status
from threadle_mcp.client.tools import Row, list_tools, remembered


@config
class McpServer:
    name: str
    origin: Origin
    source: str
    """The file that names it."""
    status: Status
    error: str | None
    transport: Transport | None
    runs: str | None
    """Its command or address, and the names of what it is given. Secrets are masked."""
    replaces: str | None
    """For a project's: the user's file that has a server of this name too."""
    digest: str | None
    """If it needs agreement: what to send as `confirm` once the user has agreed to `runs`."""


@config
class McpProblem:
    path: str
    error: str


@config
class McpParam:
    name: str
    type: str
    required: bool
    description: str | None
    options: list[str] | None


@config
class McpTool:
    server: str
    name: str
    description: str | None
    params: list[McpParam]


@config
class WhichServer(InProject):
    server: str = attrs.field(kw_only=True)
    confirm: str | None = None
    """The `digest` of the definition that the user has agreed to."""


def _servers(app: App, where: InProject) -> Servers:
    return Servers(app, project_directory(app, where.project_dir))


def get_servers(app: App, query: InProject) -> list[Row]:
    """The MCP servers in the user's and the project's configs. None is started."""
    return _servers(app, query).rows()


def get_problems(app: App, query: InProject) -> list[McpProblem]:
    """The configs of MCP servers that cannot be read."""
    return [McpProblem(str(path), why) for path, why in _servers(app, query).broken.items()]


def get_tools(app: App, query: InProject) -> list[Row]:
    """The tools that each MCP server had when it was last used. None is started."""
    return remembered(app, _servers(app, query))


async def fetch_tools(app: App, body: WhichServer) -> list[Row]:
    """Start or contact an MCP server, and list its tools. A project's must be confirmed."""
    server = (await trio.to_thread.run_sync(_servers, app, body)).named(body.server)
    if body.confirm and server.untrusted and server.definition:
        if body.confirm != server.untrusted.digest:
            raise Conflict(f"{server.source} has changed since it was shown. Look at it again.")
        mark_trusted(app, server.untrusted)
    await trio.to_thread.run_sync(importlib.import_module, f"{__package__}.client.connection")
    return await list_tools(app, server)


ROUTES = [
    Route("GET /api/mcp/servers", get_servers, list[McpServer]),
    Route("GET /api/mcp/problems", get_problems),
    Route("GET /api/mcp/tools", get_tools, list[McpTool]),
    Route("POST /api/mcp/tools", fetch_tools, list[McpTool]),
]
