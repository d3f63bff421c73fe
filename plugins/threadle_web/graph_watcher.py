"""Tells listeners when a saved graph's file changes, whoever changed it."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path
from typing import Any

from threadle import App, private_folder, watch_folders


async def watch_graphs(app: App, publish: Callable[[str, dict[str, Any]], None]) -> None:
    def changed(paths: set[Path]) -> None:
        for graph_id in sorted(path.stem for path in paths if path.match("[!.]*.json")):
            publish("graphs.changed", {"graphId": graph_id, "exists": app.graphs.has(graph_id)})

    await watch_folders([private_folder(app.graphs.folder)], changed, recursive=False)
