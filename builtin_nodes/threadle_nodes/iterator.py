import re
from typing import Literal

from threadle import (
    BLANK_LINE,
    Look,
    NodeType,
    Step,
    StepError,
    Value,
    compact_json,
    config,
    parse_json,
)
from threadle.graph.node_type import Wires
from threadle.graph.value_types import js_trim

MAX_ITEMS = 200_000


@config
class IteratorConfig:
    split_mode: Literal["lines", "blocks", "json"]
    max_items: float | None = None
    mode: Literal["serial", "parallel"] = "serial"
    field: str | None = None
    """Split this field of JSON input, such as plan.tasks, in place of the whole text."""


def _split(text: str, mode: str) -> list[str]:
    if mode != "json":
        pieces = text.split("\n") if mode == "lines" else re.split(r"\n[^\S\n]*\n", text)
        return [item for item in map(js_trim, pieces) if item]
    try:
        items = parse_json(text or "[]")
    except ValueError:
        items = None
    if not isinstance(items, list):
        raise StepError(f'iterator: input is not a JSON array: "{text[:40]}"')
    return [item if isinstance(item, str) else compact_json(item) for item in items]


async def iterate(config: IteratorConfig, step: Step) -> Value:
    # No text is no items, rather than no result: an agent with other text wired in must not run.
    text = BLANK_LINE.join(step.texts)
    if config.field and text:
        from threadle_nodes.json_field import field_of

        text = field_of(text, config.field)
    items = _split(js_trim(text), config.split_mode)
    if config.max_items and 1 <= config.max_items < len(items):
        step.log(f"⚠ iterator: maxItems keeps {int(config.max_items)} of {len(items)} items")
        items = items[: int(config.max_items)]
    if len(items) > MAX_ITEMS:
        why = f"{len(items):,} items are more than {MAX_ITEMS:,}. Set maxItems, or split the work."
        raise StepError(f"iterator: {why}", retry=False)
    parallel = config.mode == "parallel"
    step.log(f"∀ iterator: {len(items)} item(s) ({config.split_mode}{', parallel' * parallel})")
    attachments = dict(step.attachments)
    if any(each.value.printed for each in step.inputs):
        # It quotes the whole list, so one more line would make every item count as changed.
        attachments.pop("command", None)
    return Value(text, tuple(map(Value, items)), parallel, attachments=attachments)


NODE_TYPE = NodeType(
    "iterator",
    "Splits text into items; the agents and converters after it run once for each.",
    IteratorConfig,
    iterate,
    needs_wire=True,
    pure=True,
    wires=Wires(max_in=1),
    look=Look(
        "Iterator", "∀", "Flow", card=("splitMode", "mode"), labels={"splitMode": "Split by"}
    ),
)
