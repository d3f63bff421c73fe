"""The routes by which an editor imports, exports and checks graphs, and saves sub-workflows."""

from __future__ import annotations

from typing import Annotated, Literal

from threadle import App, InProject, Route, config, project_directory
from threadle.graph.model import Document, Graph
from threadle.graph.params import ParamProblem
from threadle.graph.portable import without
from threadle.sdk.editing import SHOWN_ONLY, SavedGraph, open_graph, saved_target
from threadle.sdk.project_files import FileInProject, project_file
from threadle_authoring import exchange, subworkflows
from threadle_authoring.check import Finding, check_target


@config
class GraphFinding:
    level: Literal["error", "warning", "note", "missing"]
    message: str
    node: str | None
    place: str | None
    loose: bool
    """A wire is missing."""


@config
class NewSubworkflow:
    name: str
    nodes: list[str]


@config
class LinkedFrame:
    frame: str
    source: str
    """The new graph's id."""


def import_graph(app: App, body: Annotated[Document, Graph]) -> Document:
    """Save a portable graph as a new one, which runs only once it is confirmed."""
    document, directory = without(body, SHOWN_ONLY), project_directory(app, None)
    return open_graph(app, exchange.import_graph(app, document, directory=directory).id)


def export_graph(app: App, graph_id: str) -> Document:
    """The portable form: no results, and nothing of this machine."""
    directory = project_directory(app, None)
    return exchange.export_graph(app, saved_target(app, graph_id), directory).document


def check_graph(app: App, graph_id: str, query: InProject) -> list[GraphFinding]:
    """What `threadle check` finds. A param that a run will ask for is only a note."""
    directory = project_directory(app, query.project_dir)
    found = check_target(app, saved_target(app, graph_id), directory)
    return [_for_an_editor(finding) for finding in dict.fromkeys(found)]


def check_workflow_file(app: App, query: FileInProject) -> list[GraphFinding]:
    """The same for one of the project's own files."""
    directory = project_directory(app, query.project_dir)
    found = check_target(app, project_file(app, query), directory)
    return [_for_an_editor(finding) for finding in dict.fromkeys(found)]


def _for_an_editor(finding: Finding) -> GraphFinding:
    if finding.level == "missing" and isinstance(finding.message, ParamProblem):
        message = f'param "{finding.message.name}" has no default, so each run asks for it'
        finding = finding._replace(level="note", message=message, place="params")
    return GraphFinding(*finding)


def save_subworkflow(app: App, graph_id: str, body: NewSubworkflow) -> Document:
    """Save some nodes as a graph of their own, and put a frame that is linked to it round them."""
    target, directory = saved_target(app, graph_id), project_directory(app, None)
    return subworkflows.save_subworkflow(app, target, body.nodes, body.name, directory)._asdict()


ROUTES = [
    Route("POST /api/graphs/import", import_graph, SavedGraph, 201),
    Route("GET /api/graphs/{graph_id}/export", export_graph, Graph),
    Route("GET /api/graphs/{graph_id}/check", check_graph),
    Route("GET /api/workflow-file/check", check_workflow_file),
    Route("POST /api/graphs/{graph_id}/subworkflows", save_subworkflow, LinkedFrame, 201),
]
