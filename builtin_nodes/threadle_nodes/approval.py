from threadle import Look, NodeType, Setup, ShortForm, Step, Value, config


@config
class ApprovalConfig:
    question: str | None = None
    """What you are asked."""
    pick: bool | None = None
    """Whether you choose one input. By default you do if they bring different changes."""


def prepare(config: ApprovalConfig, setup: Setup) -> ApprovalConfig:
    if config.question is not None:
        setup.has_own_input()
    return config


async def approval(config: ApprovalConfig, step: Step) -> Value | None:
    from threadle.engine.gates import review

    # A check that printed nothing may still hand on changes to review.
    brings_changes = step.attachments and any(each.value.text == "" for each in step.inputs)
    is_asked = config.question is not None or step.node.flow is not None
    if not (step.has_text or brings_changes or is_asked):
        return None
    question = step.fill(config.question or "").strip() or None
    value, comment = await review(step, config.pick, step.wired("rejected"), question)
    return value if comment is None else value._replace(text=None, ports={"rejected": comment})


NODE_TYPE = NodeType(
    "approval",
    "Waits for you to approve, edit or reject its input, and shows the changes that come with it.",
    ApprovalConfig,
    approval,
    prepare,
    outputs=("rejected",),
    failure_ports=("rejected",),
    templates=("question",),
    needs_wire=True,
    asks_user=True,
    picks=lambda config: config.pick,
    look=Look("Approval", "✓", "Guards", card=()),
    short_forms=(ShortForm("approve", {"approve": "question", "pick": "pick"}),),
)
