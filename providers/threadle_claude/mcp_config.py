"""A node's `mcpServers` as the file of `--mcp-config`."""

from __future__ import annotations

import json
from collections.abc import Sequence

from threadle.graph.node_type import McpServer
from threadle.sdk.providers.mcp_servers import wrapped_command


def mcp_config(servers: Sequence[McpServer]) -> tuple[str, dict[str, str]]:
    """The file's text, and the variables that hold what may be secret."""
    env: dict[str, str] = {}

    def hidden(value: str) -> str:
        env[name := f"THREADLE_MCP_{len(env)}"] = value
        return f"${{{name}}}"

    entries: dict[str, object] = {}
    for server in servers:
        if server.transport == "stdio":
            command, variables = wrapped_command(server, f"THREADLE_MCP_{len(env)}")
            entries[server.name] = {"command": command[0], "args": command[1:]}
            env |= variables
        else:
            headers = {name: hidden(value) for name, value in server.headers}
            entries[server.name] = {
                "type": server.transport,
                "url": hidden(server.url),
                "headers": headers,
            }
    return json.dumps({"mcpServers": entries}), env
