from threadle import Look, NodeType, Step, StepError, canonical_text, config
from threadle.graph.node_type import Wires
from threadle.graph.value_types import ValueType


@config
class PromptConfig:
    text: str
    """{{param:NAME}} stands for a param."""
    value_type: ValueType = "text"


async def prompt(config: PromptConfig, step: Step) -> str:
    text = step.fill(config.text)
    try:
        canonical_text(text, config.value_type)
    except ValueError as error:
        raise StepError(f"prompt is typed {config.value_type} but {error}") from None
    return text


NODE_TYPE = NodeType(
    "prompt",
    "Text that you write.",
    PromptConfig,
    prompt,
    templates=("text",),
    pure=True,
    value_type=lambda config: config.value_type,
    wires=Wires(max_in=0),
    from_file="text",
    look=Look("Prompt", "¶", "Text", card=("text",), labels={"valueType": "Type"}),
)
