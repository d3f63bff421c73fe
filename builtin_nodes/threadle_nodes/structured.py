"""Holds an agent's answer to `returns` or to a JSON Schema."""

from collections.abc import Callable
from functools import partial
from typing import Any

import trio

from threadle import (
    BLANK_LINE,
    JsonInText,
    Session,
    Step,
    StepError,
    Value,
    compact_json,
    parse_json,
)
from threadle.graph.value_types import js_trim
from threadle_nodes import returns
from threadle_nodes.results import Typed, text_of
from threadle_nodes.returns import Schema

_ONLY_JSON = "Your final answer must be JSON alone, valid against this JSON Schema:"
_ONLY_FIELD = "result"

Check = Callable[[object], str]
"""Says what is wrong with a value."""


async def call_for_shape(
    step: Step, config: Typed, prompt: str, session: Session | None, fork: bool
) -> Value:
    """The answer is compact JSON. One that does not fit gets one turn to be put right."""
    call = partial(_call, step, prompt, session, fork)
    if (schema := config.output_schema) is not None:
        from threadle_nodes.validation import Validator

        reply, found = await call("outputSchema", schema, Validator(schema).problems)
        # Outside a step, later nodes have always got a string with its quotes.
        schema = schema if step.node.flow is not None else {}
    elif isinstance(config.returns, dict):
        schema = returns.schema_of(config.returns)
        reply, found = await call("returns", schema, partial(returns.problems, schema))
    else:
        # The agents' CLIs can hold an answer only to the schema of an object.
        schema, outer = map(returns.schema_of, (config.returns, {_ONLY_FIELD: config.returns}))
        reply, found = await call("returns", outer, partial(returns.problems, outer), _ONLY_FIELD)
    return reply if found is _MADE_UP else reply._replace(text=text_of(schema, found))


_MADE_UP = object()


async def _call(
    step: Step,
    prompt: str,
    session: Session | None,
    fork: bool,
    what: str,
    schema: Schema,
    check: Check,
    field: str | None = None,
) -> tuple[Value, Any]:
    demand = f"{_ONLY_JSON}\n{compact_json(schema)}"
    reply = await step.call_agent(prompt + BLANK_LINE + demand, session, fork=fork, schema=schema)
    found, problems = await trio.to_thread.run_sync(_judge, check, reply.text or "", field)
    if problems and step.is_inert:
        return reply, _MADE_UP
    if problems:
        step.log(f"⟳ {step.title}: the answer does not fit {what} — {problems}")
        earlier = (
            "" if reply.session else f"{prompt}{BLANK_LINE}You answered:\n{reply.text}{BLANK_LINE}"
        )
        repair = f"{earlier}That answer does not fit: {problems}. Redo no work. {demand}"
        reply = await step.call_agent(repair, reply.session, schema=schema)
        found, problems = await trio.to_thread.run_sync(_judge, check, reply.text or "", field)
    if problems:
        raise StepError(f"the answer does not fit {what}, even after a repair: {problems}")
    return reply, found[field] if field else found


def _judge(check: Check, answer: str, field: str | None) -> tuple[Any, str]:
    """The answer's value, and what is wrong with it. A bare value will do for the only `field`."""

    def checked(text: str) -> tuple[Any, str]:
        try:
            found = parse_json(js_trim(text))
        except ValueError as error:
            if field and not check(word := {field: js_trim(text)}):
                return word, ""
            return None, f"it is not valid JSON: {error}"
        if field and not isinstance(found, dict):
            found = {field: found}
        return found, check(found)

    try:
        return checked(JsonInText(answer).only(fits=lambda text: not checked(text)[1]) or answer)
    except ValueError as error:
        return None, f"it is {error}"
