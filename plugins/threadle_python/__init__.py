"""Workflows in Python: reads their files, runs their code, and serves it durable steps."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING

from threadle import hookimpl

if TYPE_CHECKING:
    from threadle import App, NodeType, WorkflowFormat
    from threadle.graph.source import Loaded, WorkflowFile


def _load(app: App, file: WorkflowFile) -> Loaded:
    from threadle_python.reading import read_file

    return read_file(file)


def _entries(content: bytes) -> list[str]:
    from threadle_python.reading import workflow_names

    return workflow_names(content)


@hookimpl
def threadle_formats() -> Iterable[WorkflowFormat]:
    from threadle import WorkflowFormat

    return [WorkflowFormat("python", (".py",), _load, entries=_entries)]


@hookimpl
def threadle_node_types() -> Iterable[NodeType]:
    from threadle_python.node_type import NODE_TYPE

    return [NODE_TYPE]
