"""Workflows in YAML: a second spelling of a graph."""

from __future__ import annotations

from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from threadle import WorkflowFormat, hookimpl

if TYPE_CHECKING:
    from threadle import App
    from threadle.graph.source import Loaded, WorkflowFile


def _load(app: App, file: WorkflowFile) -> Loaded:
    from threadle_yaml.reading import read_file

    return read_file(app, file)


def _dump(app: App, document: dict[str, Any], previous: WorkflowFile | None) -> bytes:
    from threadle_yaml.patching import patch
    from threadle_yaml.writing import write

    return patch(app, previous, document) if previous else write(app, document).encode()


def _schema(app: App) -> dict[str, Any]:
    from threadle_yaml.schema import workflow_schema

    return workflow_schema(app)


@hookimpl
def threadle_formats() -> Iterable[WorkflowFormat]:
    starter = Path(__file__).with_name("starter.yaml")
    return [
        WorkflowFormat("yaml", (".yaml", ".yml"), _load, _dump, schema=_schema, starter=starter)
    ]
