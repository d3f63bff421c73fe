"""Looks past the faults that kept a file from loading, so that all are told at once."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from pathlib import Path

from threadle.actions.formats import in_order, located
from threadle.actions.linking import link
from threadle.actions.target import Target
from threadle.agents.on_demand import choose_agents
from threadle.app import App
from threadle.engine.options import RunOptions
from threadle.engine.preflight import Preflight
from threadle.errors import Problem, Refused
from threadle.graph.model import Graph, graph_from

_MOST_BROKEN_LINKS = 10


def with_further_problems(
    app: App, target: Target, known: Sequence[str], directory: str
) -> list[str]:
    """`known`, and what a run would find next on the other lines of the target's files."""
    found: list[str] = []
    for _ in range(_MOST_BROKEN_LINKS):
        try:
            graph = link(app, target, directory).graph
        except Refused as refusal:
            found += refusal.problems
            broken = {Problem(each).node for each in refusal.problems}
            target = target._replace(graph=_unlinked(target.graph, broken))
            continue
        options = RunOptions(directory=str(Path(directory).expanduser().resolve()))
        plan = Preflight(app, graph, options).plan(lambda node: True, None, {}, choose_agents)
        found += located(graph.source, plan.problems)
        break
    lines = {at[:2] for each in known if (at := Problem(each).location)}
    new = (p for p in map(Problem, found) if p.location and p.location[:2] not in lines)
    return in_order([*known, *(problem for problem in new if problem.code != "missing")])


def _unlinked(graph: Graph, nodes: Collection[str | None]) -> Graph:
    """With these nodes muted and emptied."""
    records = [
        {**record, "data": {}, "muted": True} if record["id"] in nodes else record
        for record in graph.document["nodes"]
    ]
    rest = graph_from({**graph.document, "nodes": records})
    rest.source = graph.source
    return rest
