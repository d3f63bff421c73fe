"""The servers that a project can call, and whether each may be used."""

from __future__ import annotations

import hashlib
import json
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Literal, NamedTuple

from threadle import App, NotFound, Refused
from threadle.actions.trust import is_trusted
from threadle.engine.plan import UntrustedCode
from threadle.structuring import unknown_name
from threadle_mcp.client.config_files import (
    OWN_FILE,
    ConfigFile,
    Origin,
    claude_file,
    config_files,
    entries_in,
    project_folders,
    read_document,
)
from threadle_mcp.client.definitions import Definition, definition_of, is_disabled
from threadle_mcp.client.masking import Masks
from threadle_mcp.settings import McpSettings

Status = Literal["ready", "unconfirmed", "disabled", "invalid", "shadowed"]

DEMO = "threadle-demo"
_DEMO_ARGV = (sys.executable, "-P", "-m", "threadle_mcp.demo_server")


class Server(NamedTuple):
    name: str
    origin: Origin
    source: str
    """The file that names it."""
    digest: str
    """A hash of the server's definition as written. The values of variables are no part of it."""
    definition: Definition | None
    """The definition, or None if it may not be used; `error` says why."""
    error: str | None = None
    disabled: bool = False
    replaces: str | None = None
    """For a project's server: the user's file that has a server of this name too."""

    @property
    def usable(self) -> Definition:
        if self.definition is None:
            raise Refused(f'the MCP server "{self.name}" in {self.source}: {self.error}')
        return self.definition

    @property
    def untrusted(self) -> UntrustedCode | None:
        if self.origin == "restored":
            why = f'the MCP server "{self.name}" in {self.source} came from a backup'
            return UntrustedCode(why, self.digest)
        if self.origin != "project":
            return None
        why = f'the project\'s MCP server "{self.name}" in {self.source} is new or has changed'
        if self.replaces:
            why += f", and takes the place of your own in {self.replaces}"
        return UntrustedCode(why, _digest(self.digest, self.replaces))

    @property
    def runs(self) -> str:
        """What using it does, with the names but not the values of what it is given."""
        found = self.usable
        if self.origin == "bundled":
            return "the bundled example server"
        given = {"env": found.env, "headers": found.headers, "reads": found.taken}
        notes = [f"{what} {', '.join(names)}" for what, names in given.items() if names]
        if found.transport == "stdio" and self.untrusted:
            notes.insert(0, f"in {found.cwd}")
        return Masks(found).target + (f" ({'; '.join(notes)})" if notes else "")

    def is_confirmed(self, app: App) -> bool:
        return self.untrusted is None or is_trusted(app, self.untrusted)


class Servers:
    """Reads every config once. It starts nothing."""

    def __init__(self, app: App, directory: str) -> None:
        self._app = app
        self._settings = app.settings.section(McpSettings)
        self._off: dict[str, str] = {}
        self.broken: dict[Path, str] = {}
        """Files that cannot be read, and why."""
        demo = Definition("stdio", _DEMO_ARGV)
        found = [Server(DEMO, "bundled", "threadle", _digest(DEMO), demo)]
        found += self._read(Path(directory))
        own = {each.name: each.source for each in reversed(found) if each.origin == "user"}
        self.all = [self._settled(each, own.get(each.name)) for each in found]
        self.by_name = {each.name: each for each in reversed(self.all)}

    @property
    def problems(self) -> list[str]:
        return [f"{path} is passed over: {why}" for path, why in self.broken.items()]

    def named(self, name: str) -> Server:
        if name not in self.by_name:
            advice = f"See `threadle mcp servers`, or add it to {self._app.home / OWN_FILE}."
            opening = f'there is no MCP server "{name[:200]}"'
            raise NotFound(
                unknown_name(opening, name, self.by_name, "\n".join([advice, *self.problems]))
            )
        return self.by_name[name]

    def rows(self) -> list[dict[str, Any]]:
        return [
            {"name": each.name, "origin": each.origin, "source": each.source}
            | {"status": self._status(each), "error": each.error, "replaces": each.replaces}
            | {"transport": each.definition and each.definition.transport}
            | {"runs": each.runs if each.definition else None}
            | {"digest": each.untrusted and each.untrusted.digest}
            for each in sorted(self.all, key=lambda each: each.name.casefold())
        ]

    def _status(self, server: Server) -> Status:
        if self.by_name[server.name] is not server:
            return "shadowed"
        if server.definition is None:
            return "disabled" if server.disabled else "invalid"
        return "ready" if server.is_confirmed(self._app) else "unconfirmed"

    def _read(self, directory: Path) -> list[Server]:
        first: list[Server] = []
        rest: list[Server] = []
        for file in config_files(self._app, directory):
            try:
                document = read_document(file)
                rest += _servers(entries_in(document, file), file)
                if file.path == claude_file():
                    first += self._local_to_claude(document, file)
            except (ValueError, RecursionError) as error:
                self.broken[file.path] = str(error)
        return first + rest

    def _local_to_claude(self, document: dict[str, Any], file: ConfigFile) -> Iterator[Server]:
        """What the user has told Claude Code for this project alone. It comes before all else."""
        projects = document.get("projects")
        for folder in project_folders(file.folder) if isinstance(projects, dict) else ():
            if isinstance(local := document["projects"].get(str(folder)), dict):
                for key in ("disabledMcpServers", "disabledMcpjsonServers"):
                    names = local[key] if isinstance(local.get(key), list) else []
                    self._off |= dict.fromkeys(map(str, names), f"by {key} in {file.path}")
                yield from _servers(entries_in(local, file), file._replace(folder=folder))

    def _settled(self, server: Server, users_own: str | None) -> Server:
        if server.origin == "project":
            server = server._replace(replaces=users_own)
        is_claudes = Path(server.source).name in (".mcp.json", ".claude.json")
        if not self._settings.mcp_client_enabled:
            return _turned_off(server, "by the setting mcpClientEnabled")
        if server.name in self._settings.mcp_disabled_servers:
            return _turned_off(server, "by the setting mcpDisabledServers")
        if is_claudes and server.name in self._off:
            return _turned_off(server, self._off[server.name])
        return server


def _servers(entries: dict[str, Any], file: ConfigFile) -> Iterator[Server]:
    for name, entry in entries.items():
        server = Server(name, file.origin, str(file.path), "", None)
        if is_disabled(entry):
            yield _turned_off(server, "in that file")
            continue
        try:
            found = definition_of(entry, file)
        except ValueError as error:
            yield server._replace(error=str(error))
            continue
        files = {path: text for path, text in found.taken.items() if not path.startswith("$")}
        yield server._replace(definition=found, digest=_digest(file.path, name, entry, files))


def _turned_off(server: Server, how: str) -> Server:
    return server._replace(definition=None, disabled=True, error=f"it is turned off {how}")


def _digest(*parts: object) -> str:
    return hashlib.sha256(json.dumps(parts, sort_keys=True, default=str).encode()).hexdigest()
