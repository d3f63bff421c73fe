from typing import Any

from threadle import Look, NodeType, Setup, ShortForm, Step, StepError, canonical_text, config
from threadle.graph.node_type import Wires
from threadle.graph.value_types import ValueType
from threadle_nodes.results import (
    SHAPE_FIELDS,
    SHAPE_IS_FIXED,
    check_shape,
    checked_text,
    schema_of,
)


@config
class PromptConfig:
    text: str
    """{{param:NAME}} stands for a param."""
    value_type: ValueType = "text"
    returns: Any = None
    """The type that the text must have, such as int, a | b, [text] or {title: text}."""
    output_schema: dict[str, Any] | None = None
    """In place of returns: a JSON Schema."""


def prepare(config: PromptConfig, setup: Setup) -> PromptConfig:
    check_shape(config)
    return config


async def prompt(config: PromptConfig, step: Step) -> str:
    text = step.fill(config.text)
    try:
        canonical_text(text, config.value_type)
    except ValueError as error:
        raise StepError(f"prompt is typed {config.value_type} but {error}") from None
    return await checked_text(config, text)


NODE_TYPE = NodeType(
    "prompt",
    "Text that you write.",
    PromptConfig,
    prompt,
    prepare,
    templates=("text",),
    verbatim=SHAPE_IS_FIXED,
    returns=schema_of,
    pure=True,
    value_type=lambda config: config.value_type,
    wires=Wires(max_in=0),
    from_file="text",
    look=Look(
        "Prompt",
        "¶",
        "Text",
        card=("text",),
        advanced=("returns", "outputSchema"),
        labels={"valueType": "Type"},
    ),
    short_forms=(
        ShortForm(
            "text",
            {"text": "text", "text.file": "textFile", **SHAPE_FIELDS},
            summary="Gives a text.",
        ),
    ),
)
