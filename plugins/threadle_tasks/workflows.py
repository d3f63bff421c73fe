"""Chooses the workflow that does a task, and how far its agent is confined."""

from __future__ import annotations

import copy
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from threadle import App, RunOptions
from threadle.actions.formats import parse_workflow
from threadle.actions.running import plan_for
from threadle.actions.target import Target
from threadle.actions.targets import project_target, project_workflows
from threadle.graph.model import graph_from
from threadle.graph.source import WorkflowFile
from threadle.sdk.forges import Forges
from threadle.sdk.sandboxes import why_no_sandbox

DO = Path(__file__).with_name("do.yaml")
LAND = Path(__file__).with_name("land.yaml")
_FORGE_STEPS = b"  # The rest needs the forge plugin."


class Workflow(NamedTuple):
    target: Target
    unconfined: str | None = None
    """Why it works in a plain worktree, if it is ours and does."""

    @property
    def is_sandboxed(self) -> bool:
        return any(node.data.get("isolation") == "sandbox" for node in self.target.graph.nodes)

    def taking(self, params: Mapping[str, str]) -> dict[str, str]:
        """Those of the params that it declares."""
        declared = {param["name"] for param in self.target.graph.document.get("params", ())}
        return {name: value for name, value in params.items() if name in declared}


def workflow_for_tasks(app: App, options: RunOptions) -> Workflow:
    """The project's own, or else ours: in a sandbox, unless that cannot work. It blocks."""
    if path := project_workflows(app, options.directory).get("do"):
        return Workflow(project_target(app, "do", path))
    confined = bundled(app, DO)
    plain = without_sandbox(confined)

    def problems(target: Target) -> list[str]:
        return plan_for(app, target, options, lambda node: True).problems

    if why := why_no_sandbox(app):
        return Workflow(plain, why)
    # Not every agent can be confined.
    if (found := problems(confined)) and (own := set(found).difference(problems(plain))):
        return Workflow(plain, min(own))
    return Workflow(confined)


def bundled(app: App, path: Path) -> Target:
    """As an inline graph, which a resume takes as the job began with it."""
    content = path.read_bytes()
    if not app.registry.service(Forges):
        content = content.partition(_FORGE_STEPS)[0]
    graph = graph_from(parse_workflow(app, WorkflowFile(path, content, None)).document)
    return Target("inline", f"threadle {path.stem}", graph)


def without_sandbox(target: Target) -> Target:
    document = copy.deepcopy(target.graph.document)
    for data in (node.get("data", {}) for node in document["nodes"]):
        if data.get("isolation") == "sandbox":
            data["isolation"] = "worktree"
        if data.get("access") == "full":
            data["access"] = "edit"
    return Target("inline", f"{target.ref} in a worktree", graph_from(document))
