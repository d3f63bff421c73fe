"""The durable step: run a keyed request once, under retry and wrappers, and store its result."""

from __future__ import annotations

import functools
from collections.abc import Awaitable, Callable
from typing import Any

import trio

from threadle.engine.checks import Checks
from threadle.engine.digests import digest
from threadle.engine.request import RUNNING, Request
from threadle.engine.run import Halted
from threadle.engine.wrapper import step_wrappers
from threadle.errors import SkipBranch, StepError, ThreadleError
from threadle.graph.values import Origin, Value, check_length, printed_in

BACKOFF_S = 0.8

Layer = Callable[[Any], Awaitable[Value | None]]
"""Takes the `Step` that the request is."""


class NotRun(Exception):
    """In a forecast, this step would have cost something."""


class Tally:
    """Counts over all the steps of a node."""

    attempts = 0
    """The most that any one step made."""
    kept = 0

    @property
    def reused(self) -> bool:
        return self.kept > 0 and not self.attempts


async def run_step(step: Request, tally: Tally) -> Value | None:
    """Run a node's step, unless the job has its result or a failure that it has gone past."""
    run, node = step.run, step.planned
    if node.pure or node.type.dynamic:
        return await _attempts(step, tally, _perform)
    value, was_stored = await run_once(step, None, functools.partial(_anew, step, tally))
    if was_stored:
        tally.kept += 1
        step.log(f"↻ reuse {step.title} (cached)")
    else:
        run.programs.discard(step.key)
    if value and node.type.failure_ports:
        if was_stored or value.origin.reattached:
            await run.single(Checks).replayed(step, value)
        else:
            run.single(Checks).finished(step, value)
    return value._replace(origin=Origin()) if value and node.costly else value


async def run_once(
    step: Request, part: str | None, work: Callable[[], Awaitable[Value | None]]
) -> tuple[Value | None, bool]:
    """The stored result of a step or of a named part of it; else `work`'s, which is then stored.

    Also returns whether it was stored before. A costly result is on disk before anything reads it.
    """
    run, node, is_whole = step.run, step.planned, part is None
    key = step.key.fingerprint if is_whole else digest(step.key.fingerprint, part)
    kept = run.results.kept.get(key) if is_whole else run.journal.record(step.job_id, "part", key)
    if kept:
        return None if kept["value"] is None else Value.from_json(kept["value"]), True
    token = RUNNING.set((step.key, part or ""))
    try:
        value = await work()
    finally:
        RUNNING.reset(token)
    record: dict[str, Any] = {"node": node.id, "costly": node.costly} if is_whole else {}
    record["value"] = value and value.to_json()
    if is_whole and value and node.type.failure_ports:
        record |= Checks.facts_of(step)
    run.writer.record("step" if is_whole else "part", key, record)
    if node.costly or not is_whole:
        await run.flush()
    return value, False


async def run_again(step: Request) -> Value | None:
    """Repeat a finished step, and store nothing."""
    value = await _attempts(step, Tally(), _wrapped(step))
    step.run.programs.discard(step.key)
    return value


def as_step_error(error: BaseException) -> BaseException:
    """What the engine makes of anything that a node or a wrapper raises."""
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    if isinstance(error, StepError | SkipBranch | Halted | NotRun):
        return error
    if isinstance(error, ThreadleError):
        return StepError(str(error), retry=False)
    if isinstance(error, MemoryError):
        return StepError("out of memory. Use a smaller input.", retry=False)
    return StepError(f"{type(error).__name__}: {error}")


async def _anew(step: Request, tally: Tally) -> Value | None:
    run, node, key = step.run, step.planned, step.key
    if failed := run.results.standing_errors.get(key.fingerprint):
        tally.attempts = max(tally.attempts, failed["attempts"])
        raise (SkipBranch if failed["skips"] else StepError)(failed["message"])
    if (
        node.costly
        and run.waits.on_hold
        and not (node.type.asks_user or _has_call_to_take_up(step))
    ):
        await run.waits.go_ahead(node.id)
    try:
        return await _attempts(step, tally, _wrapped(step) if node.costly else _interruptible)
    except (StepError, SkipBranch) as error:
        failed = {"message": str(error), "skips": isinstance(error, SkipBranch)}
        run.writer.record(
            "error", key.fingerprint, {**failed, "attempts": tally.attempts, "node": node.id}
        )
        raise


def _has_call_to_take_up(step: Request) -> bool:
    """Whether one was paid for, and is still under way or has its answer."""
    calls = (call for call in step.run.calls.values() if call.identity == step.key.identity)
    return any(call.state in ("running", "done") for call in calls)


async def _attempts(step: Request, tally: Tally, attempt_at: Layer) -> Value | None:
    run, allowed, attempt = step.run, 1 + step.node.retry, 1
    while True:
        run.raise_if_halted()
        value = None
        try:
            if step.planned.pure:
                value = await attempt_at(step)
            else:
                with run.meter.as_parent(step.node.id):
                    # What wrappers and the node set on the step holds for one attempt.
                    value = await attempt_at(step.replace(attempt=attempt))
        except Exception as raised:
            error = as_step_error(raised)
            if not isinstance(error, StepError):
                raise error from None
            if run.stopping:
                raise Halted from None
            if step.agent:
                run.agents.forget(step)
            run.programs.discard(step.key)
            if attempt == allowed or not error.retry or run.ending:
                raise error from None
            step.log(f"⟳ {step.title} failed (attempt {attempt}/{allowed}) — retrying: {error}")
        else:
            return value
        finally:
            if value and value.origin.reused:
                tally.kept += 1
            elif attempt > tally.attempts:
                tally.attempts = attempt
        with run.unless_halted():
            await trio.sleep(BACKOFF_S * attempt)
        attempt += 1


def _wrapped(step: Request) -> Layer:
    call: Layer = _not_run if step.run.forecast else _perform
    for wrapper in reversed(step_wrappers(step.app.registry)):
        call = functools.partial(lambda wrap, inner, step: wrap(step, inner), wrapper.wrap, call)
    return call


async def _not_run(step: Request) -> None:
    raise NotRun


async def _interruptible(step: Request) -> Value | None:
    with step.interruptible():
        return await _perform(step)


async def _perform(step: Request) -> Value | None:
    node = step.planned
    assert node.type.run is not None
    if limit := node.node.flow and node.node.flow.timeout_ms:
        with trio.move_on_after(limit / 1000) as timer:
            result = await node.type.run(node.config, step)
        if timer.cancelled_caught:
            raise StepError(f"it was stopped at its time limit of {limit / 1000:g} s")
    else:
        result = await node.type.run(node.config, step)
    if result is None:
        return None
    value = Value(result) if isinstance(result, str) else result
    if not isinstance(value, Value):
        raise StepError(f"its plugin returned a {type(value).__name__}, not text", retry=False)
    if value.text:
        check_length(len(value.text))
    if node.costly:
        value = value._replace(origin=Origin(reattached=step.reattached, reusable=step.reusable))
    elif any(each.value.printed for each in step.inputs):
        value = value._replace(printed=printed_in([value, *(each.value for each in step.inputs)]))
    if not node.costly and step.inputs and (reply := step.inputs[-1].value.last_reply):
        value = value._replace(last_reply=reply)
    if value.attachments is None and (passed := step.attachments):
        return value._replace(attachments=passed)
    return value
