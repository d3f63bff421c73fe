"""The project's own workflow files, edited in place."""

from __future__ import annotations

from typing import Any

from threadle import App, InProject, Route, config, project_directory
from threadle.sdk.project_files import FileInProject, project_file
from threadle_web.workflow_files import editing, listing

Document = dict[str, Any]


@config
class FileEdit:
    revision: str
    """The one that this edit is based on."""
    graph: dict[str, Any]


@config
class FileRevision:
    revision: str


def list_workflow_files(app: App, query: InProject) -> list[Document]:
    """The files under `.threadle/workflows`, and the workflows at the top of the project."""
    return listing.list_files(app, project_directory(app, query.project_dir))


def get_workflow_file(app: App, query: FileInProject) -> Document:
    """A file's text and its graph, or why it has none."""
    return editing.open_file(app, project_file(app, query))


def get_file_revision(app: App, query: FileInProject) -> Document:
    """Changes whenever the file does, or a card of it is moved."""
    return {"revision": editing.revision_of(app, project_file(app, query))}


def save_workflow_file(app: App, query: FileInProject, body: FileEdit) -> Document:
    """Change the lines that differ. If `revision` is stale the reply is 409."""
    file, directory = project_file(app, query), project_directory(app, query.project_dir)
    return editing.save_file(app, file, body.graph, body.revision, directory)


ROUTES = [
    Route("GET /api/workflow-files", list_workflow_files, list[listing.FileRow]),
    Route("GET /api/workflow-file", get_workflow_file, editing.OpenFile),
    Route("PUT /api/workflow-file", save_workflow_file, editing.OpenFile),
    Route("GET /api/workflow-file/revision", get_file_revision, FileRevision),
]
