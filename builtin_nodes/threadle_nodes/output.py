from typing import Literal

import trio

from threadle import Look, NodeType, Session, Step, StepError, config
from threadle.graph.node_type import Keeps, Wires


@config
class OutputConfig:
    render_mode: Literal["auto", "text", "markdown", "html", "svg"] = "auto"


def _last_reply(step: Step, session: Session) -> str | None:
    from threadle.agents.kept_session import KeptSession

    if kept := KeptSession.find(step.app, session):
        return kept.last_reply()
    if step.is_rehearsal:
        return "[dry run] This stands in for the session's last reply."
    raise StepError(f"cannot read the last reply of {session.full_name}", retry=False)


async def output(config: OutputConfig, step: Step) -> str | None:
    text = step.texts[0] if step.texts else None
    # An empty text is a result too: only a session that comes with none speaks for itself.
    bare = () if text else [each.value for each in step.inputs if each.value.text is None]
    if session := next((value.session for value in bare if value.session), None):
        text = await trio.to_thread.run_sync(_last_reply, step, session)
    if not text:
        return "" if step.has_text else None
    step.log(f"⇤ output: {text[:500]}{'…' if len(text) > 500 else ''}", "stdout")
    return text


NODE_TYPE = NodeType(
    "output",
    "A result of the workflow: the first text that reaches it, or a session's last reply.",
    OutputConfig,
    output,
    needs_wire=True,
    pure=True,
    is_output=True,
    keeps=Keeps(("content", "preview"), lambda text: {"content": text, "preview": text[:200]}),
    wires=Wires(max_in=1),
    look=Look("Output", "⇥", "Text", card=(), labels={"renderMode": "Show as"}),
)
