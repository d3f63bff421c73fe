"""The templates and recipes that plugins bundle."""

from __future__ import annotations

from typing import Any

from threadle.actions.extensions import CatalogEntry
from threadle.actions.formats import read_workflow
from threadle.actions.target import Target
from threadle.actions.targets import target_as_written
from threadle.app import App
from threadle.errors import NotFound, Refused
from threadle.structuring import suggest


def catalog_rows(app: App, kind: str) -> tuple[list[dict[str, Any]], list[str]]:
    """The catalog's rows, and the files that cannot be read."""
    rows = []
    problems: list[str] = []
    for entry in app.registry.all(CatalogEntry).values():
        if entry.kind != kind:
            continue
        try:
            graph = read_workflow(app, entry.path)
        except Refused as refusal:
            problems += refusal.problems
            continue
        rows.append(
            {"id": entry.id, "name": graph.name, "description": entry.summary}
            | {"level": entry.level, "needs": entry.needs}
            | {"params": [param.name for param in graph.params]}
        )
    return rows, problems


def bundled_target(app: App, entry_id: str) -> Target:
    if entry_id not in (known := app.registry.all(CatalogEntry)):
        raise NotFound(f'there is no template or recipe "{entry_id}"{suggest(entry_id, known)}')
    return target_as_written(app, entry_id)
