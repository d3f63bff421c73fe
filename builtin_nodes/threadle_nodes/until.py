from typing import Annotated

from threadle import SEP, Between, NodeType, Step, Value, Wires, config


@config
class UntilConfig:
    max_iterations: Annotated[int, Between(1, 8)] = 3
    label: str | None = None


async def until(config: UntilConfig, step: Step) -> Value:
    text = SEP.join(step.texts)
    loops = step.wired("reenter")
    done = step.rounds[0] if loops else 0
    if loops and done < config.max_iterations:
        step.log(f"↻ until iteration {done + 1}/{config.max_iterations}")
        return Value(text, ports={"reenter": text})
    step.log(f"↻ until exhausted after {done} iteration(s)")
    return Value(text, ports={"exhausted": text})


NODE_TYPE = NodeType(
    "until",
    "Sends its input back for another round, up to a limit.",
    UntilConfig,
    until,
    title=lambda config: config.label or f"until (×{config.max_iterations})",
    outputs=("reenter", "exhausted"),
    needs_wire=True,
    needs_text=True,
    pure=True,
    wires=Wires(max_in=1, max_out=1),
)
