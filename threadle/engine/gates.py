"""A step that waits for the user. The answer goes through the journal, so the first one wins."""

from __future__ import annotations

import math
import shlex
from collections.abc import Awaitable, Callable, Mapping, Sequence
from typing import Any, NamedTuple

import trio

from threadle.engine.checks import Checks
from threadle.engine.digests import digest
from threadle.engine.evidence import Candidate, candidates_of, default_pick, evidence_of, joined
from threadle.engine.request import Request
from threadle.engine.run import Run
from threadle.errors import StepError, UsageError
from threadle.graph.values import Value


class Gate(NamedTuple):
    node: str
    title: str
    text: str
    parked: str | None
    attachments: dict[str, Any]
    chat: list[dict[str, str]] | None = None
    """If the gate is one turn of a chat: the messages so far, each with `role` and `text`."""
    evidence: Sequence[dict[str, str]] = ()
    """What its attachments stand for, each as the fields of an `Evidence`."""
    candidates: Sequence[dict[str, Any]] = ()
    """If there are any, an approval picks one. Each has a `label`, a `text` and `evidence`."""
    spend_usd: float = 0
    takes_comment: bool = False
    """A refusal's text goes back into the graph, in place of failing the node."""
    question: str | None = None
    """What the user is asked about `text`."""
    asks: bool = False
    """`text` is a question, and an approval's text is the answer."""
    choices: Sequence[str] = ()
    """If it asks, and there are any, the answer is one of these."""
    default: str | None = None
    """If it asks: the answer where an approval has no text."""
    from_agent: bool = False
    """An agent at work waits for it. Its question takes any text, whatever the `choices`."""
    permission: str | None = None
    """If the agent wants a permission: what allowing it for the whole job covers."""

    def answer_in(self, answer: Answer) -> str | None:
        """For a gate that asks. A choice may be given in any letter case, or by its number."""
        typed = (answer.text or "").strip()
        if answer.pick is not None and not typed:
            return self.choices[answer.pick] if answer.pick in range(len(self.choices)) else None
        if not (typed and self.choices):
            return typed or self.default
        spellings = {str(number): choice for number, choice in enumerate(self.choices, 1)}
        spellings |= {choice.casefold(): choice for choice in self.choices}
        other = typed if self.from_agent else None
        return typed if typed in self.choices else spellings.get(typed.casefold(), other)

    def public(self) -> dict[str, Any]:
        data = self._asdict()
        data["spendUsd"], data["takesComment"] = data.pop("spend_usd"), data.pop("takes_comment")
        data["fromAgent"] = data.pop("from_agent")
        return data


class Answer(NamedTuple):
    approved: bool
    text: str | None = None
    """Goes on in place of the text that was shown. In a chat: the next message; None ends it."""
    pick: int | None = None
    """The index of a candidate."""
    for_job: bool = False
    """Allows a permission for the rest of the job, and not only once."""


Gatekeeper = Callable[[Gate], Awaitable[Answer]]
"""Asks the user. It is cancelled if an answer comes from elsewhere first.

It raises `EOFError` if the user has gone. That is no answer: the job stops, and can be resumed.
"""


async def pass_gate(
    step: Request,
    text: str,
    parked: str | None = None,
    candidates: Sequence[Candidate] = (),
    takes_comment: bool = False,
    question: str | None = None,
) -> Answer:
    """Raises on a refusal, unless it is a comment that the gate takes."""
    gate = gate_for(step, text)._replace(
        parked=parked, takes_comment=takes_comment, question=question
    )
    # The key covers the step's inputs, so an answer holds only for the text and changes shown.
    key = step.key.fingerprint
    answer = await _users_answer(step, key, gate, "approval", candidates)
    if answer is None:
        pick, first = None, ""
        if candidates:
            pick = await default_pick(step, candidates)
            which = "the first with changes" if pick else "the first"
            first = f": {which} of {len(candidates)}, {candidates[pick].label}"
        step.log(f"✓ {'park' if parked else 'approval gate'} auto-approved (approveAll){first}")
        return Answer(True, pick=pick)
    if answer.approved:
        edits = "" if answer.text in (None, text) else " with edits"
        which = "" if answer.pick is None else f": {candidates[answer.pick].label}"
        step.log(f"✓ {gate.title} approved{edits}{which}")
        await step.run.single(Checks).after_gate(step)
    elif takes_comment and answer.text and answer.text.strip():
        step.log(f"↩ {gate.title} sent back with a comment")
    else:
        comment = (answer.text or "").strip()
        reason = f": {comment}" if question and comment else ""
        raise _refused(step, key, f"rejected at approval gate{reason}")
    return answer


