from collections import Counter
from typing import Literal

from threadle import BLANK_LINE, AgentSpec, Look, NodeType, Setup, Step, config
from threadle.graph.node_type import Wires
from threadle.graph.value_types import js_trim, utf16_length
from threadle.graph.values import SEPARATOR

_INSTRUCTION = (
    "Synthesize the candidates above into one answer. Keep what they support, drop repeats, "
    "and say plainly where they disagree."
)


@config
class KnotConfig:
    strategy: Literal["concat", "first", "majority", "synthesize"]
    label: str | None = None
    separator: str = SEPARATOR
    provider: str | None = None
    model: str | None = None
    agent: str | None = None


def prepare(config: KnotConfig, setup: Setup) -> KnotConfig:
    if config.strategy == "synthesize" and config.provider and config.model:
        setup.use_agent(AgentSpec(config.provider, config.agent or None, config.model, "read"))
    elif config.strategy == "synthesize":
        setup.warn("with no provider and model, it passes on the request to synthesize, unanswered")
    return config


async def merge(config: KnotConfig, step: Step) -> str | None:
    texts = [text for text in map(js_trim, step.texts) if text]
    if not texts:
        return "" if any(each.value.printed for each in step.inputs) else None
    step.log(f"⋈ merge {config.strategy}: {len(texts)} inbound")
    if config.strategy == "concat":
        return config.separator.join(texts)
    if config.strategy == "first":
        return texts[0]
    if config.strategy == "majority":
        votes = Counter(texts)
        return max(votes, key=lambda text: (votes[text], utf16_length(text)))
    blocks = (f"### candidate {number}{BLANK_LINE}{text}" for number, text in enumerate(texts, 1))
    request = BLANK_LINE.join(blocks) + SEPARATOR + _INSTRUCTION
    return (await step.call_agent(request)).text if step.agent else request


NODE_TYPE = NodeType(
    "knot",
    "Merges several texts into one.",
    KnotConfig,
    merge,
    prepare,
    title=lambda config: config.label or f"merge ({config.strategy})",
    needs_wire=True,
    needs_text=True,
    pure=True,
    merges=True,
    wires=Wires(max_out=1),
    look=Look("Merge", "⋈", "Flow", card=("strategy",), multiline=("separator",)),
)
