"""Finds the server that a node names, before anything is started."""

from __future__ import annotations

from typing import NamedTuple

from threadle import NotFound, Refused, Setup
from threadle.errors import Missing
from threadle_mcp.client.servers import Server, Servers
from threadle_mcp.node_config import ToolConfig


class Prepared(NamedTuple):
    config: ToolConfig
    server: Server
    """The server, as it was confirmed: an agent that edits the file during the run changes
    nothing."""


def prepare(config: ToolConfig, setup: Setup) -> Prepared:
    name, tool = config.ref.server, config.tool
    if not name:
        raise Refused(
            "it has no server. Choose its `ref.server` (in a terminal: `threadle mcp servers`)."
        )
    if not tool:
        raise Refused(
            f"it has no tool. Choose its `tool` (in a terminal: `threadle mcp tools {name}`)."
        )
    server = declared_server(setup, name, f'calls the tool "{tool}" of the MCP server "{name}"')
    if not server.usable.allows(tool):
        raise Refused(Missing(f'{server.source} does not allow the tool "{tool}" of "{name}"'))
    return Prepared(config, server)


def declared_server(setup: Setup, name: str, what: str) -> Server:
    """`what` says how the node uses it, for the user who confirms the graph."""
    try:
        server = setup.shared(Servers, lambda: _servers(setup)).named(name)
        runs = server.runs
    except (NotFound, Refused) as error:
        setup.executes(what)
        why = error.args[0] if isinstance(error, NotFound) else Missing(str(error))
        raise Refused(why) from None
    setup.executes(f"{what}: {runs}", stranger=server.untrusted)
    if server.replaces:
        setup.warn(f'"{name}" is the server in {server.source}, not yours in {server.replaces}')
    return server


def _servers(setup: Setup) -> Servers:
    servers = Servers(setup.app, setup.options.directory)
    for problem in servers.problems:
        setup.warn(problem)
    return servers
