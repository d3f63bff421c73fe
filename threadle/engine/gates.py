"""A step that waits for the user. The answer goes through the journal, so the first one wins."""

from __future__ import annotations

from collections.abc import Awaitable, Callable
from typing import TYPE_CHECKING, Any, NamedTuple

import trio

from threadle.errors import StepError

if TYPE_CHECKING:
    from threadle.engine.step import Step


class Gate(NamedTuple):
    node: str
    title: str
    text: str
    parked: str | None
    attachments: dict[str, Any]


class Answer(NamedTuple):
    approved: bool
    text: str | None = None
    """Goes on in place of the text that was shown."""


Gatekeeper = Callable[[Gate], Awaitable[Answer]]
"""Asks the user. It is cancelled if an answer comes from elsewhere first."""


async def pass_gate(step: Step, text: str, parked: str | None) -> str:
    # The key covers the step's inputs, so an answer holds only for the text that was shown.
    run, key, node = step.run, step.fingerprint, step.node
    attachments = {k: v for each in step.inputs for k, v in (each.value.attachments or {}).items()}
    gate = Gate(node.id, str(node.data.get("label") or step.title), text, parked, attachments)
    answer = _stored_answer(step)
    if answer is None and step.options.approve_all:
        step.log(f"✓ {'park' if parked else 'approval gate'} auto-approved (approveAll)")
        return text
    if answer is None:
        run.writer.record("gate", key, gate._asdict())
        if run.gatekeeper is None:
            raise StepError(
                f"{parked or 'approval gate'} — nobody is here to answer. Run `threadle approve "
                f"{run.job.id}` and resume, or use a terminal or --approve-all.",
                retry=False,
            )
        with run.waiting(node.id, f"approval at {node.place}", at_gate=True):
            await run.flush()
            answer = await _first_answer(step, gate, run.gatekeeper)
    run.writer.record("gate", key, None)
    run.lift_hold()
    if not answer.approved:
        # Forgotten once it has had its effect, so that a resume asks again.
        run.writer.record("answer", key, None)
        raise StepError("rejected at approval gate", retry=False)
    step.log(f"✓ {gate.title} approved{'' if answer.text in (None, text) else ' with edits'}")
    return text if answer.text is None else answer.text


def stored_form(node: str, answer: Answer) -> dict[str, Any]:
    return {"node": node, "answer": answer._asdict()}


async def _first_answer(step: Step, gate: Gate, gatekeeper: Gatekeeper) -> Answer:
    async def ask() -> None:
        given = stored_form(gate.node, await gatekeeper(gate))
        step.run.journal.leave_answer(step.run.job, step.fingerprint, given)
        step.run.bell.ring()

    async with trio.open_nursery() as nursery:
        nursery.start_soon(ask)
        while (answer := _stored_answer(step)) is None:
            await step.run.bell.wait()
        nursery.cancel_scope.cancel()
    assert answer is not None
    return answer


def _stored_answer(step: Step) -> Answer | None:
    found = step.run.journal.record(step.job_id, "answer", step.fingerprint)
    return Answer(**found["answer"]) if found else None
