from threadle import Look, NodeType, Step, Value, config


@config
class ApprovalConfig:
    pick: bool | None = None
    """Whether you choose one input. By default you do if they bring different changes."""


async def approval(config: ApprovalConfig, step: Step) -> Value | None:
    # A check that printed nothing may still hand on changes to review.
    brings_changes = step.attachments and any(each.value.text == "" for each in step.inputs)
    if not (step.has_text or brings_changes):
        return None
    value, comment = await step.review(pick=config.pick, takes_comment=step.wired("rejected"))
    return value if comment is None else value._replace(text=None, ports={"rejected": comment})


NODE_TYPE = NodeType(
    "approval",
    "Waits for you to approve, edit or reject its input, and shows the changes that come with it.",
    ApprovalConfig,
    approval,
    outputs=("rejected",),
    failure_ports=("rejected",),
    needs_wire=True,
    asks_user=True,
    picks=lambda config: config.pick,
    look=Look("Approval", "✓", "Guards", card=()),
)
