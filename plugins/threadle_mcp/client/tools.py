"""A server's tools, for users. They are remembered, so that a canvas need start no server."""

from __future__ import annotations

import contextlib
import json
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import trio

from threadle import App, Refused, StepError, json_bytes, private_folder, write_atomically
from threadle_mcp.client.arguments import VALUE_TYPES, Schema, kinds_of, properties, required
from threadle_mcp.client.servers import Server, Servers

if TYPE_CHECKING:
    from mcp.types import Tool

    from threadle_mcp.client.connection import Connection

Row = dict[str, Any]

_TIMEOUT_S = 60


async def list_tools(app: App, server: Server) -> list[Row]:
    """Start or contact the server, and ask it."""
    runs = server.runs
    if server.untrusted and not server.is_confirmed(app):
        raise Refused(
            f"{server.untrusted.why}. It would use: {runs}\nAgree to it when you list its tools "
            f"(in a terminal: `threadle mcp tools {server.name}`, which takes --accept-imported)."
        )
    from threadle_mcp.client.connection import Connection

    connection = Connection(server, None)
    refusal = None
    async with trio.open_nursery() as nursery:
        nursery.start_soon(connection.hold)
        try:
            await connection.list_tools(_TIMEOUT_S)
        except StepError as error:
            refusal = Refused(str(error))
        nursery.cancel_scope.cancel()
    if refusal:
        raise refusal
    return remember(app, connection)


def remember(app: App, connection: Connection) -> list[Row]:
    server, mask = connection.server, connection.masks.data
    rows: list[Row] = [_masked(_row(server, tool), mask) for tool in connection.tools.values()]
    if rows != _read(path := _file(app, server)):
        # A full disk must not fail a call.
        with contextlib.suppress(OSError):
            private_folder(path.parent)
            write_atomically(path, json_bytes(rows))
    return rows


def remembered(app: App, servers: Servers) -> list[Row]:
    """The tools that each server had when it was last asked."""
    usable = (each for _, each in sorted(servers.by_name.items()) if each.definition)
    return [row for server in usable for row in _read(_file(app, server))]


def _file(app: App, server: Server) -> Path:
    return app.plugin_folder("mcp") / "tools-1" / f"{server.digest}.json"


def _read(path: Path) -> list[Row]:
    try:
        return list(json.loads(path.read_bytes()))
    except (OSError, ValueError, TypeError):
        return []


def _masked(data: Any, mask: Callable[[str], str]) -> Any:
    if isinstance(data, dict):
        return {key: _masked(each, mask) for key, each in data.items()}
    if isinstance(data, list):
        return [_masked(each, mask) for each in data]
    return mask(data) if isinstance(data, str) else data


def _row(server: Server, tool: Tool) -> Row:
    schema = tool.input_schema
    params = [_param(name, part, schema) for name, part in properties(schema).items()]
    about = (tool.description or "").strip() or None
    return {"server": server.name, "name": tool.name, "description": about, "params": params}


def _param(name: str, part: Schema, schema: Schema) -> Row:
    """A tool's argument, in the form of a custom node's params, which a canvas can draw."""
    kinds = [kind for kind in kinds_of(part, schema) if kind != "null"]
    kind = "text" if "string" in kinds or not kinds else VALUE_TYPES.get(kinds[0], "text")
    choices = part.get("enum") if kind == "text" else None
    options = list(map(str, choices)) if isinstance(choices, list) else None
    return {
        "name": name,
        "type": "choice" if options else kind,
        "required": name in required(schema),
        "description": str(part.get("description") or "") or None,
        "options": options,
    }
