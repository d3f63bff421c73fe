"""Carries exceptions between a workflow and the engine."""

from __future__ import annotations

import contextlib
import json
import sys
from pathlib import Path
from typing import Any

from threadle.errors import StepError, ThreadleError
from threadle.sdk.flows.link import Message
from threadle.sdk.flows.values import as_json

_OURS = str(Path(__file__).parents[2]) + "/"
_STEPS = "_threadle_steps"


def blame(error: BaseException, *steps: str) -> BaseException:
    """Note the steps whose failure this is. If it ends the workflow, a resume tries them again."""
    vars(error)[_STEPS] = [*vars(error).get(_STEPS, ()), *steps]
    return error


def blamed(error: BaseException | None) -> list[str]:
    """The steps behind it and behind the exceptions that led to it."""
    steps, seen, todo = [], set(), [error]
    while todo:
        if (each := todo.pop()) and id(each) not in seen:
            seen.add(id(each))
            steps += vars(each).get(_STEPS, ())
            todo += [each.__cause__, each.__context__, *getattr(each, "exceptions", ())]
    return steps


def summary(error: BaseException) -> str:
    name = type(error).__name__
    return str(error) if isinstance(error, ThreadleError) else f"{name}: {error}".removesuffix(": ")


def report(error: BaseException) -> str:
    """The error, and its traceback through the user's own code."""
    import traceback  # Slow to import, and only a failure needs it.

    shown = traceback.TracebackException.from_exception(error)
    todo: list[traceback.TracebackException | None] = [shown]
    while todo:
        if each := todo.pop():
            each.stack[:] = [frame for frame in each.stack if _is_users(frame.filename)]
            todo += [each.__cause__, each.__context__, *(each.exceptions or ())]
    lines = list(shown.format())
    if isinstance(error, ThreadleError) and shown.stack:
        # Its message may be a program's whole output, and is said first anyway.
        notes = [f"{note}\n" for note in getattr(error, "__notes__", ())]
        lines[-len(list(shown.format_exception_only())) :] = notes
    return f"{summary(error)}\n{''.join(lines)}".rstrip() if shown.stack else summary(error)


def stored_form(error: Exception) -> Message:
    """For a resume to raise it again."""
    arguments: list[Any] = [str(error)]
    with contextlib.suppress(TypeError):
        arguments = json.loads(as_json(error.args, "an exception"))
    kind = type(error)
    return {"module": kind.__module__, "name": kind.__qualname__, "args": arguments}


def rebuilt(stored: Message, text: str) -> Exception:
    """Of the same class, if the workflow has imported that; else a `StepError`."""
    kind: Any = sys.modules.get(stored["module"])
    for name in stored["name"].split("."):
        kind = getattr(kind, name, None)
    if not (isinstance(kind, type) and issubclass(kind, Exception)):
        return StepError(text)
    try:
        return kind(*stored["args"])
    except Exception:
        return kind.__new__(kind, *stored["args"])


def _is_users(file: str) -> bool:
    return not file.startswith((_OURS, contextlib.__file__, "<frozen "))
