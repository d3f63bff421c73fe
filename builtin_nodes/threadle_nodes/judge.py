from typing import Any, Literal

from threadle import Look, NodeType, Setup, Step, Value, config
from threadle.graph.node_type import Wires
from threadle.graph.value_types import js_trim
from threadle.graph.values import SEPARATOR


@config
class Matcher:
    port: Literal["pass", "fail"]
    kind: Literal["regex", "contains", "equals"]
    pattern: str
    case_sensitive: bool = False
    field: str | None = None
    """Test this field of JSON input, such as review.verdict, in place of the whole text."""


@config
class JudgeConfig:
    matchers: list[Matcher]
    unmatched: Literal["unsure", "park"] = "unsure"
    label: str | None = None


def prepare(config: JudgeConfig, setup: Setup) -> JudgeConfig:
    from threadle_nodes import js_regex

    usable = []
    for matcher in config.matchers:
        if matcher.kind == "regex" and (why := js_regex.problem(matcher.pattern)):
            setup.warn(f"the pattern /{matcher.pattern}/ is passed over: {why}")
        elif js_trim(matcher.pattern):
            usable.append(matcher)
    return JudgeConfig(usable, config.unmatched, config.label)


async def _hits(matcher: Matcher, text: str) -> bool:
    from threadle_nodes import js_regex

    if matcher.field:
        from threadle_nodes.json_field import field_of

        text = field_of(text, matcher.field)
    if matcher.kind == "regex":
        return await js_regex.search(matcher.pattern, text, ignore_case=not matcher.case_sensitive)
    pattern = matcher.pattern
    if not matcher.case_sensitive:
        pattern, text = pattern.lower(), text.lower()
    return js_trim(pattern) == js_trim(text) if matcher.kind == "equals" else pattern in text


async def _first_hit(matchers: list[Matcher], text: str) -> Matcher | None:
    for matcher in matchers:
        if await _hits(matcher, text):
            return matcher
    return None


async def _verdict(matchers: list[Matcher], text: str, last_reply: str | None) -> Matcher | str:
    """The matcher that decides, or why none does."""
    # Rival values in JSON fail the node, so a field is looked for in the whole text.
    if last_reply and last_reply in text and not any(matcher.field for matcher in matchers):
        before, _, after = text.rpartition(last_reply)
        earlier = await _first_hit(matchers, before.rstrip())
        last = await _first_hit(matchers, last_reply + after)
        # "Tests pass", said to a hook, need not take back the review before it.
        if earlier and last and (earlier.port, last.port) == ("fail", "pass"):
            return "the agent's replies disagree"
        if hit := last or earlier:
            return hit
    return await _first_hit(matchers, text) or "no matcher hit"


async def judge(config: JudgeConfig, step: Step) -> Value:
    text = SEPARATOR.join(step.texts)
    # In a dry run a command has printed nothing, so there is no field to look at.
    matchers = config.matchers if text or not step.is_inert else []
    hit = await _verdict(matchers, text, step.inputs[-1].value.last_reply)
    port: str
    if isinstance(hit, Matcher):
        port, pattern = hit.port, hit.pattern
        test = f"/{pattern}/" if hit.kind == "regex" else f'{hit.kind} "{pattern}"'
        test = f"{hit.field} {test}" if hit.field else test
        step.log(f"? judge → {port} — {test} → {port}")
    else:
        port = "unsure"
        step.log(f"? judge → unsure — {hit} → {config.unmatched}")
        if config.unmatched == "park":
            text = await step.ask(text, parked=f"? judge parked: {hit}")
    return Value(text, session=step.session, ports={port: text})


def complete(data: dict[str, Any]) -> dict[str, Any]:
    matchers = [{"id": f"m{n}", **matcher} for n, matcher in enumerate(data["matchers"], 1)]
    return {"unmatched": "unsure", **data, "matchers": matchers}


NODE_TYPE = NodeType(
    "judge",
    "Sends its input out by pass, fail or unsure; the first matcher that hits decides.",
    JudgeConfig,
    judge,
    prepare,
    title=lambda config: config.label or "judge",
    outputs=("pass", "fail", "unsure"),
    needs_wire=True,
    needs_text=True,
    read_only=True,
    wires=Wires(max_in=1, max_out=1),
    complete=complete,
    look=Look(
        "Judge",
        "?",
        "Flow",
        card=("matchers",),
        start={
            "matchers": [
                {"port": "pass", "kind": "regex", "pattern": r"\b(pass|ok|success|yes)\b"},
                {"port": "fail", "kind": "regex", "pattern": r"\b(fail|error|no)\b"},
            ]
        },
    ),
)
