"""Holds an agent's answer to a JSON Schema."""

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
from threadle_nodes.validation import Schema, Validator

_ONLY_JSON = "Your final answer must be JSON alone, valid against this JSON Schema:"


async def call_for_json(
    step: Step, schema: Schema, prompt: str, session: Session | None, fork: bool
) -> Value:
    """The answer is compact JSON. One that does not fit gets one turn to be put right."""
    demand = f"{_ONLY_JSON}\n{compact_json(schema)}"
    reply = await step.call_agent(prompt + BLANK_LINE + demand, session, fork=fork, schema=schema)
    text, problems = await trio.to_thread.run_sync(_judge, schema, reply.text or "")
    if problems and step.is_inert:
        return reply
    if problems:
        step.log(f"⟳ {step.title}: the answer does not fit outputSchema — {problems}")
        earlier = (
            "" if reply.session else f"{prompt}{BLANK_LINE}You answered:\n{reply.text}{BLANK_LINE}"
        )
        repair = f"{earlier}That answer does not fit: {problems}. Redo no work. {demand}"
        reply = await step.call_agent(repair, reply.session, schema=schema)
        text, problems = await trio.to_thread.run_sync(_judge, schema, reply.text or "")
    if problems:
        raise StepError(f"the answer does not fit outputSchema, even after a repair: {problems}")
    return reply._replace(text=text)


def _judge(schema: Schema, answer: str) -> tuple[str, str]:
    """The answer's JSON, and what is wrong with it."""
    validator = Validator(schema)

    def checked(text: str) -> tuple[str, str]:
        try:
            found = parse_json(js_trim(text))
        except ValueError as error:
            return text, f"it is not valid JSON: {error}"
        return compact_json(found), validator.problems(found)

    try:
        return checked(JsonInText(answer).only(fits=lambda text: not checked(text)[1]) or answer)
    except ValueError as error:
        return answer, f"it is {error}"
