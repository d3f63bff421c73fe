"""Runs a node once for each item that reaches it."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence

import trio

from threadle.engine.durable import NotRun, Tally, run_step
from threadle.engine.plan import PlannedNode
from threadle.engine.run import Halted
from threadle.engine.step import Step
from threadle.errors import FatalError, SkipBranch, StepError
from threadle.graph.model import ERROR
from threadle.graph.values import SEPARATOR, Input, UntakenArm, Value, items_of, printed_in
from threadle.shortening import first_few

_NO_ARMS: frozenset[UntakenArm] = frozenset()


async def run_items(whole: Step, tally: Tally) -> Value:
    run, node = whole.run, whole.planned
    lists = [each.value for each in whole.inputs if each.value.items is not None]
    beside = [each for each in whole.inputs if each.value.items is None]
    items = [item for value in lists for item in items_of(value)]
    parallel = any(value.parallel for value in lists)
    results: list[Value | None] = [None] * len(items)

    seen: Counter[str | None] = Counter()
    steps = []
    for index, item in enumerate(items):
        steps.append(step := Step(run, node, [*beside, Input(item)], whole.rounds, index))
        step.key.duplicate_index, step.parallel = seen[item.text], parallel
        seen[item.text] += 1
    if node.agent:
        await run.agents.end_other_items(whole, steps)

    async def do(index: int, previous: Value | None) -> None:
        step = steps[index]
        step.key.previous = previous
        if node.costly:
            run.log(
                f"∀{'∥' if parallel else ''} {node.title}: item {index + 1}/{len(items)}", node.id
            )
        if step.has_text or not node.type.needs_text:
            result = await run_step(step, tally)
            results[index] = result and marked(result, blocked_in(step.inputs))

    failures: dict[int, Exception] = {}
    todo = iter(range(len(items)))

    async def work(side_by_side: bool) -> None:
        previous = None
        for index in todo:
            try:
                await do(index, previous)
            except (StepError, SkipBranch, NotRun, Halted) as error:
                failures[index] = error
                if not side_by_side or isinstance(error, Halted):
                    return
            if not side_by_side:
                previous = results[index] or previous

    if parallel and not node.pure:
        async with trio.open_nursery() as nursery:
            # More workers than slots, so that one that backs off leaves no slot empty.
            for _ in range(min(len(items), 4 * run.plan.ply)):
                nursery.start_soon(work, True)
    else:
        await work(False)
    if failures:
        raise _one_error(failures, len(items))
    # An agent's replies go on in order; only its own direct items run side by side.
    return gathered([result for result in results if result], parallel and not node.costly)


def gathered(results: Sequence[Value], parallel: bool) -> Value:
    """One value from a result for each item. Items keep their own ports and attachments."""
    return Value(
        SEPARATOR.join(result.text for result in results if result.text),
        tuple(results),
        parallel,
        results[-1].session if results else None,
        {} if any(result.ports is not None for result in results) else None,
        printed=printed_in(results),
        blocked_by=frozenset(arm for result in results for arm in result.blocked_by),
    )


def blocked_in(inputs: Sequence[Input]) -> frozenset[UntakenArm]:
    arms = _NO_ARMS
    for each in inputs:
        if more := each.value.blocked_by:
            arms = arms | more if arms and arms is not more else more
    return arms


def marked(value: Value, arms: frozenset[UntakenArm]) -> Value:
    """The value, and each of its items, as blocked by just these arms."""
    if not (arms or value.blocked_by):
        return value
    items = value.items and tuple(marked(item, arms) for item in value.items)
    return value._replace(blocked_by=arms, items=items)


def through(port: str | None, value: Value, source: PlannedNode) -> Value | None:
    """What leaves a node by one port. None for an arm that was not taken."""
    if port is None and value.ports is None:
        return value
    if value.items and value.ports == {}:
        leaving = [left for item in value.items if (left := through(port, item, source))]
        return gathered(leaving, value.parallel) if leaving else None
    if port is not None and (source.outputs or port == ERROR):
        text = value.ports.get(port) if value.ports else None
    else:
        text = value.text
    return None if text is None else value._replace(text=text, ports=None)


def _one_error(failures: dict[int, Exception], count: int) -> Exception:
    for error in failures.values():
        if isinstance(error, FatalError) or not isinstance(error, StepError):
            return error
    numbers = [str(index + 1) for index in sorted(failures)]
    listed = first_few(numbers, 20)
    first = failures[min(failures)]
    which = f"item {listed} of {count} failed"
    if len(failures) > 1:
        which = f"{len(failures)} of {count} items failed ({listed}); the first"
    assert isinstance(first, StepError)
    error = StepError(f"{which}: {first}", abort=first.abort)
    error.attachments = first.attachments
    return error
