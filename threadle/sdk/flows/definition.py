"""`@threadle.workflow`, and the graph of one node that stands for a function."""

from __future__ import annotations

import ast
import functools
import inspect
import json
import re
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, Concatenate, Generic, NamedTuple, ParamSpec, TypeVar, overload

from threadle.errors import UsageError
from threadle.sdk.flows.flow import Flow

P = ParamSpec("P")
T = TypeVar("T")

NODE_TYPE = "python-workflow"
NOT_ASYNC = (
    "a workflow is a plain function, which runs in a thread. Drop the `async`, and use "
    "`flow.map` to work side by side."
)
NEEDS_FLOW = "a workflow's first argument is its flow, as in `def audit(flow: threadle.Flow):`"
_PARAM_TYPES = {"int": "int", "float": "float", "bool": "bool", "list": "json", "dict": "json"}
_DESCRIBED = re.compile(r"""(?:\w+\.)?Annotated\[(.*), ('(?:\\.|[^'])*'|"(?:\\.|[^"])*")\]""")
_MOST_AT_ONCE = 32

IN_THIS_PROCESS: dict[str, Workflow[..., Any]] = {}
"""Those that `threadle.run` may be given, by id; and the latest of each name, for a resume."""
LOADING: list[str] = []
"""Holds the workflow's file while its own process imports it."""


class Parameter(NamedTuple):
    name: str
    annotation: str
    """As the source has it."""
    has_default: bool
    default: object = None
    """None also if only running the file would tell it."""


class Workflow(Generic[P, T]):
    """Calling it with a flow runs it as a part of that flow's workflow."""

    def __init__(
        self, function: Callable[Concatenate[Flow, P], T], budget: float | None, name: str | None
    ) -> None:
        if inspect.iscoroutinefunction(function) or inspect.isasyncgenfunction(function):
            raise UsageError(f"{function.__name__}: {NOT_ASYNC}")
        if not inspect.isfunction(function) or inspect.isgeneratorfunction(function):
            raise UsageError("@threadle.workflow is for a plain function; its options go by name")
        if not inspect.signature(function).parameters:
            raise UsageError(f"{function.__name__}: {NEEDS_FLOW}")
        functools.update_wrapper(self, function)
        self.function: Callable[Concatenate[Flow, P], T] = function
        self.budget = budget
        self.name = name or function.__name__
        self._full_name = f"{function.__module__}:{function.__qualname__}"
        IN_THIS_PROCESS[self._full_name] = self

    def __call__(self, flow: Flow, /, *args: P.args, **kwargs: P.kwargs) -> T:
        if not isinstance(flow, Flow):
            raise UsageError(f"start a workflow with `threadle.run({self.function.__name__})`")
        return self.function(flow, *args, **kwargs)

    @property
    def parameters(self) -> list[inspect.Parameter]:
        _, *others = inspect.signature(self.function).parameters.values()
        return [each for each in others if each.kind not in (each.VAR_KEYWORD, each.VAR_POSITIONAL)]

    def as_graph(self) -> dict[str, Any]:
        """For `threadle.run`, which then calls this very function in threads of this process."""
        if LOADING:
            raise UsageError(
                f"{LOADING[0]} starts a run when it is imported. Put that call under "
                '`if __name__ == "__main__":`.'
            )
        IN_THIS_PROCESS[token := f"{self._full_name}@{id(self)}"] = self
        parameters = [
            Parameter(
                each.name,
                "" if each.annotation is each.empty else _as_written(each.annotation),
                each.default is not each.empty,
                None if each.default is each.empty else each.default,
            )
            for each in self.parameters
        ]
        file = str(Path(self.function.__code__.co_filename).absolute())
        data = {"file": file, "function": self.function.__qualname__, "object": token}
        return graph_of(self.name, self.function.__doc__, self.budget, parameters, data)


@overload
def workflow(function: Callable[Concatenate[Flow, P], T], /) -> Workflow[P, T]: ...
@overload
def workflow(
    *, budget: float | None = None, name: str | None = None
) -> Callable[[Callable[Concatenate[Flow, P], T]], Workflow[P, T]]: ...
def workflow(
    function: Any = None, /, *, budget: float | None = None, name: str | None = None
) -> Any:
    """Make a function a workflow. `budget` is its ceiling, in dollars."""
    if function is None:
        return lambda function: Workflow(function, budget, name)
    return Workflow(function, budget, name)


def graph_of(
    name: str,
    description: str | None,
    budget: object,
    parameters: Sequence[Parameter],
    data: dict[str, Any],
) -> dict[str, Any]:
    params = [_param(each) for each in parameters]
    data = {
        **data,
        "params": {each.name: f"{{{{param:{each.name}}}}}" for each in parameters},
        "optional": [each["name"] for each in params if not {"default", "required"} & set(each)],
    }
    ceiling = {} if budget is None else {"spendTripwireUsd": budget}
    return {
        "name": name,
        **({"description": inspect.cleandoc(description)} if description else {}),
        # Only `flow.map` works side by side, and it has a limit of its own.
        "settings": {"ply": _MOST_AT_ONCE, **ceiling},
        "params": params,
        "nodes": [{"id": "result", "type": NODE_TYPE, "data": data}],
        "edges": [],
    }


def _param(parameter: Parameter) -> dict[str, Any]:
    if described := _DESCRIBED.fullmatch(parameter.annotation):
        param = _param(parameter._replace(annotation=described[1]))
        return {**param, "description": ast.literal_eval(described[2])}
    name, annotation, has_default, default = parameter
    kind = _PARAM_TYPES.get((annotation or type(default).__name__).partition("[")[0], "text")
    if not has_default:
        return {"name": name, "type": kind, "required": True}
    if isinstance(default, str):
        return {"name": name, "type": kind, "default": default}
    try:
        if type(default).__name__ in _PARAM_TYPES:
            return {"name": name, "type": kind, "default": json.dumps(default)}
    except TypeError:
        pass
    return {"name": name}


def _as_written(annotation: object) -> str:
    return annotation.__name__ if type(annotation) is type else str(annotation)
