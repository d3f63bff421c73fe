"""Work that an editor asks for on a graph that it sends along. Nothing is saved."""

from __future__ import annotations

from typing import Annotated, Any

from threadle import App, Route, config, project_directory
from threadle.graph.model import Graph, graph_from
from threadle_web.operations.drafts import arrange_graph, refresh_links, ungroup

Document = dict[str, Any]


@config
class RefreshedGraph:
    document: Graph
    warnings: list[str]


@config
class Arrangement:
    places: dict[str, dict[str, float]]
    sizes: dict[str, dict[str, float]]


@config
class OfFrame:
    frame: str


def refresh(app: App, body: Annotated[Document, Graph]) -> Document:
    """Give linked frames the members that their sub-workflows have now."""
    return refresh_links(app, graph_from(body), project_directory(app, None))._asdict()


def place(app: App, body: Annotated[Document, Graph]) -> Document:
    """Where to draw the nodes that have no position, and how large each frame must be."""
    return arrange_graph(app, graph_from(body))


def remove_frame(app: App, query: OfFrame, body: Annotated[Document, Graph]) -> Document:
    """Take a frame away. Its members stay, and get its wires."""
    return ungroup(app, graph_from(body), query.frame)


ROUTES = [
    Route("POST /api/drafts/refresh", refresh, RefreshedGraph),
    Route("POST /api/drafts/arrange", place, Arrangement),
    Route("POST /api/drafts/ungroup", remove_frame, Graph),
]
