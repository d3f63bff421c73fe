from typing import Literal

from threadle import Keeps, NodeType, Step, Wires, config


@config
class OutputConfig:
    render_mode: Literal["auto", "text", "markdown", "html", "svg"] = "auto"


async def output(config: OutputConfig, step: Step) -> str:
    text = step.texts[0]
    step.log(f"⇤ output: {text[:500]}{'…' if len(text) > 500 else ''}", "stdout")
    return text


NODE_TYPE = NodeType(
    "output",
    "A result of the workflow: the first text that reaches it.",
    OutputConfig,
    output,
    needs_wire=True,
    needs_text=True,
    pure=True,
    is_output=True,
    keeps=Keeps(("content", "preview"), lambda text: {"content": text, "preview": text[:200]}),
    wires=Wires(max_in=1),
)
