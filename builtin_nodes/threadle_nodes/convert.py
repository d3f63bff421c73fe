from threadle import BLANK_LINE, Look, NodeType, Step, config
from threadle.graph.node_type import Wires
from threadle.graph.value_types import js_trim
from threadle.graph.values import check_length

_MARKER = "{{input}}"


@config
class ConvertConfig:
    template: str
    """{{input}} stands for the input, and {{param:NAME}} for a param."""


async def convert(config: ConvertConfig, step: Step) -> str:
    text = BLANK_LINE.join(step.texts)
    # Split first, so that a marker inside a param's value stays text.
    pieces = [step.fill(piece) for piece in config.template.split(_MARKER)]
    if len(pieces) > 1:
        check_length(len(text) * (len(pieces) - 1))
        return text.join(pieces) if pieces != ["", ""] else text
    return pieces[0] + BLANK_LINE + text if js_trim(pieces[0]) else text


NODE_TYPE = NodeType(
    "prompt-convert",
    "Puts its input into a template.",
    ConvertConfig,
    convert,
    templates=("template",),
    markers={"template": ("input",)},
    needs_wire=True,
    needs_text=True,
    per_item=True,
    pure=True,
    wires=Wires(max_in=1, max_out=1),
    from_file="template",
    look=Look("Template", "{}", "Text", card=("template",), start={"template": _MARKER}),
)
