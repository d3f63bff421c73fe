"""Tells the server's listeners when a custom node's files change."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path
from typing import Any

from watchfiles import DefaultFilter, awatch

from threadle import App, private_folder, project_directory
from threadle_custom_nodes.library import installed_folder, project_folder

_LOOK_EVERY_MS = 2000


async def watch_nodes(app: App, publish: Callable[[str, dict[str, Any]], None]) -> None:
    folders = [private_folder(installed_folder(app)), project_folder(project_directory(app, None))]
    ignored = DefaultFilter()

    def matters(change: Any, path: str) -> bool:
        # What is ignored within a node may well be part of the way to the config dir.
        inside = [Path(path).relative_to(f) for f in folders if Path(path).is_relative_to(f)]
        return not inside or ignored(change, str(inside[0]))

    while True:
        # The project may get its folder, or lose it, at any time.
        there = [folder for folder in folders if folder.is_dir()]
        async for changes in awatch(
            *there,
            watch_filter=matters,
            step=100,
            debounce=500,
            rust_timeout=_LOOK_EVERY_MS,
            yield_on_timeout=True,
            ignore_permission_denied=True,
        ):
            moved = there != [folder for folder in folders if folder.is_dir()]
            if changes or moved:
                publish("custom-nodes.changed", {})
            if moved or any(Path(path) in there for _, path in changes):
                break
        private_folder(folders[0])
