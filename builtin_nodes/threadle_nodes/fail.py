from threadle import Look, NodeType, ShortForm, Step, StepError, Value, config


@config
class FailConfig:
    message: str


async def fail(config: FailConfig, step: Step) -> Value:
    message = step.fill(config.message).strip() or "it failed, and gave no reason"
    if step.wired("fail"):
        return Value(ports={"fail": message})
    raise StepError(message, retry=False)


NODE_TYPE = NodeType(
    "fail",
    "Fails with a message. In a repeat, it ends the round.",
    FailConfig,
    fail,
    outputs=("fail",),
    failure_ports=("fail",),
    templates=("message",),
    look=Look("Fail", "✗", "Guards", card=("message",), start={"message": "This went wrong."}),
    short_forms=(ShortForm("fail", {"fail": "message"}),),
)
