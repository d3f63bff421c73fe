"""What the plan knows of a node in a graph with steps, and what a step is given as it starts."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from contextvars import ContextVar
from typing import TYPE_CHECKING, Any, NamedTuple

from threadle.graph.model import Node, Param
from threadle.graph.program_output import ProgramOutput
from threadle.graph.values import Value

if TYPE_CHECKING:
    from threadle.graph.expressions import Expression, Reference

WAITED_FOR = "step"
"""The `source_type` of an input that brings no text, only the files of a step waited for."""
MAX_ROUNDS = 1000
MAX_PARALLEL = 1000


def count_problem(key: str, count: object) -> str | None:
    most = MAX_ROUNDS if key == "repeat" else MAX_PARALLEL
    if type(count) is int and 1 <= count <= most:
        return None
    return f"must be a whole number from 1 to {most:,}, not {str(count)[:40]!r}"


class Use(NamedTuple):
    """One reference in a template."""

    path: str
    expression: Expression
    reference: Reference
    target: str | None
    """The id of the node that it names, if it names one."""


class Script:
    """A step's script holds ids where the plan holds nodes."""

    optional = False
    """The node is an optional step, or in an optional block."""
    in_retry = False
    in_parallel = False
    in_repeat = False
    known_params: Mapping[str, Any] = {}
    """The params of the step's workflow that have a value before the run."""
    ancestry = 0
    """A bit, by `index`, for each node of its block that it waits for, directly or not."""
    late = False
    """Only the run can fill in its settings, so it is prepared again before it starts."""

    def __init__(self, written: Node, index: int, names: Mapping[str, str]) -> None:
        self.written = written
        """The node, with its templates not filled in."""
        self.index = index
        """The step's place in the file."""
        self.names = names
        """The ids of the nodes in its workflow, by the names that expressions use."""
        self.expressions: list[Expression] = []
        """The expressions in its data and its input."""
        self.settings: list[str] = []
        """The keys of its data that have templates which the engine fills in."""
        self.named: dict[str, str] = {}
        """For each of its type's `names_steps`, the id."""
        self.uses: list[Use] = []
        self.params: list[Param] | None = None
        """The params of a sub-workflow."""
        self.inner_names = names

    @property
    def refers_to(self) -> list[str]:
        targets = (*(use.target for use in self.uses), *self.named.values())
        return list(dict.fromkeys(filter(None, targets)))

    @property
    def tolerated(self) -> bool:
        """The job goes past its failure, so a resume does not try it again."""
        return self.optional or self.in_retry

    @property
    def contained(self) -> bool:
        """Whether the step's failure does not end the run at once."""
        return self.tolerated or self.in_parallel

    @property
    def may_fail(self) -> bool:
        """Whether something deals with a result that leaves by a failure port."""
        return self.tolerated or self.in_repeat


NO_SCRIPT = Script(Node("", ""), 0, {})
"""For every node of a graph without steps."""


class Given(NamedTuple):
    fill: Callable[[str], str]
    evaluate: Callable[[str], Any]
    digest: str = ""
    """A hash of the values that it refers to, and of its files."""
    named: Mapping[str, Value | None] = {}
    parallel: bool = False
    printed: tuple[ProgramOutput, ...] = ()
    """The outputs of programs among the values that it refers to."""


GIVEN: ContextVar[Given | None] = ContextVar("given", default=None)
"""For the step, or the member of a block, that the present task runs."""
