"""Starts an MCP server the same way under every agent CLI."""

from __future__ import annotations

import shlex

from threadle.graph.node_type import McpServer


def wrapped_command(server: McpServer, variable: str) -> tuple[list[str], dict[str, str]]:
    """A command for the CLI's config, and the variable that it needs.

    Not every CLI can give a server its own folder. And a key stays out of files and of `ps`.
    """
    exports = (f"export {shlex.quote(f'{name}={value}')}" for name, value in server.env)
    steps = [f"cd {shlex.quote(server.cwd)}", *exports, f"exec {shlex.join(server.argv)}"]
    return ["/bin/sh", "-c", f'eval "${variable}"'], {variable: " && ".join(steps)}
