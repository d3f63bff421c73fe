"""What happens to one step: an earlier result, wrappers, retries, and storing the result."""

from __future__ import annotations

import functools
from collections.abc import Awaitable, Callable

import trio

from threadle.engine.run import Halted, Run
from threadle.engine.step import Step
from threadle.engine.wrapper import step_wrappers
from threadle.errors import SkipBranch, StepError, ThreadleError
from threadle.graph.values import Value, check_length, printed_in

BACKOFF_S = 0.8


class NotRun(Exception):
    """In a forecast, this step would have cost something."""


class Tally:
    """Over all the steps of a node."""

    attempts = 0
    """The most that any one step made."""
    kept = 0

    @property
    def reused(self) -> bool:
        return self.kept > 0 and not self.attempts


async def run_step(run: Run, step: Step, tally: Tally) -> Value | None:
    node = step.planned
    if node.pure:
        return await _attempts(run, step, tally, _run)
    if kept := run.kept.get(step.fingerprint):
        tally.kept += 1
        step.log(f"↻ reuse {step.title} (cached)")
        value = None if kept["value"] is None else Value.from_json(kept["value"])
        if value and node.type.failure_ports:
            await run.checks.replayed(step, value)
        return value
    if failed := run.standing_errors.get(step.fingerprint):
        tally.attempts = max(tally.attempts, failed["attempts"])
        raise (SkipBranch if failed["skips"] else StepError)(failed["message"])
    if node.costly and run.on_hold and not (node.type.asks_user or run.has_call_to_take_up(step)):
        await run.go_ahead(node.id)
    try:
        value = await _attempts(run, step, tally, _wrapped(run) if node.costly else _interruptible)
    except (StepError, SkipBranch) as error:
        failed = {"message": str(error), "skips": isinstance(error, SkipBranch)}
        run.writer.record(
            "error", step.fingerprint, {**failed, "attempts": tally.attempts, "node": node.id}
        )
        raise
    record = {"node": node.id, "costly": node.costly, "value": value and value.to_json()}
    if value and node.type.failure_ports:
        record |= run.checks.finished(step, value)
    run.writer.record("step", step.fingerprint, record)
    if node.costly:
        await run.flush()
    run.programs.discard(step)
    if step.reattached and value and node.type.failure_ports:
        await run.checks.replayed(step, value)
    return value


async def run_again(step: Step) -> Value | None:
    step.directory, step.env, step.reused = step.options.directory, {}, False
    step.reattached, step.discard_edits = False, None
    value = await _attempts(step.run, step, Tally(), _wrapped(step.run))
    step.run.programs.discard(step)
    return value


async def _attempts(
    run: Run, step: Step, tally: Tally, once: Callable[[Step], Awaitable[Value | None]]
) -> Value | None:
    allowed, attempt = 1 + step.node.retry, 1
    while True:
        if run.ending:
            raise Halted
        try:
            if step.planned.pure:
                return await once(step)
            with run.as_parent(step.node.id):
                return await once(step)
        except Exception as raised:
            error = _as_step_error(raised)
            if not isinstance(error, StepError):
                raise error from None
            if run.stopping:
                raise Halted from None
            run.forget_calls(step)
            run.programs.discard(step)
            if attempt == allowed or not error.retry or run.ending:
                raise error from None
            step.log(f"⟳ {step.title} failed (attempt {attempt}/{allowed}) — retrying: {error}")
        finally:
            if step.reused:
                tally.kept += 1
            elif attempt > tally.attempts:
                tally.attempts = attempt
        with run.unless_halted():
            await trio.sleep(BACKOFF_S * attempt)
        attempt += 1


def _as_step_error(error: BaseException) -> BaseException:
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    if isinstance(error, StepError | SkipBranch | Halted | NotRun):
        return error
    if isinstance(error, ThreadleError):
        return StepError(str(error), retry=False)
    if isinstance(error, MemoryError):
        return StepError("out of memory. Use a smaller input.", retry=False)
    return StepError(f"{type(error).__name__}: {error}")


def _wrapped(run: Run) -> Callable[[Step], Awaitable[Value | None]]:
    call: Callable[[Step], Awaitable[Value | None]] = _not_run if run.forecast else _run
    for wrapper in reversed(step_wrappers(run.app.registry)):
        call = functools.partial(lambda wrap, inner, step: wrap(step, inner), wrapper.wrap, call)
    return call


async def _not_run(step: Step) -> None:
    raise NotRun


async def _interruptible(step: Step) -> Value | None:
    with step.run.unless_halted():
        return await _run(step)


async def _run(step: Step) -> Value | None:
    node = step.planned
    assert node.type.run is not None
    result = await node.type.run(node.config, step)
    if result is None:
        return None
    value = Value(result) if isinstance(result, str) else result
    if not isinstance(value, Value):
        raise StepError(f"its plugin returned a {type(value).__name__}, not text", retry=False)
    if value.text:
        check_length(len(value.text))
    if not node.costly and any(each.value.printed for each in step.inputs):
        value = value._replace(printed=printed_in([value, *(each.value for each in step.inputs)]))
    if not node.costly and step.inputs and (reply := step.inputs[-1].value.last_reply):
        value = value._replace(last_reply=reply)
    if value.attachments is None and (passed := step.attachments):
        return value._replace(attachments=passed)
    return value
