"""Runs the members of a frame, as a graph of their own, once for each item that reaches it."""

from __future__ import annotations

import time
from collections import Counter
from collections.abc import Awaitable, Callable

import trio

from threadle.engine.arriving import along, blocking_arms
from threadle.engine.item_scope import ITEM_SCOPE, ItemScope
from threadle.engine.items import gathered, through
from threadle.engine.node_policy import Outcome, Skipped
from threadle.engine.plan import PlannedNode
from threadle.engine.run import Halted, Run
from threadle.graph.values import Value, items_of
from threadle.shortening import first_few
from threadle.store.events import NodeState
from threadle.store.job_state import UNFINISHED

Outcomes = dict[int, Outcome]
"""By rank."""
RunMembers = Callable[[Outcomes], Awaitable[None]]
"""Gets what enters the frame, and adds each member's outcome."""

_MOST_LISTED = 20


async def run_frame(run: Run, frame: PlannedNode, outer: Outcomes, run_members: RunMembers) -> None:
    """Adds to `outer`, for each member, the results of the items that did not fail."""
    entering = {wire.source.rank: outer.get(wire.source.rank) for wire in frame.entering}
    passes, parallel = item_passes(frame, entering) if frame.in_scope else (None, False)
    if not passes and frame.in_scope and _is_blocked(run, frame, outer):
        return
    if passes is None:
        await run_members(entering)
        outer.update(entering)
        run.nodes.set_state(NodeState(frame.id, "idle", "no items"))
        return
    started = time.perf_counter()
    items = name_items(run, frame, [text for text, _ in passes])
    run.log(f"∀ {frame.title}: {len(items)} item(s){', parallel' * parallel}", frame.id)
    run.nodes.set_state(NodeState(frame.id, "running"))
    todo = iter(zip(items, passes, strict=True))

    async def work() -> None:
        for item, (_, outcomes) in todo:
            if not run.ending:
                await _run_item(run, item, outcomes, run_members)

    try:
        async with trio.open_nursery() as nursery:
            # Enough to keep every slot busy, yet few: an item under way may hold a worktree.
            for _ in range(min(len(items), 2 * run.plan.ply if parallel else 1)):
                nursery.start_soon(work)
    finally:
        for item in items:
            if item.status in UNFINISHED and not run.nodes.left_waiting:
                run.nodes.set_item(item.shown_as("idle", "stopped"))
    run.raise_if_halted()
    passed = [each for item, (_, each) in zip(items, passes, strict=True) if not item.error]
    for member in all_members(frame):
        outcome = _gather(member, [each.get(member.rank) for each in passed], items, parallel)
        outer[member.rank] = outcome
        run.nodes.set_state(summary(member, items, outcome))
    _conclude(run, frame, items, int((time.perf_counter() - started) * 1000))


def _is_blocked(run: Run, frame: PlannedNode, outer: Outcomes) -> bool:
    """If no item came as an arm was not taken, skips all members: also those that need no item."""
    arrivals = [(wire, along(wire, outer)) for wire in frame.entering]
    if any(isinstance(came, Skipped) and came.unknown for _, came in arrivals):
        return False
    if not (arms := blocking_arms(run, frame, arrivals)):
        return False
    skips = [came for _, came in arrivals if isinstance(came, Skipped)]
    skip = max(skips, key=Skipped.is_trouble, default=Skipped(min(arms).node, untaken=True))
    for member in all_members(frame):
        outer[member.rank] = skip._replace(blocked_by=arms)
        run.nodes.set_state(skip.state_of(member))
    run.log(f"∅ {frame.title} skipped — its branch was not taken", frame.id)
    run.nodes.set_state(NodeState(frame.id, "idle", "no items"))
    return True


def item_passes(
    frame: PlannedNode, entering: Outcomes
) -> tuple[list[tuple[str, Outcomes]] | None, bool]:
    """Each item's text, with what enters for it. None if no list arrives."""
    lists = {
        rank: value
        for rank, value in entering.items()
        if isinstance(value, Value) and value.items is not None
    }
    unknown = any(isinstance(value, Skipped) and value.unknown for value in entering.values())
    if unknown or not lists:
        return None, False
    beside = {rank: value for rank, value in entering.items() if rank not in lists}
    passes = []
    for rank, value in lists.items():
        wires = [wire for wire in frame.entering if wire.source.rank == rank]
        for item in items_of(value):
            arriving = (through(wire.port, item, wire.source) for wire in wires)
            if first := next((each for each in arriving if each is not None), None):
                passes.append((first.text or "", {**beside, rank: item}))
    return passes, any(value.parallel for value in lists.values())


