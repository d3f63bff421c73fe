"""Fills in, before the run, the templates that params alone decide."""

from __future__ import annotations

import contextlib
from collections.abc import Iterable, Mapping
from typing import Any

from threadle.engine.outline import Outline
from threadle.engine.plan import PlannedNode
from threadle.engine.scope import Scope, fill, param_value
from threadle.errors import Refused, StepError
from threadle.graph import templates
from threadle.graph.comparing import as_text
from threadle.graph.expressions import Expression
from threadle.graph.model import Param


class _NotKnown(Exception):
    pass


def fill_settings(outline: Outline, texts: Mapping[str, str]) -> None:
    """Fill in what params decide, so that preflight checks a model that comes from a param like any
    other."""
    known: dict[PlannedNode | None, Mapping[str, Any]] = {None: _typed(outline.graph.params, texts)}

    def params_in(block: PlannedNode | None) -> Mapping[str, Any]:
        if block and block.script.params is None:
            return params_in(block.frame)
        if block and block not in known:
            known[block] = _of_sub_workflow(outline, block, params_in(block.frame))
        return known[block]

    for node in outline.nodes.values():
        script, data = node.script, dict(node.node.data)
        script.known_params = params_in(node.frame)
        for key in script.settings:
            try:
                data[key] = _filled(data[key], script.known_params, node.type.markers.get(key, ()))
            except _NotKnown:
                script.late = True
        if script.settings:
            node.node = node.node.with_data(data)


def fill_known(node: PlannedNode, text: str) -> tuple[str, bool]:
    """The text with the other expressions left standing, and whether there are none."""
    left = []

    def text_of(expression: Expression) -> str:
        try:
            return _text_of(expression, node.script.known_params)
        except _NotKnown:
            left.append(expression)
            return expression.text

    markers = tuple(marker for each in node.type.markers.values() for marker in each)
    try:
        return fill(templates.split(text, markers), text_of), not left
    except Refused:
        return text, False


def _of_sub_workflow(
    outline: Outline, block: PlannedNode, outer: Mapping[str, Any]
) -> dict[str, Any]:
    known, given = {}, (block.node.flow and block.node.flow.with_) or {}
    for param in block.script.params or ():
        try:
            value = _filled(given[param.name], outer, ()) if param.name in given else param.default
            known[param.name] = param_value(param, "" if value is None else as_text(value))
        except _NotKnown:
            pass
        except ValueError as error:
            if param.name in given and "{{" not in as_text(given[param.name]):
                outline.report(block, f"flow.with.{param.name}", str(error))
    return known


def _typed(declared: Iterable[Param], texts: Mapping[str, str]) -> Mapping[str, Any]:
    known = {}
    for param in declared:
        with contextlib.suppress(ValueError):
            known[param.name] = param_value(param, texts[param.name])
    return known


def _filled(value: Any, known: Mapping[str, Any], markers: tuple[str, ...]) -> Any:
    try:
        return templates.filled(
            value, lambda text: fill(templates.split(text, markers), lambda e: _text_of(e, known))
        )
    except (Refused, StepError):
        raise _NotKnown from None


def _text_of(expression: Expression, known: Mapping[str, Any]) -> str:
    paths = (reference.path for reference in expression.references)
    if all(path[0] == "params" and path[1:] and path[1] in known for path in paths):
        # A step whose condition is false may never need it.
        with contextlib.suppress(StepError):
            return as_text(Scope({"params": known}, {}).value_of(expression))
    raise _NotKnown
