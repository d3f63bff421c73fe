"""Everything that is wrong with a graph, or doubtful. Runs no node."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Literal, NamedTuple

import trio

from threadle import NodeType
from threadle.actions import trust
from threadle.actions.agent_clis import outdated_clis
from threadle.actions.formats import located
from threadle.actions.running import plan_for
from threadle.actions.target import Target
from threadle.actions.targets import NoSuchTarget, TargetName, linked, target_as_written
from threadle.app import App
from threadle.engine.options import RunOptions
from threadle.engine.plan import Plan
from threadle.engine.preflight import NOT_WIRED, Blocked
from threadle.errors import Problem, Refused
from threadle.graph.model import Graph
from threadle_authoring.lint import Remark, lint

Level = Literal["error", "warning", "note", "missing"]
"""`missing` is no fault of the graph: this machine, or whoever runs it, has yet to supply it."""


class Finding(NamedTuple):
    level: Level
    message: str
    node: str | None = None
    place: str | None = None
    """In the file as it is written, such as `nodes[2].data.ms` or `fix.yaml:12:5`."""
    loose: bool = False
    """A wire is missing."""


def check_target(app: App, name: TargetName | Target, directory: str = ".") -> list[Finding]:
    written = None
    try:
        written = name if isinstance(name, Target) else target_as_written(app, name, directory)
        target = linked(app, written, directory)
    except NoSuchTarget:
        raise
    except Refused as refusal:
        places = _Places(written and written.graph, None)
        return [places.finding("error", Remark(problem)) for problem in refusal.problems]
    plan = plan_for(app, target, RunOptions(directory=directory), lambda node: True)
    found = findings(app, written.graph, target, plan)
    if any(node.agent for node in plan.nodes):
        found += [Finding("missing", str(why)) for why in trio.run(outdated_clis, app, plan)]
    if why := trust.why_unconfirmed(app, target, plan):
        found.append(Finding("missing", f"its first run needs your confirmation: {why}"))
    return found


def findings(app: App, written: Graph, target: Target, plan: Plan) -> list[Finding]:
    places = _Places(written, target.graph)
    return [places.finding(level, remark) for level, remark in _remarks(app, target, plan)]


def _remarks(app: App, target: Target, plan: Plan) -> Iterator[tuple[Level, Remark]]:
    for problem in plan.problems:
        if not isinstance(problem, Blocked):
            yield _level(problem), Remark(problem)
        # A sub-workflow's entries are fed by the graph that uses it.
        elif problem.why is not NOT_WIRED or plan.graph.kind != "subgraph":
            for node in problem.nodes:
                own = node.node.problem(problem.why)
                yield _level(own), Remark(own, is_loose=own.code == "unwired")
    for warning in plan.warnings:
        yield "warning", Remark(warning)
    for remark in lint(plan, app.registry.all(NodeType)):
        yield "note" if remark.is_harmless else "warning", remark
    for notice in target.notices:
        yield "note", Remark(notice)
    for problem in app.registry.problems:
        yield "missing", Remark(problem)


def _level(problem: str) -> Level:
    return "missing" if isinstance(problem, Problem) and problem.code == "missing" else "error"


class _Places:
    """Points into the file as written. What a link brought in is at the frame that has the link."""

    def __init__(self, written: Graph | None, whole: Graph | None) -> None:
        nodes, edges = (written.nodes, written.edges) if written else ([], [])
        self._nodes = {node.id: index for index, node in enumerate(nodes)}
        self._edges = {(e.source, e.target, e.source_handle): n for n, e in enumerate(edges)}
        self._source = whole and whole.source
        self._holder = {node.id: node.sub_of for node in (whole.nodes if whole else nodes)}

    def finding(self, level: Level, remark: Remark) -> Finding:
        problem = Problem(remark.message, node=remark.node)
        node, place = problem.node if problem.node in self._holder else None, remark.place
        if edge := remark.edge:
            index = self._edges.get((edge.source, edge.target, edge.source_handle))
            place = None if index is None else f"edges[{index}]"
        if self._source and level != "missing":
            about = Problem(problem, path=place) if place else problem
            about.node = None if place else about.node
            (problem,) = map(Problem, located(self._source, [about]))
        if at := problem.location:
            return Finding(level, problem, node, ":".join(map(str, at[:3])), remark.is_loose)
        if place is None:
            place = problem.path if node is None else self._of_node(node, problem.path)
        return Finding(level, remark.message, node, place, remark.is_loose)

    def _of_node(self, node: str, path: str | None) -> str:
        if node in self._nodes:
            return f"nodes[{self._nodes[node]}]{f'.{path}' if path else ''}"
        while node not in self._nodes:
            node = self._holder[node] or ""
        return f"nodes[{self._nodes[node]}]"
