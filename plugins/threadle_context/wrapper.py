"""Round each costly step: tells `--reuse` what sessions it rests on, and notes lineage."""

from __future__ import annotations

from collections.abc import Awaitable, Callable

import trio

from threadle import Session, Step, ThreadleError, Value


async def follow_context(
    step: Step, proceed: Callable[[Step], Awaitable[Value | None]]
) -> Value | None:
    if not step.agent or step.is_rehearsal:
        return await proceed(step)
    link = step.agent.link
    if step.node.type == "live-handoff":
        step.basis = step.job_id  # A chat with the user is had anew in every job.
    elif read := link.session if link else step.node.type == "context" and step.session:
        step.basis = await trio.to_thread.run_sync(_stamp, step, read)
    value = await proceed(step)
    if value and value.session and step.node.type != "context" and not value.origin.reused:
        carried = [each.value for each in step.inputs if each.value.attachments]
        if carried:
            await trio.to_thread.run_sync(_note_lineage, step, carried, value.session)
    return value


def _stamp(step: Step, session: Session) -> str:
    from threadle.agents.kept_session import KeptSession

    kept = KeptSession.find(step.app, session)
    return kept.source.stamp if kept else step.job_id


def _note_lineage(step: Step, inputs: list[Value], result: Session) -> None:
    from threadle import each_attached
    from threadle_context.library import Library
    from threadle_context.lineage import note_handover
    from threadle_context.node_types import ATTACHMENT

    link = step.agent.link if step.agent else None
    mode = "new-session" if not link else "resume-fork" if link.fork else "continue"
    carried = [
        (payload_hash, value.text or "")
        for value in inputs
        if value.attachments and ATTACHMENT in value.attachments
        for payload_hash in each_attached(value.attachments[ATTACHMENT])
    ]
    for payload_hash, text in carried:
        try:
            # The hash travels on past the agent that got the text itself.
            if Library(step.app).get(payload_hash)["content"].strip() in text:
                target = link.session if link else result
                note_handover(step.app, payload_hash, mode, target, result, step.job_id)
        except (ThreadleError, OSError) as error:
            trio.from_thread.run_sync(step.log, f"⚠ its lineage is not recorded: {error}")
