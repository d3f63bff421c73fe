from typing import Any, Literal, NamedTuple

from threadle import (
    Look,
    NodeType,
    Refused,
    Setup,
    SkipBranch,
    Step,
    StepError,
    Tripwire,
    Value,
    config,
)
from threadle.graph.node_type import Variants, Wires
from threadle.graph.values import SEPARATOR
from threadle.structuring import structure, unknown_name


@config
class TripwireConfig:
    mode: str
    action: Literal["abort", "skip", "park"]
    message: str | None = None
    """What a trip says, in place of its reason. {{job}} stands for the job's id."""
    label: str | None = None


class Armed(NamedTuple):
    node: TripwireConfig
    mode: Tripwire
    mode_config: Any


def prepare(config: TripwireConfig, setup: Setup) -> Armed:
    modes = setup.app.registry.all(Tripwire)
    if config.mode not in modes:
        known = f"Known: {', '.join(modes)}.{setup.app.registry.disabled_hint}"
        opening = f'data.mode: unknown tripwire mode "{config.mode}"'
        unknown = unknown_name(opening, config.mode, modes, known)
        unknown.path = "data.mode"
        raise Refused(unknown)
    mode = modes[config.mode]
    mode_config: object = structure(setup.node.data, mode.config, "data")
    if mode.warning and (warning := mode.warning(mode_config)):
        setup.warn(warning)
    if config.action == "skip" or (config.action == "park" and setup.node.continue_on_error):
        setup.guards()
    return Armed(config, mode, mode_config)


async def check(armed: Armed, step: Step) -> Value | None:
    text = SEPARATOR.join(step.texts)
    arrived = Value(text, session=step.session)
    tripped, reason = await armed.mode.evaluate(armed.mode_config, step.facts, arrived)
    action = armed.node.action
    if not tripped:
        step.log(f"‡ circuit breaker ok — {reason}")
    else:
        step.log(f"‡ circuit breaker — {reason} → {action}")
        own = (armed.node.message or "").replace("{{job}}", step.job_id)
        if action == "skip":
            raise SkipBranch(own or f"‡ circuit breaker: {reason}")
        if action == "abort":
            raise StepError(own or f"‡ circuit breaker: {reason} — run stopped", abort=True)
        text = await step.ask(text, parked=own or f"‡ circuit breaker parked: {reason}")
    return arrived._replace(text=text) if text or step.has_text else None


NODE_TYPE = NodeType(
    "tripwire",
    "Aborts, skips or parks when a limit is crossed.",
    TripwireConfig,
    check,
    prepare,
    title=lambda armed: armed.node.label or f"circuit breaker ({armed.node.mode})",
    needs_wire=True,
    read_only=True,
    markers={"message": ("job",)},
    wires=Wires(max_in=1, max_out=1),
    variants=Variants(
        "mode", lambda registry: {n: m.config for n, m in registry.all(Tripwire).items()}
    ),
    look=Look(
        "Tripwire",
        "‡",
        "Guards",
        card=(
            "mode",
            "action",
            "thresholdUsd",
            "thresholdTokens",
            "thresholdMs",
            "thresholdRetries",
            "pattern",
        ),
    ),
)
