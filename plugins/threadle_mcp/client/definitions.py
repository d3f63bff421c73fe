"""Turns an entry of a config file, in its own tool's format, into how the server is reached."""

from __future__ import annotations

import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal, NamedTuple
from urllib.parse import urlsplit

from threadle import compact_json
from threadle_mcp.client.config_files import ConfigFile, read_text

Transport = Literal["stdio", "http", "sse"]
LEFT_OUT = "LEFT-OUT-OF-BACKUP"
"""Stands for a secret in a restored entry."""

_TRANSPORTS: dict[str, Transport] = {
    **dict.fromkeys(("stdio", "local"), "stdio"),
    **dict.fromkeys(("http", "streamable-http", "streamablehttp", "remote"), "http"),
    "sse": "sse",
}
_MARKERS = {
    "common": re.compile(r"\$\{(?:env:)?(?P<name>\w+)(?::-(?P<default>[^}]*))?\}"),
    "opencode": re.compile(r"\{(?:env:(?P<name>\w+)|file:(?P<file>[^}]+))\}"),
}
_ENV_LINE = re.compile(
    r"""^[ \t]*(?:export[ \t]+)?(\w+)[ \t]*=[ \t]*(?:"([^"]*)"|'([^']*)'|([^#\n]*))""", re.MULTILINE
)


class Definition(NamedTuple):
    transport: Transport
    argv: tuple[str, ...] = ()
    cwd: str = "/"
    url: str = ""
    env: Mapping[str, str] = {}
    headers: Mapping[str, str] = {}
    written: tuple[str, ...] = ()
    """`argv` or the URL, before variables were filled in."""
    taken: Mapping[str, str] = {}
    """What was filled in: by `$NAME` for a variable, and by its path for a file."""
    only_tools: tuple[str, ...] | None = None
    barred_tools: tuple[str, ...] = ()

    def allows(self, tool: str) -> bool:
        listed = self.only_tools is None or not {"*", tool}.isdisjoint(self.only_tools)
        return listed and tool not in self.barred_tools


def is_disabled(entry: object) -> bool:
    return isinstance(entry, dict) and (
        entry.get("enabled") is False or entry.get("disabled") is True
    )


def definition_of(entry: object, file: ConfigFile) -> Definition:
    """Raises ValueError, in words that never quote a value."""
    if not isinstance(entry, dict):
        raise ValueError('its entry must be an object with a "command" or a "url"')
    reader = _Reader(entry, file)
    for key in ("enabled", "disabled"):
        if not isinstance(entry.get(key, False), bool):
            raise ValueError(f'"{key}" must be true or false')
    kind = reader.text("type") or ("remote" if "url" in entry else "stdio")
    if kind.lower() not in _TRANSPORTS:
        raise ValueError('"type" must be stdio, http or sse')
    transport = _TRANSPORTS[kind.lower()]
    found = reader.program() if transport == "stdio" else reader.address(transport)
    given = [*found.argv, found.url, *found.env.values(), *found.headers.values()]
    if any(LEFT_OUT in text for text in given):
        raise ValueError(f"it came without its secrets: put them where that file says {LEFT_OUT}")
    # Cursor and opencode do not say which kind of HTTP it is.
    if kind == "remote" and urlsplit(found.url).path.rstrip("/").endswith("/sse"):
        found = found._replace(transport="sse")
    listed = "enabled_tools" if file.dialect == "codex" else "tools"
    return found._replace(
        taken=reader.taken,
        only_tools=reader.texts(listed) if isinstance(entry.get(listed), list) else None,
        barred_tools=reader.texts("disabled_tools"),
    )


