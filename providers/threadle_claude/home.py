"""Claude Code's own files, which are only ever read."""

from __future__ import annotations

import json
import os
import sys
from pathlib import Path
from typing import Any

from threadle.sdk.repositories import up_to_repository_root


def config_dir() -> Path:
    return Path(os.environ.get("CLAUDE_CONFIG_DIR") or Path.home() / ".claude")


def state_file() -> Path:
    return Path(os.environ.get("CLAUDE_CONFIG_DIR") or Path.home(), ".claude.json")


def project_settings(folder: Path) -> list[Path]:
    return [folder / f".claude/settings{kind}.json" for kind in ("", ".local")]


def settings_in_force(directory: str) -> list[Path]:
    """A project's, strongest first. Of a repository's root, a subfolder gets only the local."""
    here = Path(directory).resolve()
    shared, local = project_settings(here)
    of_root = [project_settings(root)[1] for root in up_to_repository_root(here)[-1:]]
    return list(dict.fromkeys([local, *of_root, shared]))


def managed_settings() -> list[Path]:
    """An organisation's files, weakest first."""
    mac = sys.platform == "darwin"
    folder = Path("/Library/Application Support/ClaudeCode" if mac else "/etc/claude-code")
    return [folder / "managed-settings.json", *sorted(folder.glob("managed-settings.d/*.json"))]


def read_json(path: Path) -> dict[str, Any]:
    """Empty for a missing or broken file, which Claude Code passes over too."""
    try:
        content = json.loads(path.read_bytes()) if path.is_file() else None
    except (OSError, ValueError, RecursionError):
        return {}
    return content if isinstance(content, dict) else {}
