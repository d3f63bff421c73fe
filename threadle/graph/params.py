"""Workflow params: which a run has, and `{{param:name}}` in text."""

from __future__ import annotations

import re
from collections.abc import Collection, Mapping
from typing import Self

from threadle.errors import Problem, UsageError
from threadle.graph.model import Graph
from threadle.graph.value_types import canonical_text
from threadle.graph.values import check_length
from threadle.structuring import suggest

_MARKER = re.compile(r"\{\{param:([a-zA-Z0-9_-]{1,64})\}\}")


def names_in(field: object) -> list[str]:
    """The params that a text, or a list or a map of texts, uses."""
    if isinstance(field, dict | list):
        values = field.values() if isinstance(field, dict) else field
        return [name for value in values for name in names_in(value)]
    return _MARKER.findall(field) if isinstance(field, str) and "{{param:" in field else []


def fill(text: str, params: Mapping[str, str]) -> str:
    """One pass, so a marker inside a value stays text."""
    if "{{param:" not in text:
        return text
    pieces = _MARKER.split(text)
    pieces[1::2] = [params.get(name, f"{{{{param:{name}}}}}") for name in pieces[1::2]]
    check_length(sum(map(len, pieces)))
    return "".join(pieces)


def resolve(
    graph: Graph, given: Mapping[str, str], mentioned: Collection[str], needed: Collection[str]
) -> tuple[dict[str, str], list[str]]:
    """Each param's value, and the problems. `needed` are those of `mentioned` that will run."""
    values = {param.name: param.default or "" for param in graph.params}
    known = sorted({*values, *mentioned})
    for name in given:
        if name not in known:
            has = f"Its params: {', '.join(known)}." if known else "It has none."
            raise UsageError(f'"{graph.name}" has no param "{name}"{suggest(name, known)} {has}')
    values.update(given)
    problems: list[str] = [
        ParamProblem(name, "is used but has no value", is_missing=True)
        for name in sorted(needed)
        if name not in values
    ]
    for index, param in enumerate(graph.params):
        if param.required and not values[param.name].strip():
            about = f" ({param.description})" if param.description else ""
            problems.append(ParamProblem(param.name, f"needs a value{about}", is_missing=True))
            continue
        try:
            canonical_text(values[param.name], param.type)
        except ValueError as error:
            problem = ParamProblem(param.name, str(error), is_missing=not values[param.name])
            if param.default and param.name not in given:
                problem.path = f"params[{index}].default"
            problems.append(problem)
    return values, problems


class ParamProblem(Problem):
    """A param's value is missing or wrong. A form can show `why` beside the param's own field."""

    name: str
    why: str

    def __new__(cls, name: str, why: str, *, is_missing: bool) -> Self:
        fix = f"Set its default, or give the run a value (in a terminal: --param {name}=VALUE)."
        problem = super().__new__(cls, f'param "{name}" {why}. {fix}')
        problem.name, problem.why = name, why
        problem.code = "missing" if is_missing else "invalid"
        return problem

    def __reduce__(self) -> tuple[type[str], tuple[str]]:
        return str, (str(self),)
