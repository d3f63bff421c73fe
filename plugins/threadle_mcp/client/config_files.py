"""Where threadle and the agent CLIs keep their lists of servers, and how those files are read."""

from __future__ import annotations

import os
import tomllib
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Literal, NamedTuple

from threadle import App
from threadle.graph.json_file import parse_jsonc_object
from threadle.sdk.repositories import up_to_repository_root

Dialect = Literal["common", "opencode", "codex"]
Origin = Literal["bundled", "project", "user", "restored"]

MAX_FILE_BYTES = 64 << 20
OWN_FILE = "mcp/servers.json"
RESTORED_FILE = "mcp/restored.json"
_IN_A_PROJECT: dict[str, Dialect] = {
    ".mcp.json": "common",
    ".github/mcp.json": "common",
    ".cursor/mcp.json": "common",
    "opencode.jsonc": "opencode",
    "opencode.json": "opencode",
    ".opencode/opencode.jsonc": "opencode",
    ".opencode/opencode.json": "opencode",
    ".codex/config.toml": "codex",
}


class ConfigFile(NamedTuple):
    path: Path
    dialect: Dialect
    folder: Path
    """Where its servers work."""
    origin: Origin = "user"


def claude_file() -> Path:
    return _folder("CLAUDE_CONFIG_DIR", "") / ".claude.json"


def project_folders(directory: Path) -> list[Path]:
    """The directory, and those above it up to the root of its repository."""
    return up_to_repository_root(directory) or [directory]


def config_files(app: App, directory: Path) -> list[ConfigFile]:
    """The files that may define servers. Of two that have one name, the first counts. They need not
    exist."""
    users = [ConfigFile(path, dialect, directory) for path, dialect in _users_files(app)]
    # In the home directory, `.cursor/mcp.json` is the user's own.
    own = {each.path.parent.resolve() / each.path.name for each in users}
    projects = [
        ConfigFile(folder / name, dialect, folder, "project")
        for folder in project_folders(directory)
        for name, dialect in _IN_A_PROJECT.items()
        if folder / name not in own
    ]
    # Last, so that what came from a backup takes the place of nothing.
    return [
        *projects,
        *users,
        ConfigFile(app.home / RESTORED_FILE, "common", directory, "restored"),
    ]


def _users_files(app: App) -> Iterator[tuple[Path, Dialect]]:
    yield app.home / OWN_FILE, "common"
    yield claude_file(), "common"
    yield Path.home() / ".cursor/mcp.json", "common"
    for name in ("opencode.jsonc", "opencode.json"):
        yield _folder("XDG_CONFIG_HOME", ".config") / "opencode" / name, "opencode"
    yield _folder("CODEX_HOME", ".codex") / "config.toml", "codex"
    yield _folder("COPILOT_HOME", ".copilot") / "mcp-config.json", "common"


def _folder(variable: str, in_home: str) -> Path:
    return Path(os.environ.get(variable) or Path.home() / in_home)


def read_text(path: Path) -> str:
    """Raises ValueError, saying why."""
    try:
        # A link to a device or a pipe would never end.
        if not path.is_file():
            raise ValueError("it is not a file" if path.exists() else "there is no such file")
        if path.stat().st_size > MAX_FILE_BYTES:
            raise ValueError(f"it is over {MAX_FILE_BYTES >> 20} MiB")
        return path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise ValueError(error.strerror) from None
    except UnicodeDecodeError as error:
        raise ValueError(f"byte {error.start} is not UTF-8; save the file as UTF-8") from None


def read_document(file: ConfigFile) -> dict[str, Any]:
    """Empty if there is no such file. Raises ValueError, with the place."""
    if not os.path.exists(file.path):  # noqa: PTH110 (never raises)
        return {}
    text = read_text(file.path)
    if file.dialect == "codex":
        return tomllib.loads(text)
    return parse_jsonc_object(text)


def entries_in(document: dict[str, Any], file: ConfigFile) -> dict[str, Any]:
    """The file's entries, by the server's name. Raises ValueError."""
    keys = {"common": ("mcpServers", "servers"), "opencode": ("mcp",), "codex": ("mcp_servers",)}
    key = next((key for key in keys[file.dialect] if key in document), None)
    entries = document[key] if key else {}
    if not isinstance(entries, dict):
        raise ValueError(f'"{key}" must be an object with an entry for each server')
    # Such a file is there for nothing else, so an unknown key in it is a slip.
    if not key and document and file.path.name.endswith(("mcp.json", "servers.json")):
        raise ValueError('it has no "mcpServers"')
    nested = entries.get("servers") if file.dialect == "opencode" else None
    # opencode 2 has them one level down.
    return nested if isinstance(nested, dict) and "type" not in nested else entries
