"""The node type `mcp-tool`. Every run imports this; the rest loads when a graph has one."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from threadle import Look, NodeType, Picker, compact_json
from threadle.graph.node_type import Wires
from threadle_mcp.node_config import ToolConfig

if TYPE_CHECKING:
    from threadle import Setup, Step
    from threadle_mcp.client.preflight import Prepared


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
        name="MCP tool",
        glyph="⚒",
        category="Code",
        card=("ref.server", "tool"),
        advanced=("timeoutMs",),
        labels={"ref.server": "Server", "argPort": "Argument for the input"},
        pickers={"ref.server": _SERVERS, "tool": _TOOLS},
        start={"ref": {"server": ""}, "tool": ""},
    ),
)
