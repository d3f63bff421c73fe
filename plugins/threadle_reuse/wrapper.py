"""Notes the project's state round every costly step and, with `--reuse`, answers from the notes."""

from __future__ import annotations

from collections.abc import Awaitable, Callable

from threadle import Step, ThreadleError, Value
from threadle.graph.values import Origin
from threadle.sdk.patches import is_isolated
from threadle_reuse.nested import siblings_of
from threadle_reuse.notes import Notes, entry_for, explain
from threadle_reuse.rechecking import needs_asking, rebuild_for


async def reuse(step: Step, proceed: Callable[[Step], Awaitable[Value | None]]) -> Value | None:
    if step.is_rehearsal:
        return await proceed(step)
    notes = Notes.of(step)
    is_repeat = step.key.fingerprint in notes.repeating
    wanted = step.options.extra.get("reuse")
    siblings = siblings_of(step) if step.agent and not wanted else None
    if (wanted or siblings) and not is_repeat:
        try:
            earlier = notes.take(step, entry_for(step, await notes.watch.state()), siblings)
        except ThreadleError as error:
            explain(step, f"its files cannot be compared: {error}")
        else:
            if earlier:
                step.log(f"↻ reuse {step.title} (cached)")
                return earlier
    if notes.lost_products and step.node.type in ("command", "custom") and not is_repeat:
        await rebuild_for(step)
    if (state := await notes.state_or_none()) is None:
        return await proceed(step)
    entry = entry_for(step, state)
    notes.began(step, entry)
    origin = Origin(reusable="no")
    try:
        value = await proceed(step)
        if value and step.node.type == "command" and not is_isolated(step):
            notes.may_ask = notes.may_ask or needs_asking(step, value)
        origin = value.origin if value else origin
    finally:
        gives_result = not (is_repeat or origin.reattached or origin.reusable == "no")
        # Even with no result, what it did to the files is part of this job's story.
        await notes.ran(step, entry if gives_result else entry._replace(key=""), origin)
    return value
