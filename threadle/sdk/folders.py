"""The folders into which a user sorts saved graphs: `workflow-folders.json`."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Iterator
from typing import Any

import attrs

from threadle.app import App
from threadle.errors import NotFound, Refused, UsageError
from threadle.store.files import locked, read_stored, write_stored
from threadle.store.graphs import now_ms
from threadle.structuring import config, structure

FILE = "workflow-folders.json"
MAX_DEPTH = 32
Row = dict[str, Any]


@config
class Folder:
    id: str
    name: str
    parent_id: str | None = None
    created_at: float = 0
    updated_at: float = 0


@config
class Folders:
    schema_version: int = 1
    folders: list[Folder] = attrs.field(factory=list)
    placements: dict[str, str] = attrs.field(factory=dict)
    """The folder of each graph that is in one."""


def read_folders(app: App) -> Row:
    path, empty = app.home / FILE, {"schemaVersion": 1, "folders": [], "placements": {}}
    document = read_stored(path)
    try:
        check_folders(document)
    except Refused as error:
        raise Refused(f"{path}: {error}. Mend or delete it.") from None
    return empty | document


def check_folders(document: object) -> None:
    """Raises `Refused` unless its folders form a tree."""
    parents: dict[str, str | None] = {}
    for folder in structure(document, Folders).folders:
        if folder.id in parents:
            raise Refused(f'two folders have the id "{folder.id}"')
        parents[folder.id] = folder.parent_id
    for folder_id in parents:
        above = folder_id
        for _ in range(MAX_DEPTH):
            if (parent := parents[above]) is None or parent not in parents:
                break
            above = parent
        else:
            raise Refused(f'the folder "{folder_id}" is inside itself, or over {MAX_DEPTH} deep')


def create_folder(app: App, name: str, parent_id: str | None) -> Row:
    with _editing(app) as document:
        folder = {"id": os.urandom(4).hex(), "createdAt": now_ms()}
        _set(document, folder, name, parent_id)
        document["folders"].append(folder)
    return folder


def change_folder(app: App, folder_id: str, name: str, parent_id: str | None) -> Row:
    with _editing(app) as document:
        _set(document, folder := _find(document, folder_id), name, parent_id)
    return folder


def delete_folder(app: App, folder_id: str) -> None:
    """What it held moves up to its parent."""
    with _editing(app) as document:
        document["folders"].remove(gone := _find(document, folder_id))
        for folder in document["folders"]:
            if folder.get("parentId") == folder_id:
                folder["parentId"] = gone.get("parentId")
        for graph_id, place in list(document["placements"].items()):
            if place == folder_id:
                _place(document, graph_id, gone.get("parentId"))


def place_graph(app: App, graph_id: str, folder_id: str | None) -> None:
    if not app.graphs.has(graph_id):
        raise NotFound(f'there is no graph "{graph_id}"')
    with _editing(app) as document:
        _place(document, graph_id, None if folder_id is None else _find(document, folder_id)["id"])


@contextlib.contextmanager
def _editing(app: App) -> Iterator[Row]:
    with locked(app.home):
        yield (document := read_folders(app))
        check_folders(document)
        write_stored(app.home / FILE, document)


def _find(document: Row, folder_id: str) -> Row:
    for folder in document["folders"]:
        if folder["id"] == folder_id:
            found: Row = folder
            return found
    raise NotFound(f'there is no folder "{folder_id}"')


def _set(document: Row, folder: Row, name: str, parent_id: str | None) -> None:
    if not name.strip():
        raise UsageError("a folder needs a name")
    passed, above = {folder["id"]}, parent_id
    while above is not None:
        if above in passed:
            raise UsageError(f'"{name}" cannot go inside itself')
        passed.add(above)
        above = _find(document, above).get("parentId")
    folder.update(name=name.strip(), parentId=parent_id, updatedAt=now_ms())


def _place(document: Row, graph_id: str, folder_id: str | None) -> None:
    document["placements"].pop(graph_id, None)
    if folder_id is not None:
        document["placements"][graph_id] = folder_id
