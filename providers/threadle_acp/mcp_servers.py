"""A node's `mcpServers` as the protocol lists them."""

from __future__ import annotations

import json
from pathlib import Path
from typing import Any

from threadle import AgentRequest
from threadle.sdk.providers.mcp_servers import wrapped_command

FILE = "mcp.json"


def server_list(request: AgentRequest) -> tuple[list[dict[str, Any]], dict[str, str]]:
    """With the variables that hold what may be secret."""
    entries = []
    env: dict[str, str] = {}
    for number, server in enumerate(request.mcp_servers):
        env |= wrapped_command(server, variable := f"THREADLE_MCP_{number}")[1]
        # Copilot would fill in `$NAME` itself, and so undo the quoting.
        args = ["-c", f'eval "$(printenv {variable})"']
        entries.append({"name": server.name, "command": "/bin/sh", "args": args, "env": []})
    return entries, env


def servers_of_call(request: AgentRequest) -> list[dict[str, Any]]:
    """A stored request lacks its servers, and a resume must open the session in the same words."""
    path = Path(request.folder, FILE)
    return list(json.loads(path.read_bytes())) if path.exists() else server_list(request)[0]