async def next_message(step: Request, text: str, chat: list[dict[str, str]]) -> str | None:
    """Wait for the user's turn in a chat. None if they have no more to say."""
    key = digest(step.key.fingerprint, chat)
    with step.interruptible():
        answer = await _users_answer(step, key, gate_for(step, text)._replace(chat=chat), "chat")
    if answer is None:
        step.log("✓ chat auto-approved (approveAll)")
        return None
    if not answer.approved:
        raise _refused(step, key, f"{step.node.type.replace('-', ' ')} aborted")
    return answer.text if answer.text and answer.text.strip() else None


async def answer_to(
    step: Request, question: str, choices: Sequence[str] = (), default: str | None = None
) -> str:
    """The user's answer. `--approve-all` takes the default, and waits if there is none."""
    gate = gate_for(step, question)._replace(
        attachments={}, asks=True, choices=list(choices), default=default
    )
    key = digest(step.key.fingerprint, question, gate.choices)
    if step.options.approve_all and default is not None and stored_answer(step.run, key) is None:
        step.log(f"✓ {gate.title} takes its default (approveAll): {default}")
        return default
    if step.run.gatekeeper is None and stored_answer(step.run, key) is None:
        await _open(step, key, gate, ())
        raise StepError(
            "nobody is here to answer its question. Answer it and resume (in a terminal: "
            f"`threadle approve {step.job_id} --text ANSWER`), or give it a default.",
            retry=False,
        )
    answer = await _wait_for_answer(step, key, gate, "an answer", ())
    if not answer.approved or (text := gate.answer_in(answer)) is None:
        raise _refused(step, key, "its question was not answered")
    step.log(f"✓ {gate.title} answered")
    return text


async def choose(step: Request, question: str, choices: Mapping[str, str], about: object) -> str:
    """The label of the choice that the user picks. Raises if they refuse them all."""
    key = digest(step.node.id, "choice", about)
    # With no text of their own, a client offers nothing to edit.
    candidates = [Candidate(label, Value("")) for label in choices]
    meanings = "\n".join(f"{label.capitalize()}: {meaning}" for label, meaning in choices.items())
    listed = ", or ".join(f"--pick {n} to {label}" for n, label in enumerate(choices, 1))
    how = f"`threadle approve {step.job_id} {shlex.quote(step.node.id)}` with {listed}"
    title = str(step.node.data.get("label") or step.title)
    gate = Gate(step.node.id, title, f"{question}\n\n{meanings}", None, {})
    if step.run.gatekeeper is None and stored_answer(step.run, key) is None:
        await _open(step, key, gate, candidates)
        raise StepError(f"{question} Decide, and resume (in a terminal: {how}).", retry=False)
    answer = await _wait_for_answer(step, key, gate, "a decision", candidates)
    if not answer.approved or answer.pick is None:
        raise _refused(step, key, f"{question} You chose none of the answers.")
    return candidates[answer.pick].label


async def review(
    step: Request, pick: bool | None, takes_comment: bool, question: str | None = None
) -> tuple[Value, str | None]:
    candidates = candidates_of(step, pick)
    value = joined(step.inputs)
    text = f"Pick one of {len(candidates)} candidates." if candidates else value.text or ""
    answer = await pass_gate(step, text, None, candidates, takes_comment, question)
    if answer.pick is not None:
        value = candidates[answer.pick].value
    elif candidates:
        # All were refused, so the next round builds on none.
        value = value._replace(attachments={})
    if not answer.approved:
        return value, answer.text
    return value if answer.text in (None, text) else value._replace(text=answer.text), None


