"""Tells the server's listeners when a custom node's files change."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path
from typing import Any

from threadle import App, private_folder, project_directory, watch_folders
from threadle_custom_nodes.library import installed_folder, project_folder


async def watch_nodes(app: App, publish: Callable[[str, dict[str, Any]], None]) -> None:
    def changed(paths: set[Path]) -> None:
        if any("__pycache__" not in path.parts for path in paths):
            publish("custom-nodes.changed", {})

    folders = [private_folder(installed_folder(app)), project_folder(project_directory(app, None))]
    await watch_folders(folders, changed)