class _Reader:
    def __init__(self, entry: dict[str, Any], file: ConfigFile) -> None:
        self._entry = entry
        self._file = file
        self.taken: dict[str, str] = {}

    def program(self) -> Definition:
        if isinstance(self._entry.get("command"), list):
            written = self.texts("command") + self.texts("args")
        else:
            written = (self.text("command"), *self.texts("args"))
        if not (written and written[0]):
            raise ValueError('it needs a "command", or a "url"')
        # Codex also takes {name, source} here.
        passed = self._entry.get("env_vars")
        names = [
            str(each.get("name") if isinstance(each, dict) else each)
            for each in (passed if isinstance(passed, list) else ())
        ]
        env = {name: self._variable(name) for name in names if name in os.environ}
        if env_file := self._fill(self.text("envFile")):
            lines = _ENV_LINE.findall(self._content(self._file.folder, env_file))
            env |= {name: double or single or bare.strip() for name, double, single, bare in lines}
        env |= self._table("env") | self._table("environment")
        program, *args = map(self._fill, written)
        cwd = _path(self._file.folder, self._fill(self.text("cwd")))
        argv = (os.path.expanduser(program), *args)  # noqa: PTH111 (keeps a leading ./)
        return Definition("stdio", argv, str(cwd), env=env, written=written)

    def address(self, transport: Transport) -> Definition:
        url = self._fill(self.text("url")).strip()
        try:
            parts = urlsplit(url)
            usable = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
        except ValueError:
            usable = False
        if not usable:
            raise ValueError('"url" must be an address that starts with http:// or https://')
        if self._entry.keys() & {"headersHelper", "http_headers_helper"}:
            raise ValueError('threadle runs no helper for headers: give them as "headers"')
        headers = self._table("headers") | self._table("http_headers")
        for header, name in self._table("env_http_headers").items():
            if os.environ.get(name):
                headers[header] = self._variable(name)
        if name := self.text("bearer_token_env_var"):
            headers["Authorization"] = f"Bearer {self._variable(name)}"
        headers = {name: value.strip() for name, value in headers.items()}
        for name, value in headers.items():
            if not (value.isascii() and value.isprintable()):
                raise ValueError(f'the header "{name}" must be one line of ASCII')
        return Definition(transport, url=url, headers=headers, written=(self.text("url"),))

    def text(self, key: str) -> str:
        return _as_text(self._entry.get(key), key)

    def texts(self, key: str) -> tuple[str, ...]:
        if not isinstance(values := self._entry.get(key) or [], list):
            raise ValueError(f'"{key}" must be a list')
        return tuple(_as_text(value, key) for value in values)

    def _table(self, key: str) -> dict[str, str]:
        if not isinstance(table := self._entry.get(key) or {}, dict):
            raise ValueError(f'"{key}" must be an object of names and values')
        return {name: self._fill(_as_text(v, f"{key}.{name}")) for name, v in table.items()}

    def _fill(self, text: str) -> str:
        """Fill in the variables, in one pass. Codex has no markers."""
        marker = _MARKERS.get(self._file.dialect)
        return marker.sub(self._filling, text.replace("${/}", os.sep)) if marker else text

    def _filling(self, marker: re.Match[str]) -> str:
        parts, folder = marker.groupdict(), self._file.folder
        if parts.get("file"):
            return self._content(self._file.path.parent, parts["file"]).strip()
        places = {
            "workspaceFolder": folder,
            "workspaceFolderBasename": folder.name,
            "CLAUDE_PROJECT_DIR": folder,
            "userHome": Path.home(),
            "pathSeparator": os.sep,
        }
        if parts["name"] in places:
            return str(places[parts["name"]])
        # opencode puts nothing for a variable that is not set.
        return self._variable(parts["name"], parts.get("default", ""))

    def _variable(self, name: str, default: str | None = None) -> str:
        if name not in os.environ and default is None:
            raise ValueError(f"it needs the environment variable {name}, which is not set")
        self.taken[f"${name}"] = value = os.environ.get(name, "")
        return value or default or ""

    def _content(self, folder: Path, name: str) -> str:
        path = _path(folder, name)
        try:
            self.taken[str(path)] = content = read_text(path)
        except ValueError as error:
            raise ValueError(f"cannot read {path}: {error}") from None
        return content


def _path(folder: Path, name: str) -> Path:
    return folder / os.path.expanduser(name)  # noqa: PTH111 (never raises)


def _as_text(value: object, key: str) -> str:
    if isinstance(value, bool | int | float):
        return compact_json(value)
    if not isinstance(value, str | None):
        raise ValueError(f'"{key}" must hold text')
    return value or ""
