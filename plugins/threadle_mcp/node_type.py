"""The node type `mcp-tool`. Every run imports this; the rest loads when a graph has one."""

from __future__ import annotations

from typing import TYPE_CHECKING, Annotated, Any

import attrs

from threadle import Above, Look, NodeType, Picker, compact_json, config
from threadle.nodes import Wires

if TYPE_CHECKING:
    from threadle import Setup, Step
    from threadle_mcp.client.preflight import Prepared


@config
class ServerRef:
    server: str
    """One that your agents' MCP settings name (in a terminal: `threadle mcp servers`)."""


@config
class ToolConfig:
    ref: ServerRef
    tool: str
    """One of that server's (in a terminal: `threadle mcp tools SERVER`)."""
    params: dict[str, Any] = attrs.field(factory=dict)
    """The tool's arguments. Text is converted to the type that the tool's schema gives."""
    arg_port: str | None = None
    """The argument that takes the text from the wire."""
    timeout_ms: Annotated[int, Above(0)] = 60_000
    """How long the server may take to start, and then the tool to answer."""


def _prepare(config: ToolConfig, setup: Setup) -> Prepared:
    from threadle_mcp.client.preflight import prepare

    return prepare(config, setup)


async def _run(prepared: Prepared, step: Step) -> str:
    from threadle_mcp.client.calling import run

    return await run(prepared, step)


def _complete(data: dict[str, Any]) -> dict[str, Any]:
    params = data.get("params") or {}
    texts = {name: v if isinstance(v, str) else compact_json(v) for name, v in params.items()}
    return {**data, "params": texts} if texts else data


_SERVERS = Picker("/api/mcp/servers", {"ref.server": "name"}, detail=("error", "runs"))
_TOOLS = Picker(
    "/api/mcp/tools",
    {"ref.server": "server", "tool": "name", "snapshot.params": "params"},
    detail=("description",),
    narrowed_by="ref.server",
    palette="MCP tools",
)

MCP_TOOL = NodeType(
    "mcp-tool",
    "Calls a tool of an MCP server.",
    ToolConfig,
    _run,
    _prepare,
    title=lambda prepared: f"{prepared.server.name}/{prepared.config.tool}",
    templates=("params",),
    wires=Wires(max_in=1, max_out=1),
    complete=_complete,
    look=Look(
        *("MCP tool", "⚒", "Code"),
        card=("ref.server", "tool"),
        advanced=("timeoutMs",),
        labels={"ref.server": "Server", "argPort": "Argument for the input"},
        pickers={"ref.server": _SERVERS, "tool": _TOOLS},
        start={"ref": {"server": ""}, "tool": ""},
    ),
)
