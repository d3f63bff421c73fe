"""Calls a workflow's function, and tells the engine how that ended."""

from __future__ import annotations

import contextlib
import inspect
from collections.abc import Callable
from typing import Any

from threadle.errors import UsageError
from threadle.sdk.flows import failures
from threadle.sdk.flows.definition import Workflow
from threadle.sdk.flows.flow import Flow
from threadle.sdk.flows.functions import Functions
from threadle.sdk.flows.link import Link, Message, Stopped
from threadle.sdk.flows.scope import Scope, entered
from threadle.sdk.flows.shapes import argument_from, hint_of
from threadle.sdk.flows.values import Changes, Result, as_json


def serve(link: Link, start: Message, load: Callable[[], Workflow[..., Any]]) -> None:
    with contextlib.suppress(Stopped):
        try:
            with entered(Scope(link)):
                flow = Flow(link, start, Functions(link, start), start["attachments"])
                ending = _call(flow, start, load())
        except Stopped:
            ending = {"stopped": True}
        except BaseException as error:
            ending = {"error": failures.report(error), "blamed": failures.blamed(error)}
        link.tell({"op": "end", **ending})


def _call(flow: Flow, start: Message, workflow: Workflow[..., Any]) -> Message:
    given: dict[str, str] = start["params"]
    positional, named = [], {}
    for parameter in workflow.parameters:
        value = parameter.default
        if parameter.name in given:
            value = _argument(workflow, parameter, given[parameter.name])
        if value is parameter.empty:
            raise UsageError(f'param "{parameter.name}" needs a value. Start a new run.')
        if parameter.kind is parameter.POSITIONAL_ONLY:
            positional.append(value)
        else:
            named[parameter.name] = value
    returned = workflow(flow, *positional, **named)
    if isinstance(returned, Changes):
        return {"text": "", "attachments": returned.attachments}
    if isinstance(returned, Result):
        returned = returned.text
    is_text = returned is None or isinstance(returned, str)
    text = returned if is_text else as_json(returned, "what the workflow returns")
    return {"text": text, "attachments": flow._changes.attachments}


def _argument(workflow: Workflow[..., Any], parameter: inspect.Parameter, text: str) -> object:
    hint = parameter.annotation
    try:
        if hint is parameter.empty:
            hint = str if parameter.default is parameter.empty else type(parameter.default)
        elif isinstance(hint, str):
            hint = hint_of(inspect.unwrap(workflow.function), parameter.name)
        return argument_from(text, hint)
    except (ValueError, TypeError, NameError) as error:
        raise UsageError(f'param "{parameter.name}" cannot be "{text[:80]}": {error}') from None
