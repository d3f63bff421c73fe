"""The calls that earlier attempts of a job made, for the steps that now ask the same again."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable
from typing import TYPE_CHECKING

import trio

from threadle.agents.call import Call
from threadle.agents.leftovers import Leftover, take_up_all
from threadle.agents.pauses import Pauses
from threadle.engine.run import Run
from threadle.errors import StepError, UsageLimit
from threadle.store.calls import CallRecord

if TYPE_CHECKING:
    from threadle.engine.step import Step


class EarlierCalls:
    def __init__(
        self,
        run: Run,
        pauses: Pauses,
        make_call: Callable[[CallRecord, str], Call],
        attach: Callable[[Call, Step], None],
    ) -> None:
        self._run = run
        self._pauses = pauses
        self._make_call = make_call
        self._attach = attach
        self._earlier: dict[str, list[CallRecord]] = defaultdict(list)
        for record in run.calls.values():
            self._earlier[record.identity].append(record)
        self._leftovers: dict[int, Leftover] = {}

    async def take_up(self, nursery: trio.Nursery) -> None:
        """Follow the calls that are under way, before anything new starts, so that the budget knows
        what they have spent."""
        titles = {node.id: node.title for node in self._run.plan.nodes}

        def make_call(record: CallRecord) -> Call:
            title = titles.get(record.node, "a removed node")
            self._run.log(f"↻ {title}: taking up the call that was under way", record.node)
            return self._make_call(record, title)

        self._leftovers = await take_up_all(self._run, nursery, make_call)

    async def let_finish(self) -> None:
        for leftover in self._leftovers.values():
            await leftover.ended.wait()

    async def end_other_items(self, whole: Step, items: list[Step]) -> None:
        """A call for an item that is no longer in the list must not edit beside the new ones."""
        wanted = {step.key.identity for step in items} if self._leftovers else ()
        for leftover in self._leftovers.values():
            record = leftover.call.record
            ours = record.node == whole.node.id and record.scope == whole.key.scope
            if ours and record.identity not in wanted:
                await leftover.end()

    async def of_step(self, step: Step, key: str, *, is_first: bool) -> CallRecord | None:
        """The call that an earlier attempt of this job made for the same work, if any is left."""
        assert step.agent is not None
        found, failed = None, False
        for record in list(self._earlier[step.key.identity]):
            leftover = self._leftovers.get(record.number)
            if record.key != key:
                is_other_part = (
                    record.fingerprint == step.key.fingerprint and record.part != step.part
                )
                # It works on an older version of the step, and must not edit beside the new one.
                if leftover and not is_other_part:
                    await leftover.end()
                continue
            self._earlier[step.key.identity].remove(record)
            if leftover:
                await self._await_leftover(step, leftover)
            goes_on = record.state == "stopped" and record.provider in step.agent.providers
            found = record if goes_on or record.state == "done" else None
            failed = record.state == "failed"
        # As on any retry. But a later call of the step builds on the earlier ones.
        if failed and step.discard_edits and is_first:
            await step.discard_edits()
        return found

    async def _await_leftover(self, step: Step, leftover: Leftover) -> None:
        if not leftover.ended.is_set():
            self._attach(leftover.call, step)
            async with step.slot():
                await leftover.ended.wait()
        error, record = leftover.error, leftover.call.record
        has_fallback = step.agent and step.agent.fallbacks
        if isinstance(error, UsageLimit):
            self._pauses.hit(record.provider, error)
        elif isinstance(error, StepError) and error.unavailable and has_fallback:
            record.move_to("stopped")
            self._run.writer.call(record)
        elif isinstance(error, StepError) and not error.retry:
            raise error
        elif error:
            step.log(f"↻ {step.title}: that call failed — {error}")
