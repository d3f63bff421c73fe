"""`threadle mcp` and its actions."""

from __future__ import annotations

import os
import sys
from pathlib import Path
from typing import Any

import trio

from threadle import JSON, Command, RunOptions, UsageError, argument, flag, one_line
from threadle.actions.frontend import Frontend
from threadle.actions.trust import mark_trusted
from threadle.cli.command import DIRECTORY
from threadle.cli.keyboard import ask_to_run
from threadle_mcp.client.servers import Servers
from threadle_mcp.client.tools import list_tools
from threadle_mcp.server.publishing import offer, publish, published, unpublish

_ACTIONS = {
    **dict.fromkeys(("serve", "published", "servers")),
    **{"publish": "a workflow", "unpublish": "a workflow", "tools": "a server"},
}
_DESCRIPTION_CHARS = 100
_CONNECT = "claude mcp add threadle -- threadle mcp"


class Mcp(Command):
    words = (
        argument("action", f"One of {', '.join(_ACTIONS)}; serve by default.", optional=True),
        argument("name", "A workflow as for `run`; for tools, a server.", optional=True),
        flag("accept-imported", "For publish and tools: agree to what would need your word."),
        DIRECTORY,
        JSON,
    )
    details = f"""\
Offer workflows to an agent:
  threadle mcp publish review.json
  {_CONNECT}

See what an mcp-tool node can call:
  threadle mcp servers
  threadle mcp tools threadle-demo"""

    def handle(self) -> None:
        action, name = self.action(_ACTIONS, "serve"), self.argument("name")
        this, see = f"`threadle mcp {action}`", "See `threadle help mcp`."
        if _ACTIONS[action] and not name:
            raise UsageError(f"{this} needs {_ACTIONS[action]}. {see}")
        if name and not _ACTIONS[action]:
            raise UsageError(f'{this} has no use for "{name}". {see}')
        if self.option("accept-imported") and action not in ("publish", "tools"):
            raise UsageError(f"--accept-imported does not go with {this}. {see}")
        try:
            getattr(self, f"_{action}")(*([name] if name else []))
        except* KeyboardInterrupt:
            raise KeyboardInterrupt from None

    def _serve(self) -> None:
        from threadle_mcp.server.serving import serve

        directory = self.directory
        if (given := os.environ.get("THREADLE_MCP_PROJECT_DIR")) and not self.option("dir"):
            directory = str(Path(given).expanduser().resolve())
            if not Path(directory).is_dir():
                raise UsageError(f"THREADLE_MCP_PROJECT_DIR: there is no directory {given}")
        if sys.stdin.isatty():
            self.err.line(f"This speaks MCP on stdin and stdout. Let an agent start it: {_CONNECT}")
        trio.run(serve, self.app, directory)

    def _publish(self, name: str) -> None:
        options = RunOptions(
            directory=self.directory, accept_imported=self.option("accept-imported")
        )
        new = trio.run(publish, self.app, name, options, _Asker(self))
        row = {"tool": new.tool, "workflow": new.entry}
        self._report(row, f"Published {new.entry} as the tool {new.tool}.")

    def _unpublish(self, name: str) -> None:
        old = unpublish(self.app, name)
        self._report({"tool": old.tool, "workflow": old.entry}, f"{old.tool} is no longer offered.")

    def _published(self) -> None:
        rows = [offer(self.app, each, self.directory).row() for each in published(self.app)]
        columns = {"tool": "tool", "workflow": "workflow", "name": _or_error("name")}
        self.show(rows, columns, "published workflows; add one: threadle mcp publish WORKFLOW")

    def _servers(self) -> None:
        servers = Servers(self.app, self.directory)
        columns = {key: key for key in ("name", "status", "origin", "source")}
        self.show(servers.rows(), {**columns, "runs": _or_error("runs")}, "servers")
        self.warn(servers.problems)

    def _tools(self, name: str) -> None:
        server = Servers(self.app, self.directory).named(name)
        runs, untrusted = server.runs, server.untrusted
        if untrusted and not server.is_confirmed(self.app):
            asker = _Asker(self)
            if self.option("accept-imported") or trio.run(asker.confirm, untrusted.why, [runs]):
                mark_trusted(self.app, untrusted)
        columns = {"tool": "name", "arguments": _arguments, "description": _about}
        self.show(trio.run(list_tools, self.app, server), columns, "tools")

    def _report(self, row: dict[str, str], line: str) -> None:
        if self.option("json"):
            self.out.json(row)
        else:
            self.out.line(line)


class _Asker(Frontend):
    def __init__(self, command: Command) -> None:
        super().__init__()
        self._screen = command.err

    async def confirm(self, why: str, manifest: list[str]) -> bool | None:
        if not (sys.stdin and sys.stdin.isatty()):
            return None
        return await ask_to_run(self._screen, why, manifest, self.stop)


def _or_error(key: str) -> Any:
    return lambda row: row["error"] or row[key]


def _arguments(row: dict[str, Any]) -> str:
    return ", ".join(
        f"{param['name']}{'' if param['required'] else '?'}: {param['type']}"
        for param in row["params"]
    )


def _about(row: dict[str, Any]) -> str:
    return one_line(row["description"], _DESCRIPTION_CHARS)
