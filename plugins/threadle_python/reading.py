"""Finds the workflows in a Python file from its syntax alone, running none of it."""

from __future__ import annotations

import ast
import contextlib
import hashlib
import warnings
from pathlib import Path

from threadle import Problem, Refused, suggest
from threadle.errors import Location
from threadle.graph.source import Loaded, WorkflowFile
from threadle.sdk.flows.definition import NEEDS_FLOW, NOT_ASYNC, Parameter, graph_of

Function = ast.FunctionDef | ast.AsyncFunctionDef
_UNKNOWN = object()


def workflow_names(content: bytes) -> list[str]:
    if b"workflow" not in content:
        return []
    return list(_Source(Path(), content).workflows)


def read_file(file: WorkflowFile) -> Loaded:
    source = _Source(file.path, file.content)
    name = _chosen(file, list(source.workflows))
    function, decorator = source.workflows[name]
    if isinstance(function, ast.AsyncFunctionDef):
        raise source.refusal(function, NOT_ASYNC)
    options = source.options(decorator)
    data = {
        "file": str(file.path.resolve()),
        "function": name,
        "digest": hashlib.sha256(file.content).hexdigest(),
    }
    title, about = str(options.get("name") or name), ast.get_docstring(function)
    return Loaded(graph_of(title, about, options.get("budget"), source.parameters(function), data))


def _chosen(file: WorkflowFile, names: list[str]) -> str:
    if not names:
        raise Refused(
            f"{file.path} has no workflow. Put `@threadle.workflow` above a function at its top "
            "level, whose first argument is the flow."
        )
    if file.entry is None and len(names) == 1:
        return names[0]
    if file.entry is None:
        raise Refused(
            f"{file.path} has {len(names)} workflows: {', '.join(names)}. Name one, as in "
            f"{file.path}:{names[0]}."
        )
    if file.entry not in names:
        raise Refused(
            f'{file.path} has no workflow "{file.entry}"{suggest(file.entry, names)} It has: '
            f"{', '.join(names)}."
        )
    return file.entry


class _Source:
    def __init__(self, path: Path, content: bytes) -> None:
        self._path = path
        self._lines = content.decode("utf-8-sig", "replace").split("\n")
        try:
            with warnings.catch_warnings(action="ignore"):
                self._module = ast.parse(content)
        except SyntaxError as error:
            raise self._refusal_at(error.lineno or 1, error.offset or 1, error.msg) from None
        except (ValueError, RecursionError, MemoryError) as error:
            raise Refused(f"{path} is not Python that can be read: {error}") from None
        spellings = self._spellings()
        self.workflows: dict[str, tuple[Function, ast.expr]] = {
            function.name: (function, decorator)
            for function in self._module.body
            if isinstance(function, Function)
            for decorator in function.decorator_list
            if ast.unparse(getattr(decorator, "func", decorator)) in spellings
        }

    def refusal(self, node: ast.expr | ast.stmt | ast.keyword, why: str) -> Refused:
        return self._refusal_at(node.lineno, node.col_offset + 1, why)

    def options(self, decorator: ast.expr) -> dict[str, object]:
        if not isinstance(decorator, ast.Call):
            return {}
        if decorator.args:
            raise self.refusal(decorator.args[0], "its options go by name, as in budget=20")
        options = {}
        for keyword in decorator.keywords:
            key, value = keyword.arg or "**", self._value(keyword.value)
            if key not in ("budget", "name"):
                hint = suggest(key, ("budget", "name"))
                raise self.refusal(keyword, f'there is no option "{key}"{hint} Use budget or name.')
            if value is _UNKNOWN:
                why = f"{key} is read before any code runs, so write its value out, as in "
                raise self.refusal(keyword.value, why + "budget=20")
            is_amount = isinstance(value, int | float) and not isinstance(value, bool) and value > 0
            if key == "budget" and not (value is None or is_amount):
                raise self.refusal(keyword.value, "budget must be a number of dollars above 0")
            options[key] = value
        return options

    def parameters(self, function: Function) -> list[Parameter]:
        arguments = function.args
        positional = [*arguments.posonlyargs, *arguments.args]
        if not positional:
            raise self.refusal(function, NEEDS_FLOW)
        required = len(positional) - len(arguments.defaults)
        defaults = [*[None] * required, *arguments.defaults, *arguments.kw_defaults]
        parameters = []
        for each, default in list(zip([*positional, *arguments.kwonlyargs], defaults, strict=True)):
            written = ast.unparse(each.annotation).strip("'") if each.annotation else ""
            value = self._value(default) if default else None
            known = None if value is _UNKNOWN else value
            parameters.append(Parameter(each.arg, written, default is not None, known))
        return parameters[1:]

    def _spellings(self) -> set[str]:
        found = set()
        for node in self._module.body:
            if isinstance(node, ast.Import):
                modules = (each for each in node.names if each.name == "threadle")
                found |= {f"{each.asname or each.name}.workflow" for each in modules}
            elif isinstance(node, ast.ImportFrom) and node.module == "threadle":
                names = (each for each in node.names if each.name in ("workflow", "*"))
                found |= {each.asname or "workflow" for each in names}
        return found | {"threadle.workflow"}

    def _value(self, node: ast.expr) -> object:
        """A literal, or a name that the file sets to one just once."""
        if isinstance(node, ast.Name):
            everywhere = (each for each in ast.walk(self._module) if isinstance(each, ast.Name))
            stores = [n for n in everywhere if n.id == node.id and isinstance(n.ctx, ast.Store)]
            for line in self._module.body if len(stores) == 1 else ():
                targets = getattr(line, "targets", [getattr(line, "target", None)])
                if isinstance(line, ast.Assign | ast.AnnAssign) and targets == stores:
                    node = line.value or node
        with contextlib.suppress(ValueError, TypeError):
            return ast.literal_eval(node)
        return _UNKNOWN

    def _refusal_at(self, line: int, column: int, why: str) -> Refused:
        text = self._lines[line - 1].rstrip("\r") if line <= len(self._lines) else ""
        return Refused(Problem(why).located(Location(str(self._path), line, column, text)))
