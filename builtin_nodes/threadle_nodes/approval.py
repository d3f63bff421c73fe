from threadle import NL2, NoConfig, NodeType, Step, Value, Wires


async def approval(config: NoConfig, step: Step) -> Value:
    return Value(await step.ask(NL2.join(step.texts)), session=step.session)


NODE_TYPE = NodeType(
    "approval",
    "Waits for you to approve, edit or reject its input.",
    NoConfig,
    approval,
    needs_wire=True,
    needs_text=True,
    asks_user=True,
    wires=Wires(max_in=1, max_out=1),
)
