from typing import Annotated, Literal

from threadle import Between, Look, NodeType, Setup, Step, StepError, Value, config
from threadle.graph.node_type import Wires
from threadle.graph.values import SEPARATOR
from threadle.shortening import last_part


@config
class UntilConfig:
    max_iterations: Annotated[int, Between(1, 1000)] = 3
    on_exhausted: Literal["pass", "fail"] | None = None
    """With fail, running out of rounds fails the node, and a resume grants as many again. If it
    is not set, that holds for a loop with no way out."""
    label: str | None = None


def prepare(config: UntilConfig, setup: Setup) -> UntilConfig:
    may_fail = config.on_exhausted is None and setup.loops_back and not setup.wired_outputs
    if config.on_exhausted == "fail" or may_fail:
        setup.never_takes("exhausted")
    return config


async def until(config: UntilConfig, step: Step) -> Value:
    text = SEPARATOR.join(step.texts)
    loops = step.wired("reenter")
    done = step.rounds[0] if loops else 0
    most = config.max_iterations
    rounds_left = loops and (not done or done % most)
    fails = not rounds_left and _fails(config, step)
    if rounds_left or (loops and fails and step.failed_before):
        step.log(f"↻ until iteration {done + 1}/{(done // most + 1) * most}")
        return Value(text, ports={"reenter": text})
    if fails:
        why = f"gave up after {done + 1} round(s); a resume grants {most} more. The last: "
        raise StepError(why + last_part(text, 300), retry=False)
    step.log(f"↻ until exhausted after {done} iteration(s)")
    return Value(text, ports={"exhausted": text})


def _fails(config: UntilConfig, step: Step) -> bool:
    if config.on_exhausted:
        return config.on_exhausted == "fail"
    # A dry run's made-up answers end no loop early.
    return step.loop_is_dead_end and not step.is_inert


NODE_TYPE = NodeType(
    "until",
    "Sends its input back for another round, up to a limit.",
    UntilConfig,
    until,
    prepare,
    title=lambda config: config.label or f"until (×{config.max_iterations})",
    outputs=("reenter", "exhausted"),
    needs_wire=True,
    needs_text=True,
    pure=True,
    wires=Wires(max_in=1, max_out=1),
    look=Look("Until", "↻", "Flow", card=("maxIterations",), labels={"maxIterations": "Rounds"}),
)
