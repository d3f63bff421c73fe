"""Runs a finished command again if its files have changed, or if what it built is gone."""

from __future__ import annotations

from threadle import Step, StepError, Value
from threadle.engine.checks import revisiting
from threadle.sdk.patches import is_isolated
from threadle_reuse.notes import Notes
from threadle_reuse.repeatable import is_repeatable

_RERUN, _KEEP = "run it again", "keep its result"


async def recheck(step: Step, passed: Value) -> None:
    if not step.is_real or step.node.type != "command" or step.node.data.get("rerun") == "never":
        return
    notes = Notes.of(step)
    asks = needs_asking(step, passed)
    notes.may_ask |= asks
    # A check such as `git diff` sees commits, and repeating it costs nothing.
    if not is_isolated(step) and (why := await notes.why_outdated(step, commits_count=not asks)):
        await _rerun_or_ask(step, passed, why)
    else:
        notes.look_for_products(step, passed, step.job_id)


async def rebuild_for(step: Step) -> None:
    """Before a program runs, bring back what the commands before it had built."""
    notes = Notes.of(step)
    async with notes.rebuilding:
        for build, passed, lost in list(notes.lost_products.values()):
            if step.key.follows(build.key) and build.node.data.get("rerun") != "never":
                why = f"{lost}, which it built, is gone"
                with revisiting(build):
                    # A new job was asked to run every step, and only tried to save this one.
                    is_taken = build.key.fingerprint in notes.taken
                    await (_rerun if is_taken else _rerun_or_ask)(build, passed, why)
                del notes.lost_products[build.key.fingerprint]


def needs_asking(step: Step, result: Value) -> bool:
    rerun, argv = step.node.data.get("rerun"), (result.attachments or {})["command"]["argv"]
    return rerun == "ask" or (rerun is None and not is_repeatable(argv))


async def _rerun_or_ask(step: Step, passed: Value, why: str) -> None:
    notes = Notes.of(step)
    if not needs_asking(step, passed):
        await _rerun(step, passed, why)
        return
    # One answer serves all items of the node.
    async with notes.asking:
        about = (step.node.id, why, await notes.state_or_none())
        if about not in notes.answers:
            notes.answers[about] = await step.choose(
                f"{step.title} passed, but {why}. It may have done more than check or build, so "
                "it is not repeated unasked.",
                {
                    _RERUN: "Right for a test or a build. The job goes on if it passes again.",
                    _KEEP: "Right for a step that must happen only once, such as a deploy.",
                },
                about,
            )
    if notes.answers[about] == _RERUN:
        await _rerun(step, passed, why)
    else:
        step.log(f"↻ {step.title} keeps its result, as you chose")
        await notes.confirm(step)


async def _rerun(step: Step, passed: Value, why: str) -> None:
    notes = Notes.of(step)
    step.log(f"↻ {step.title} runs again — {why}")
    notes.repeating.add(step.key.fingerprint)
    notes.taken.discard(step.key.fingerprint)
    try:
        value = await step.run_again()
        if value and "fail" in (value.ports or {}):
            facts = (value.attachments or {})["command"]
            raise StepError(f"it {facts['ending']}\n{facts['output']}".strip())
    except StepError as error:
        raise StepError(
            f"it had passed, but {why}, and now it does not. Fix that and resume, or set its "
            f'"rerun" to "never" if it need not pass any longer. {error}'
        ) from None
    finally:
        notes.repeating.remove(step.key.fingerprint)
    await notes.confirm(step)
