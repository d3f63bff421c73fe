"""The data of an `mcp-tool` node."""

from typing import Annotated, Any

import attrs

from threadle import Above, config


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
