"""Tells listeners when a saved graph or a project's workflow changes, whoever changed it."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path
from typing import Any

from threadle import App, private_folder, project_directory, watch_folders
from threadle.actions.target import PROJECT_WORKFLOWS


async def watch_graphs(app: App, publish: Callable[[str, dict[str, Any]], None]) -> None:
    def changed(paths: set[Path]) -> None:
        for graph_id in sorted(path.stem for path in paths if path.match("[!.]*.json")):
            publish("graphs.changed", {"graphId": graph_id, "exists": app.graphs.has(graph_id)})

    await watch_folders([private_folder(app.graphs.folder)], changed, recursive=False)


async def watch_workflow_files(app: App, publish: Callable[[str, dict[str, Any]], None]) -> None:
    folder = Path(project_directory(app, None), PROJECT_WORKFLOWS)
    await watch_folders([folder], lambda paths: publish("workflow-files.changed", {}))
