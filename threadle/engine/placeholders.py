"""Finds the `{{…}}` in a graph that nothing fills in.

Other languages write their templates so too, and such text must arrive as it is. So what may be
another language's gets a note, and a likely slip a warning. A run is refused only if a placeholder
names a part of this very graph, and its text would reach a step that costs or acts.
"""

from __future__ import annotations

import functools
import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

from threadle.engine.plan import PlannedNode
from threadle.engine.wiring import reach
from threadle.errors import Problem
from threadle.graph.model import Graph
from threadle.graph.params import names_in

_PLACEHOLDER = re.compile(
    r"\{\{ {0,9}(?P<body>[^\W\d][^{}\n]{0,120}?) {0,9}\}\}|\{(?P<single>param:[\w-]{1,64})\}"
)
_REFERENCE = re.compile(r"[\w-]+(?:\.[^\W\d][\w-]*|\.\d+|\[\d+\])*")
_PARAM = re.compile(r"(?i)params? *[:.] *(.*)")
_NODE = re.compile(r"(?i)node *: *([\w-]+)")
_OWN = "(?:input|output|param|job|node|step)s?"
_OWN_WORD = re.compile(f"{_OWN}(?![a-z])", re.IGNORECASE)
_PREFIXED = re.compile(rf"\{{+(?:[\w-]+:[^\s'\"\d]\S*| *{_OWN} *:.*)", re.IGNORECASE)
_OTHER_LANGUAGE = re.compile(r"\{%|\{\{-? ?(?:[#/.$]|(?:range|if|with|end)\b)")
_NEVER_SENT = frozenset({"type", "label", "snapshot"})


class Unfilled(NamedTuple):
    message: str
    is_slip: bool
    """False if it may well be meant for another program."""
    is_sure: bool = False


def unfilled(graph: Graph, nodes: Sequence[PlannedNode]) -> Iterator[Unfilled]:
    finder = _Finder({param.name for param in graph.params}, {node.id for node in nodes})

    @functools.cache
    def feeding_actions() -> set[PlannedNode]:
        acting = (node for node in nodes if node.executes and node.acts)
        return reach(acting, lambda node: (wire.source for wire in node.sources))

    for node in nodes:
        kind = node.type
        for key, value in () if node.node.flow else node.node.data.items():
            if key in _NEVER_SENT or (isinstance(value, str) and "{" not in value):
                continue
            found = finder.search(value, kind.markers.get(key, ()), key in kind.templates)
            if found and node.executes and kind.run and not _is_result(node, key):
                for why, is_slip, is_sure in found:
                    problem = node.node.problem(Problem.at(f"data.{key}", why))
                    yield Unfilled(problem, is_slip, is_sure and node in feeding_actions())
    if any("{" in (param.default or "") for param in graph.params):
        yield from _in_defaults(graph, nodes, finder)


def _in_defaults(graph: Graph, nodes: Sequence[PlannedNode], finder: _Finder) -> Iterator[Unfilled]:
    markers: dict[str, set[str]] = defaultdict(set)
    for node in nodes:
        for key, own in node.type.markers.items():
            uses = (use.reference.path for use in node.script.uses if use.path == f"data.{key}")
            in_steps = (str(path[-1]) for path in uses if path[0] == "params")
            for name in (*names_in(node.node.data.get(key)), *in_steps):
                markers[name].update(own)
    for index, param in enumerate(graph.params):
        filled = tuple(sorted(markers[param.name]))
        for why, is_slip, _ in finder.search(param.default, filled, False):
            yield Unfilled(Problem.at(f"params[{index}].default", why), is_slip)


def _is_result(node: PlannedNode, key: str) -> bool:
    keeps = node.type.keeps
    return bool(keeps and key in keeps.keys and (node.sources or not keeps.authored_if_unwired))


class _Finder:
    def __init__(self, params: Collection[str], nodes: Collection[str]) -> None:
        self._params, self._nodes = params, nodes
        self._found: dict[tuple[str, tuple[str, ...], bool], list[Unfilled]] = {}

    def search(self, value: object, markers: tuple[str, ...], takes_params: bool) -> list[Unfilled]:
        """Search in a text, or a list or a map of texts."""
        if isinstance(value, str):
            key = (value, markers, takes_params)
            if key not in self._found:
                self._found[key] = list(dict.fromkeys(self._in_text(*key)))
            return self._found[key]
        if not isinstance(value, dict | list):
            return []
        parts = value.values() if isinstance(value, dict) else value
        return [each for part in parts for each in self.search(part, markers, takes_params)]

    def _in_text(
        self, text: str, markers: tuple[str, ...], takes_params: bool
    ) -> Iterator[Unfilled]:
        filled = [f"{{{{{marker}}}}}" for marker in markers]
        is_template = None
        for match in _PLACEHOLDER.finditer(text):
            whole, body = match[0], match["body"] or match["single"]
            if whole in filled or (takes_params and names_in(whole)):
                continue
            if is_template is None:
                is_template = _OTHER_LANGUAGE.search(text) is not None
            if _PREFIXED.fullmatch(whole):
                is_slip = True
            elif is_template or text[match.start() - 1 : match.start()] == "$":
                continue
            elif _REFERENCE.fullmatch(body):
                name = re.split(r"[.\[]", body)[0]
                is_known = name in self._params or name in self._nodes or _OWN_WORD.match(name)
                is_slip = " " not in whole or bool(is_known)
            else:
                continue
            advice = self._advice(body, filled, takes_params)
            is_sure = is_slip and self._is_ours(body)
            yield Unfilled(f"{whole} is not filled in; {advice}", is_slip, is_sure)

    def _is_ours(self, body: str) -> bool:
        """Whether it names a param or a node of the graph, and says that it does."""
        if param := _PARAM.match(body):
            return param[1] in self._params
        return bool((node := _NODE.match(body)) and node[1] in self._nodes)

    def _advice(self, body: str, filled: list[str], takes_params: bool) -> str:
        if (own := f"{{{{{body.lower()}}}}}") in filled:
            return f"write {own}"
        param = _PARAM.match(body)
        if param or body in self._params:
            meant = f"{{{{param:{param[1] if param else body}}}}}"
            if not takes_params:
                return "this field takes no params"
            if names_in(meant):
                return f"write {meant}"
        takes = " and ".join([*filled, *["{{param:NAME}}"] * takes_params]) or "no placeholders"
        return f"it would be passed on as it stands. This field takes {takes}."
