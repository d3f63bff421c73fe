"""Settings and folders."""

from __future__ import annotations

from typing import Annotated, Any

import threadle
from threadle import App, Route, config
from threadle.actions.config import effective_settings, setting_sections
from threadle.sdk import folders
from threadle.sdk.folders import Folder, Folders
from threadle.sdk.json_schema import schema_of
from threadle.sdk.routes import Ok

Row = dict[str, Any]


@config
class FolderPlace:
    name: str
    parent_id: str | None = None


@config
class Placement:
    folder_id: str | None = None


def get_settings(app: App) -> Row:
    """Every known setting, with its default where the user has not set it."""
    return effective_settings(app)


def get_settings_schema(app: App) -> Row:
    """The JSON Schema of each setting, plugins' too."""
    sections = (schema_of(section)["properties"] for section in setting_sections(app))
    return {key: schema for section in sections for key, schema in section.items()}


def change_settings(app: App, body: Annotated[Row, Row]) -> Row:
    """Set these keys, all or none; null unsets one. Jobs that start later get the new values."""
    threadle.change_settings(app, body)
    return effective_settings(app.fresh())


def get_folders(app: App) -> Row:
    """The folders, and which graph is in which."""
    return folders.read_folders(app)


def create_folder(app: App, body: FolderPlace) -> Row:
    """Make a folder."""
    return folders.create_folder(app, body.name, body.parent_id)


def change_folder(app: App, folder_id: str, body: FolderPlace) -> Row:
    """Rename or move a folder."""
    return folders.change_folder(app, folder_id, body.name, body.parent_id)


def delete_folder(app: App, folder_id: str) -> Ok:
    """Delete a folder. What it held moves up."""
    folders.delete_folder(app, folder_id)
    return Ok(True)


def place_graph(app: App, graph_id: str, body: Placement) -> Ok:
    """Put a graph into a folder or, with null, into none."""
    folders.place_graph(app, graph_id, body.folder_id)
    return Ok(True)


ROUTES = [
    Route("GET /api/settings", get_settings),
    Route("GET /api/settings/schema", get_settings_schema),
    Route("PATCH /api/settings", change_settings),
    Route("GET /api/folders", get_folders, Folders),
    Route("POST /api/folders", create_folder, Folder, 201),
    Route("PUT /api/folders/{folder_id}", change_folder, Folder),
    Route("DELETE /api/folders/{folder_id}", delete_folder),
    Route("PUT /api/graphs/{graph_id}/folder", place_graph),
]
