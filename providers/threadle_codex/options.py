"""A node's `effort`, `system` and `mcpServers` as Codex's config."""

from __future__ import annotations

import json

from threadle import AgentRequest
from threadle.sdk.providers.mcp_servers import wrapped_command


def option_flags(request: AgentRequest) -> tuple[list[str], dict[str, str]]:
    """The flags, and the variables that hold what may be secret."""
    config: dict[str, object] = {}
    env: dict[str, str] = {}
    if request.effort:
        config["model_reasoning_effort"] = "xhigh" if request.effort == "max" else request.effort
    if request.system:
        config["developer_instructions"] = request.system
    for server in request.mcp_servers:
        entry: dict[str, object] = {"enabled": True, "required": True}
        if server.transport == "stdio":
            command, variables = wrapped_command(server, f"THREADLE_MCP_{len(env)}")
            entry |= {"command": command[0], "args": command[1:], "env_vars": list(variables)}
            env |= variables
        else:
            names = {}
            for header, value in server.headers:
                names[header] = f"THREADLE_MCP_{len(env)}"
                env[names[header]] = value
            entry |= {"url": server.url, "env_http_headers": names}
        # Codex has no rules for single tools, so it is shown only those that are granted.
        entry["default_tools_approval_mode"] = "approve"
        if server.tools is not None:
            entry["enabled_tools"] = list(server.tools)
        config[f"mcp_servers.{server.name}"] = entry
    return [f"--config={key}={toml_value(value)}" for key, value in config.items()], env


def toml_value(value: object) -> str:
    if isinstance(value, dict):
        pairs = (f"{toml_value(key)}={toml_value(each)}" for key, each in value.items())
        return f"{{{','.join(pairs)}}}"
    text = json.dumps(value, ensure_ascii=False).replace("\x7f", "\\u007f")
    return text.encode(errors="replace").decode()
