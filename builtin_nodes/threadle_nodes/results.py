"""Holds the text of a program or a template to `returns` or `outputSchema`."""

from __future__ import annotations

from typing import Any, Protocol

from threadle import Problem, Refused, StepError, compact_json, parse_json, shortened
from threadle.graph.value_types import ValueType, canonical_text, js_trim
from threadle_nodes import returns
from threadle_nodes.returns import Schema

SHAPE_FIELDS = {"returns": "returns", "schema": "outputSchema"}
"""For a short form."""
SHAPE_IS_FIXED = dict.fromkeys(SHAPE_FIELDS.values(), "Write the type out.")
_SCALARS: dict[str, ValueType] = {"integer": "int", "number": "float", "boolean": "bool"}


class Typed(Protocol):
    """The config of a node whose result may have a shape."""

    returns: Any
    output_schema: Schema | None


def schema_of(config: Typed) -> Schema | None:
    return config.output_schema if config.returns is None else returns.schema_of(config.returns)


def check_shape(config: Typed) -> None:
    if config.returns is not None and config.output_schema is not None:
        raise Refused(Problem.at("data.returns", "a schema says the same; keep one of the two"))
    if config.output_schema is None:
        schema_of(config)
        return
    from threadle_nodes.validation import check_schema

    try:
        check_schema(config.output_schema)
    except Refused as refusal:
        raise Refused(
            *(Problem(why, path="data.outputSchema") for why in refusal.problems)
        ) from None


def text_of(schema: Schema, found: object) -> str:
    """Compact JSON, except where the schema says that it is text."""
    return found if isinstance(found, str) and is_text(schema) else compact_json(found)


def is_text(schema: Schema) -> bool:
    return schema.get("type") == "string"


async def checked_text(config: Typed, text: str) -> str:
    """`text` in its usual spelling. Raises `StepError` if it does not fit."""
    if (schema := schema_of(config)) is None or schema == {"type": "string"}:
        return text
    what = "outputSchema" if config.returns is None else "returns"
    try:
        found = _value_in(schema, js_trim(text))
    except ValueError as error:
        why = f"its text does not fit {what}: {error}. It begins: {shortened(text, 200)!r}"
        if schema.get("type") == "array":
            why += ". For a list of lines, leave the type out and use the filter `lines`."
        raise StepError(why) from None
    if config.returns is None:
        import trio

        from threadle_nodes.validation import Validator

        problems = await trio.to_thread.run_sync(Validator(schema).problems, found)
    else:
        problems = returns.problems(schema, found)
    if problems:
        raise StepError(f"its text does not fit {what}: {problems}")
    return text_of(schema, found)


def _value_in(schema: Schema, text: str) -> object:
    if is_text(schema):
        # jq, for one, prints a word in quotes.
        is_quoted = "enum" in schema and text not in schema["enum"] and text.startswith('"')
        return parse_json(text) if is_quoted else text
    kind = _SCALARS.get(str(schema.get("type")))
    if kind == "int":
        return int(canonical_text(text, kind))
    try:
        return parse_json(canonical_text(text, kind) if kind else text)
    except ValueError as error:
        raise error if kind else ValueError(f"not valid JSON: {error}") from None
