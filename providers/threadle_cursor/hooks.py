"""A project's hooks. Cursor runs them in any folder that it trusts, and headless it must trust."""

from __future__ import annotations

import os
from collections.abc import Iterator
from pathlib import Path

from threadle.agents.folder_trust import foreign_folders
from threadle.graph.json_file import parse_jsonc_object

HOOK_FILES = (".cursor/hooks.json", ".claude/settings.json", ".claude/settings.local.json")


def hook_files(directory: str) -> Iterator[Path]:
    places = (folder / name for folder in foreign_folders(directory) for name in HOOK_FILES)
    return filter(_may_name_hooks, filter(os.path.isfile, places))


def _may_name_hooks(path: Path) -> bool:
    try:
        return bool(parse_jsonc_object(path.read_text("utf-8-sig")).get("hooks"))
    except (OSError, ValueError):
        return True  # Cursor may make more of it.
