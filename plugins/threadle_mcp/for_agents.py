"""Finds the servers that an agent's `mcpServers` names."""

from __future__ import annotations

import re
from collections.abc import Sequence

from threadle import Refused, Setup
from threadle.errors import Missing
from threadle.graph.node_type import McpServer
from threadle_mcp.client.preflight import declared_server


def server_for_agent(setup: Setup, name: str, tools: Sequence[str]) -> McpServer:
    if not re.fullmatch(r"[\w-]+", name, re.ASCII):
        raise Refused(
            f'the agent CLIs cannot call an MCP server "{name[:200]}". Rename it, with only '
            "letters, digits, _ and -."
        )
    server = declared_server(setup, name, f'gives its agent the MCP server "{name}"')
    found = server.usable
    if barred := next((tool for tool in tools if not found.allows(tool)), None):
        raise Refused(Missing(f'{server.source} does not allow the tool "{barred}" of "{name}"'))
    if not tools and (found.barred_tools or not found.allows("*")):
        raise Refused(
            f'{server.source} allows only some tools of "{name}". Name those that the agent '
            f"may use among its allowed tools, as mcp__{name}__TOOL."
        )
    return McpServer(
        name,
        found.transport,
        found.argv,
        found.cwd,
        tuple(found.env.items()),
        found.url,
        tuple(found.headers.items()),
        tuple(tools) or None,
    )
