"""The saved graph that stands for a file or a template, and takes its results."""

from __future__ import annotations

import hashlib
import itertools

from threadle.actions.target import Target
from threadle.app import App
from threadle.engine.result import RunResult
from threadle.errors import Refused
from threadle.graph.model import Graph
from threadle.graph.node_type import NodeType
from threadle.graph.portable import authored, digest, graph_digest


def copy_id(target: Target, variant: int | str = 0) -> str:
    """The same target gets the same id, so that runs do not pile up copies."""
    if target.kind == "saved":
        return target.ref
    ref = f"{target.ref}:{target.entry}" if target.entry else target.ref
    kind = "project" if target.in_place else target.kind
    return hashlib.sha256(ascii((kind, ref, variant)).encode()).hexdigest()[:8]


def find_copy(app: App, target: Target) -> tuple[str, str | None]:
    """The id of the target's copy, and its content's digest if it exists.

    A copy that the user has edited is theirs, and is passed over.
    """
    for variant in itertools.count():
        graph_id = copy_id(target, variant)
        if target.kind == "saved" or target.in_place or not app.graphs.has(graph_id):
            break
        try:
            saved = app.graphs.load(graph_id)
        except Refused:
            continue
        content = graph_digest(saved, app.registry.all(NodeType))
        if saved.document.get("copyOf") == content:
            return graph_id, content
    return graph_id, None


def keep_copy(app: App, target: Target) -> str:
    graph_id, saved = find_copy(app, target)
    if target.kind != "saved" and not target.in_place:
        document = authored(target.graph, app.registry.all(NodeType))
        if (content := digest(document)) != saved:
            app.graphs.save(graph_id, {**document, "copyOf": content})
    return graph_id


def write_back(app: App, result: RunResult) -> None:
    """Copy statuses and outputs into the saved graph as it stands now."""

    def change(graph: Graph) -> None:
        clean = authored(graph, app.registry.all(NodeType))["nodes"]
        for index, node in enumerate(graph.nodes):
            state = result.nodes.get(node.id)
            if state is None or state.code == "out of scope":
                continue
            raw = graph.document["nodes"][index] = {**clean[index], "status": state.status}
            if state.attempts or state.reused:
                raw.update(lastRunId=result.job_id, lastDurationMs=state.duration_ms)
            node_type = app.registry.all(NodeType).get(node.type)
            keeps = node_type and node_type.keeps
            # Where `authored` left the data alone, it is the user's own and stays as typed.
            if keeps and state.value and not node.bypassed and raw.get("data") is not node.data:
                attached = state.value.attachments or {}
                if kept := attached.get(keeps.attachment) if keeps.attachment else state.value.text:
                    raw["data"] = {**raw.get("data", {}), **keeps.write(kept)}

    app.graphs.amend(result.graph_id, change)
