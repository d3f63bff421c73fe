from threadle import BLANK_LINE, Look, NodeType, Step, StepError, canonical_text, config
from threadle.graph.node_type import Keeps, Wires
from threadle.graph.value_types import ValueType


@config
class DataConfig:
    value: str = ""
    value_type: ValueType = "text"


async def data(config: DataConfig, step: Step) -> str | None:
    # On a wired node, `value` is only what an earlier run left there.
    text = BLANK_LINE.join(step.texts) if step.has_wires else config.value
    if not (text or (step.has_text and not step.is_inert)):
        return None
    try:
        text = canonical_text(text, config.value_type)
    except ValueError as error:
        raise StepError(str(error)) from None
    step.log(f"◇ data → {config.value_type}")
    return text


NODE_TYPE = NodeType(
    "data",
    "Holds a typed value, or turns its input into one.",
    DataConfig,
    data,
    pure=True,
    value_type=lambda config: config.value_type,
    keeps=Keeps(("value",), lambda text: {"value": text}, authored_if_unwired=True),
    wires=Wires(max_in=1, max_out=1),
    look=Look(
        "Value",
        "◇",
        "Text",
        card=("valueType", "value"),
        multiline=("value",),
        labels={"valueType": "Type"},
    ),
)
