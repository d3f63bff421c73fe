from typing import Annotated

from threadle import BLANK_LINE, Between, Look, NodeType, Step, config
from threadle.graph.node_type import Wires


@config
class DelayConfig:
    ms: Annotated[int, Between(0, 300_000)]


async def delay(config: DelayConfig, step: Step) -> str:
    step.log(f"◷ delay {config.ms / 1000:g}s")
    await step.sleep(config.ms / 1000)
    return BLANK_LINE.join(step.texts)


NODE_TYPE = NodeType(
    "delay",
    "Waits, then passes its input on.",
    DelayConfig,
    delay,
    needs_wire=True,
    needs_text=True,
    read_only=True,
    wires=Wires(max_in=1, max_out=1),
    look=Look("Delay", "◷", "Flow", labels={"ms": "Wait (ms)"}, start={"ms": 1000}),
)
