"""The values that templates see in one pass through a block."""

from __future__ import annotations

import copy
import re
from collections.abc import Callable, Iterable, Mapping
from typing import Any, Literal, NamedTuple, Self

from threadle.engine.carried import Carried
from threadle.engine.script import count_problem
from threadle.errors import StepError
from threadle.graph import templates
from threadle.graph.comparing import as_text, described
from threadle.graph.evaluation import Absent, evaluate, field_of
from threadle.graph.expressions import Expression, Reference
from threadle.graph.model import Param
from threadle.graph.program_output import ProgramOutput, for_prompt
from threadle.graph.value_types import canonical_text, parse_json
from threadle.graph.values import Value, check_length

_SAYS_NO = re.compile(r"\s*+(false|no|0|null|\[\]|\{\})\.?\s*", re.IGNORECASE)


class Failure(NamedTuple):
    label: str
    """The step at which it began."""
    report: str
    ends_round: bool = False
    """A check did its job and said no, so the next round may do better."""
    printed: tuple[ProgramOutput, ...] = ()

    def __str__(self) -> str:
        return f"{self.label}: {self.report}"


class Result(NamedTuple):
    """How a step ended."""

    status: Literal["passed", "failed", "skipped", "not reached", "unknown"]
    carried: Carried
    value: Value | None = None
    data: Any = None
    """What a template gets: its text, or what that holds as JSON."""
    failure: Failure | None = None
    """The failure, if it fails its block."""
    stops: bool = False
    """The steps that wait for it do not run."""


class Unknown(Exception):
    """In a forecast: only running would tell a value."""


class Scope:
    rounds: tuple[int, ...] = ()
    parallel = False
    label = ""
    """In a parallel item: what tells its lines of work from those of the others."""
    start = Carried()
    """What the steps get that wait for no other."""
    previous: Mapping[str, Result | None] = {}
    printed: tuple[ProgramOutput, ...] = ()
    """The outputs of programs in `feedback`."""

    def __init__(self, variables: Mapping[str, Any], names: Mapping[str, str]) -> None:
        self.variables = variables
        self.names = names
        self.param_texts: Mapping[str, str] = {}
        self.results: dict[str, Result] = {}
        self.latest: dict[str, Value] = {}
        """Each node's last value, also from an earlier round or item."""
        self.outcomes: dict[int, Any] = {}
        """What the scheduler keeps, for wires."""

    def replace(self, **changes: object) -> Self:
        changed = copy.copy(self)
        vars(changed).update(changes)
        return changed

    def value_of(self, expression: Expression) -> Any:
        return evaluate(expression, self._lookup)

    def holds(self, key: str, text: str) -> bool:
        value = evaluate(templates.condition(text), self._lookup_in_condition)
        if not isinstance(value, bool):
            why = f'"{key}" must give a bool, but {text} gives {described(value)}. Compare it.'
            raise StepError(why, retry=False)
        return value

    def evaluate(self, text: str) -> Any:
        return typed(templates.split(text), self.value_of)

    def count(self, key: str, written: int | str) -> int:
        """The number of a `repeat` or a `parallel`."""
        count = self.evaluate(written) if isinstance(written, str) else written
        if isinstance(count, str) and re.fullmatch(r"\s*[0-9]{1,9}\s*", count):
            count = int(count)
        if why := count_problem(key, count):
            raise StepError(f'"{key}" {why}', retry=False)
        return int(count)

    def printed_in(self, expression: Expression) -> list[ProgramOutput]:
        found: list[ProgramOutput] = []
        for reference in expression.references:
            found += self.printed if reference.path[0] == "feedback" else ()
            result, _ = self._result_at(reference.path)
            found += result.value.printed if result and result.value else ()
        return found

    def _result_at(self, path: tuple[Any, ...]) -> tuple[Result | None, tuple[Any, ...]]:
        if path[0] == "previous":
            return self.previous.get(self.names[path[1]]), path[2:]
        return self.results.get(self.names.get(path[0], "")), path[1:]

    def _lookup_in_condition(self, reference: Reference) -> Any:
        value = self._lookup(reference)
        if reference.as_bool and isinstance(value, str) and _SAYS_NO.fullmatch(value):
            raise ValueError(
                f"{described(value)} would count as true, as it is not empty. Compare it, or give "
                'the step a "returns" or the param a "type"'
            )
        return value

    def _lookup(self, reference: Reference) -> Any:
        path = reference.path
        if path[0] in self.variables:
            return field_of(self.variables, path)
        result, fields = self._result_at(path)
        if result and result.status == "unknown":
            raise Unknown
        status = result.status if result else "skipped"
        if reference.ending:
            return reference.ending == ("skipped" if status == "not reached" else status)
        name = ".".join(map(str, path[: len(path) - len(fields)]))
        if not (result and result.value):
            return Absent(f"{name} was {status}" if result else f"there is no {name} in round 1")
        if fields and status == "failed" and isinstance(result.data, str):
            return Absent(f"{name} failed")
        return field_of(result.data, fields)


def fill(pieces: Iterable[str | Expression], text_of: Callable[[Expression], str]) -> str:
    """One pass, so that braces in a value stay text."""
    parts, length = [], 0
    for piece in pieces:
        parts.append(piece if isinstance(piece, str) else text_of(piece))
        check_length(length := length + len(parts[-1]))
    return "".join(parts)


def typed(pieces: list[str | Expression], value_of: Callable[[Expression], Any]) -> Any:
    """The value itself if the text is one expression, else the text."""
    if len(pieces) == 1 and isinstance(pieces[0], Expression):
        return value_of(pieces[0])
    return fill(pieces, lambda each: as_text(value_of(each)))


def shortened_for_prompt(text: str, outputs: Iterable[ProgramOutput]) -> str:
    long = [
        each._replace(note="") for each in outputs if each.prompt_chars < each.length <= len(text)
    ]
    return for_prompt(text, long) if long else text


def param_value(param: Param, text: str) -> Any:
    """Raises ValueError."""
    if param.required and not text.strip():
        raise ValueError("needs a value")
    usual = canonical_text(text, param.type)
    return (
        usual if param.type == "text" else int(usual) if param.type == "int" else parse_json(usual)
    )