def check_answer(gate: Gate, answer: Answer) -> None:
    if answer.for_job and not (gate.permission and answer.approved):
        raise UsageError(f"{gate.title} has no permission to allow for the job")
    if gate.permission and answer.approved and answer.text not in (None, "", gate.text):
        raise UsageError(
            f"{gate.title} can be allowed only as it stands. Reject it with a comment that says "
            "what to do instead."
        )
    if gate.asks:
        if answer.approved and gate.answer_in(answer) is None:
            is_closed = gate.choices and not gate.from_agent
            wanted = f"one of: {', '.join(gate.choices)}" if is_closed else "an answer"
            raise UsageError(f"{gate.title} needs {wanted} (in a terminal: --text)")
        return
    count = len(gate.candidates)
    if answer.pick is not None and not count:
        raise UsageError(f"{gate.title} has no candidates to pick from")
    if answer.pick not in range(count) and (answer.pick is not None or (count and answer.approved)):
        listed = ", ".join(f"{n} ({each['label']})" for n, each in enumerate(gate.candidates, 1))
        raise UsageError(
            f"{gate.title} needs you to pick a candidate (in a terminal: --pick): {listed}"
        )


def gate_for(step: Request, text: str) -> Gate:
    title = str(step.node.data.get("label") or step.title)
    title += f" [{step.key.item_scope.label}]" if step.key.item_scope else ""
    return Gate(step.node.id, title, text, None, step.attachments)


async def _users_answer(
    step: Request, key: str, gate: Gate, waits_for: str, candidates: Sequence[Candidate] = ()
) -> Answer | None:
    """The user's answer, or None if the run approves all, and the user has left no answer."""
    if step.options.approve_all and stored_answer(step.run, key) is None:
        return None
    return await _wait_for_answer(step, key, gate, waits_for, candidates)


async def _wait_for_answer(
    step: Request, key: str, gate: Gate, waits_for: str, candidates: Sequence[Candidate]
) -> Answer:
    run = step.run
    answer = stored_answer(step.run, key)
    if answer is None:
        gate = await _open(step, key, gate, candidates)
        if run.gatekeeper is None:
            raise StepError(
                f"{gate.parked or waits_for} — nobody is here to answer. Answer it and resume "
                f"(in a terminal: `threadle approve {run.job.id}`, or --approve-all).",
                retry=False,
            )
        with run.waits.waiting(gate.node, f"{waits_for} at {step.node.label}", at_gate=True):
            await run.flush()
            answer = await first_answer(run, key, gate)
    run.writer.record("gate", key, None)
    run.waits.lift_hold()
    return answer


def _refused(step: Request, key: str, why: str) -> StepError:
    # Forgotten once it has had its effect, so that a resume asks again.
    step.run.writer.record("answer", key, None)
    return StepError(why, retry=False)


async def _open(step: Request, key: str, gate: Gate, candidates: Sequence[Candidate]) -> Gate:
    """Store the gate with all that it shows, so that any client can answer it."""
    offered = [
        {"label": label, "text": value.text, "evidence": await evidence_of(step, value.attachments)}
        for label, value in candidates
    ]
    evidence = [] if candidates else await evidence_of(step, gate.attachments)
    gate = gate._replace(evidence=evidence, candidates=offered, spend_usd=step.facts.spend_usd)
    step.run.writer.record("gate", key, gate._asdict())
    return gate


def stored_form(node: str, answer: Answer) -> dict[str, Any]:
    return {"node": node, "answer": answer._asdict()}


async def first_answer(run: Run, key: str, gate: Gate, poll_s: float = math.inf) -> Answer:
    """The answer to an open gate, from the gatekeeper or from any other process."""

    async def ask(gatekeeper: Gatekeeper) -> None:
        try:
            given = await gatekeeper(gate)
        except EOFError:
            # An error of the step could be handled, and the run go on as after a refusal.
            run.halt(f"the input ended with no answer to {gate.title}", status="cancelled")
            return
        check_answer(gate, given)
        run.journal.leave_answer(run.job, key, stored_form(gate.node, given))
        run.wakeup.ring()

    async with trio.open_nursery() as nursery:
        if run.gatekeeper is not None:
            nursery.start_soon(ask, run.gatekeeper)
        while (answer := stored_answer(run, key)) is None:
            await run.wakeup.wait(poll_s)
        nursery.cancel_scope.cancel()
    assert answer is not None
    return answer


def stored_answer(run: Run, key: str) -> Answer | None:
    found = run.journal.record(run.job.id, "answer", key)
    return Answer(**found["answer"]) if found else None
