"""Runs a `for` block: one pass for each element of a list."""

from __future__ import annotations

from collections.abc import Awaitable, Callable, Mapping

import trio

from threadle.engine.carried import joined
from threadle.engine.for_each import all_members, name_items, summary
from threadle.engine.item_scope import ITEM_SCOPE, ItemScope
from threadle.engine.outline import item_name
from threadle.engine.passes import failed_with, together
from threadle.engine.plan import PlannedNode
from threadle.engine.run import Halted, Run
from threadle.engine.scope import Failure, Result, Scope
from threadle.engine.script import MAX_PARALLEL
from threadle.errors import StepError
from threadle.graph import templates
from threadle.graph.comparing import as_text, described
from threadle.graph.model import Flow
from threadle.graph.values import Value
from threadle.shortening import first_few, shortened
from threadle.store.job_state import UNFINISHED

MAX_ITEMS = 100_000


class ForBlock:
    def __init__(
        self,
        run: Run,
        node: PlannedNode,
        flow: Flow,
        one_pass: Callable[[Scope], Awaitable[Result]],
    ) -> None:
        self._run, self._node, self._flow, self._one_pass = run, node, flow, one_pass
        self._item = ITEM_SCOPE.get()

    async def run(self, outer: Scope, written: str) -> Result:
        run, node, flow = self._run, self._node, self._flow
        elements = outer.value_of(templates.condition(written))
        if not isinstance(elements, list):
            why = f'"for" must give a list, but {written} gives {described(elements)}'
            raise StepError(f"{why}. For the lines of a text, add | lines.", retry=False)
        if len(elements) > MAX_ITEMS:
            why = f'"for" has {len(elements):,} items; the limit is {MAX_ITEMS:,}. Use | batch(N).'
            raise StepError(why, retry=False)
        # Twice the slots keep them busy while some items wait for a worktree or at a gate.
        parallel = min(2 * run.plan.ply, MAX_PARALLEL) if flow.parallel == "auto" else flow.parallel
        width = 0 if parallel is None else outer.count("parallel", parallel)
        items = name_items(run, node, [as_text(each) for each in elements])
        run.log(f"∀ {node.title}: {len(items)} item(s){', parallel' * bool(width)}", node.id)
        results: dict[ItemScope, Result] = {}
        todo = iter(zip(items, elements, strict=True))

        async def work() -> None:
            carried = outer.start
            for item, element in todo:
                scope = outer.replace(
                    start=carried,
                    variables={**outer.variables, str(item_name(node)): element},
                    results=dict(outer.results),
                    outcomes=dict(outer.outcomes),
                )
                if width:
                    scope.latest, scope.parallel = dict(outer.latest), True
                    scope.label = f" [{item.label}]"
                try:
                    results[item] = result = await self._run_item(item, scope)
                except Halted:
                    return
                if not width and (result.failure or result.stops):
                    return
                carried = carried if width else result.carried

        try:
            async with trio.open_nursery() as nursery:
                for _ in range(min(len(items), width or 1)):
                    nursery.start_soon(work)
        finally:
            for item in items:
                if item.status in UNFINISHED and not run.nodes.left_waiting:
                    run.nodes.set_item(item.shown_as("idle", "stopped"))
        run.raise_if_halted()
        for member in all_members(node):
            run.nodes.set_state(summary(member, items, None))
            outer.results[member.id] = Result("skipped", outer.start)
        return self._gathered(outer, {item: results[item] for item in items if item in results})

    async def _run_item(self, item: ItemScope, scope: Scope) -> Result:
        nodes = self._run.nodes
        ITEM_SCOPE.set(item)
        nodes.set_item(item.shown_as("running"))
        try:
            result = await self._one_pass(scope)
        finally:
            nodes.mark_stopped(item.states)
        why = result.failure and shortened(str(result.failure), 2000)
        nodes.set_item(item.shown_as("error", why) if why else item.shown_as("success"))
        return result

    def _gathered(self, outer: Scope, results: Mapping[ItemScope, Result]) -> Result:
        node, shortfalls, ended = self._node, self._run.nodes.shortfalls, list(results.values())
        place = node.id + (self._item.path if self._item else "")
        shortfalls.pop(place, None)
        rest = [each for each in ended if not each.failure]
        is_parallel = self._flow.parallel is not None
        last = rest if is_parallel else ended[-1:]
        carried = joined([each.carried for each in last] or [outer.start])
        failed = {item: each.failure for item, each in results.items() if each.failure}
        if failed:
            failure = together(list(failed.values()))
            in_round = node.script.in_repeat and not node.node.continue_on_error
            if not is_parallel or (failure.ends_round and in_round):
                return failed_with(carried, failure)
            listed = first_few([item.label for item in failed], 20)
            why = f"{len(failed)} of {len(ended)} items failed ({listed}); the first at "
            why += str(next(iter(failed.values())))
            if not rest or node.script.in_retry or node.node.retry:
                return failed_with(carried, Failure(node.node.label, why))
            if not node.script.optional:
                shortfalls[place] = f"{node.node.label}: {why}"
        if any(each.status == "unknown" for each in rest):
            return Result("unknown", carried)
        data = [each.data if each.value else "" for each in rest]
        stops = any(each.stops for each in rest)
        return Result(
            "failed" if failed else "passed", carried, Value(as_text(data)), data, stops=stops
        )