def name_items(run: Run, frame: PlannedNode, texts: list[str]) -> list[ItemScope]:
    if ITEM_SCOPE.get() is None:
        for each in (frame, *all_members(frame)):
            run.nodes.items.pop(each.id, None)
    first = len(run.nodes.items.setdefault(frame.id, {}))
    seen: Counter[str] = Counter()
    items = []
    for index, text in enumerate(texts):
        items.append(item := ItemScope(frame, index, text, seen[text], first + index))
        seen[text] += 1
        run.nodes.set_item(item.shown_as("queued"))
    return items


async def _run_item(run: Run, item: ItemScope, outcomes: Outcomes, run_members: RunMembers) -> None:
    ITEM_SCOPE.set(item)
    run.nodes.set_item(item.shown_as("running"))
    try:
        await run_members(outcomes)
    finally:
        run.nodes.mark_stopped(item.states)
    if item.error:
        run.log(f"✗ {item.error}", item.frame.id)
        run.nodes.set_item(item.shown_as("error", item.error))
    elif not run.ending:
        exits = [wire for wire in item.frame.leaving if wire.source.executes]
        results = ((wire, outcomes.get(wire.source.rank)) for wire in exits)
        leaves = not exits or any(
            isinstance(value, Value) and through(wire.port, value, wire.source)
            for wire, value in results
        )
        run.log("✓ done" if leaves else "∅ nothing left the frame", item.frame.id)
        run.nodes.set_item(
            item.shown_as("success") if leaves else item.shown_as("idle", "no result")
        )


def all_members(frame: PlannedNode) -> list[PlannedNode]:
    return [each for member in frame.members for each in (member, *all_members(member))]


def _gather(
    member: PlannedNode, outcomes: list[Outcome], items: list[ItemScope], parallel: bool
) -> Outcome:
    skips = [each for each in outcomes if isinstance(each, Skipped)]
    if unknown := next((skip for skip in skips if skip.unknown), None):
        return unknown
    values = [each for each in outcomes if isinstance(each, Value)]
    if values or not items:
        return gathered(values, parallel)
    if any(item.error for item in items):
        skips.append(Skipped(items[0].frame.id))
    skip = max(skips, key=Skipped.is_trouble, default=Skipped(items[0].frame.id))
    return skip._replace(blocked_by=frozenset(arm for each in skips for arm in each.blocked_by))


def summary(member: PlannedNode, items: list[ItemScope], outcome: Outcome) -> NodeState:
    """One state for the member, from its state for each item."""
    states = [item.states[member.id] for item in items if member.id in item.states]
    if pending := [s for s in states if s.code in ("would run", "input unknown")]:
        return max(pending, key=lambda state: state.code == "would run")
    ran = [state for state in states if state.status != "idle"]
    if not ran:
        unreached = NodeState(member.id, "idle", "not reached" if items else "no input")
        return min(states, key=lambda state: state.untaken, default=unreached)
    failed = [state for state in ran if state.status == "error"]
    return NodeState(
        member.id,
        "error" if failed else "success",
        f"for {len(failed)} of {len(items)} items: {failed[0].reason}" if failed else ran[0].reason,
        max(state.attempts for state in ran),
        all(state.reused for state in ran),
        sum(state.duration_ms for state in ran),
        outcome if isinstance(outcome, Value) else None,
        member.type.is_output,
    )


def _conclude(run: Run, frame: PlannedNode, items: list[ItemScope], took_ms: int) -> None:
    outer = ITEM_SCOPE.get()
    path = frame.id + (outer.path if outer else "")
    run.nodes.shortfalls.pop(path, None)
    failed = [item for item in items if item.error]
    if not failed:
        run.nodes.set_state(NodeState(frame.id, "success", duration_ms=took_ms))
        return
    listed = first_few([item.label for item in failed], _MOST_LISTED)
    why = f"{len(failed)} of {len(items)} items failed ({listed}); the first at {failed[0].error}"
    run.nodes.set_state(NodeState(frame.id, "error", why, duration_ms=took_ms))
    if frame.node.continue_on_error:
        run.results.count_failure(path)
    elif len(failed) == len(items) and outer is None:
        run.halt(f"{frame.node.label}: {why}")
        raise Halted
    else:
        run.nodes.shortfalls[path] = f"{frame.node.label}: {why}"
