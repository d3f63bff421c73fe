"""One pass through the members of a block, or of the workflow itself.

A failure keeps the steps that wait for it from running, and no others. So what a pass comes to
does not depend on timing, and a resume takes the same way.
"""

from __future__ import annotations

from collections.abc import Awaitable, Callable

import trio

from threadle.engine.arriving import arriving, still_blocked
from threadle.engine.carried import Carried, joined
from threadle.engine.for_each import all_members
from threadle.engine.node_policy import Outcome, Skipped, run_node
from threadle.engine.plan import PlannedNode
from threadle.engine.run import Halted, Run
from threadle.engine.scheduler import Scheduler
from threadle.engine.scope import Failure, Result, Scope, Unknown
from threadle.engine.steps import given_to_wired, giving, result_of, run_step
from threadle.errors import StepError
from threadle.graph.values import BLANK_LINE, Value
from threadle.shortening import last_part, one_line
from threadle.store.events import NodeState

RunBlock = Callable[[Run, PlannedNode, Scope], Awaitable[tuple[Outcome, Result]]]


async def run_pass(
    run: Run, members: list[PlannedNode], scope: Scope, run_block: RunBlock
) -> Result:
    """The result is that of the last step that ran, or else the failure."""
    async with trio.open_nursery() as nursery:
        _Pass(run, nursery, members, scope, run_block).start()
    run.raise_if_halted()
    members = sorted(members, key=lambda node: node.script.index)
    results = [scope.results[node.id] for node in members]
    carried = joined([scope.results[node.id].carried for node in members if not node.after])
    if failures := [each.failure for each in results if each.failure]:
        return failed_with(carried, together(failures))
    if any(each.status == "unknown" for each in results):
        return Result("unknown", carried)
    steps = [scope.results[node.id] for node in members if node.node.flow]
    last = next((each for each in reversed(steps or results) if each.value), None)
    stops = any(each.stops for each in steps)
    return Result("passed", carried, last and last.value, last and last.data, stops=stops)


def failed_with(carried: Carried, failure: Failure) -> Result:
    value = Value(failure.report, printed=failure.printed)
    return Result("failed", carried, value, failure.report, failure, stops=True)


def together(failures: list[Failure]) -> Failure:
    if error := next((each for each in failures if not each.ends_round), None):
        return error
    printed = tuple(output for each in failures for output in each.printed)
    report = BLANK_LINE.join(each.report for each in failures)
    return Failure(failures[0].label, report, True, printed)


class _Pass(Scheduler):
    def __init__(
        self,
        run: Run,
        nursery: trio.Nursery,
        members: list[PlannedNode],
        scope: Scope,
        run_block: RunBlock,
    ) -> None:
        super().__init__(run, nursery, members, scope.outcomes, scope.rounds)
        self._scope = scope
        self._run_block = run_block

    async def _outcome(self, node: PlannedNode) -> Outcome:
        run, scope = self._run, self._scope
        earlier = [scope.results[wire.source.id] for wire in node.before]
        handed = joined([each.carried for each in earlier]) if earlier else scope.start
        wired = {wire.source for wire in node.sources}
        stopped = [each for each in node.waits if scope.results[each.id].stops]
        has_failed = any(each.failure or each.status == "not reached" for each in earlier)
        if has_failed or not wired.issuperset(stopped):
            outcome, result = self._idle(node, Result("not reached", handed, stops=True))
        else:
            try:
                outcome, result = await self._run_member(node, handed)
            except Unknown:
                edits = any(each.may_edit for each in (node, *all_members(node)))
                unknown = handed._replace(unknown=handed.unknown or edits)
                outcome, result = self._idle(node, Result("unknown", unknown))
            except StepError as error:
                self._idle_members(node, Result("not reached", handed))
                result = failed_with(handed, Failure(node.node.label, str(error)))
                outcome = Skipped(node.id)
                run.nodes.set_state(NodeState(node.id, "error", str(error)))
        if result.failure:
            result = self._after_failure(node, outcome, result, result.failure)
        scope.results[node.id] = result._replace(stops=True) if stopped else result
        return outcome

    def _after_failure(
        self, node: PlannedNode, outcome: Outcome, result: Result, failure: Failure
    ) -> Result:
        run, script = self._run, node.script
        if node.node.continue_on_error:
            # The error of a node's own attempt is in the log already.
            if not (isinstance(outcome, Skipped) and outcome.error):
                why = one_line(last_part(failure.report, 200), 200)
                run.log(f"⤼ {node.title} failed, and is optional — continuing: {why}", node.id)
            return result._replace(failure=None, stops=False)
        if not (script.contained or (failure.ends_round and script.in_repeat)):
            run.halt(str(failure))
            raise Halted
        return result

    async def _run_member(self, node: PlannedNode, handed: Carried) -> tuple[Outcome, Result]:
        run, scope, flow = self._run, self._scope, node.node.flow
        if handed.unknown and (flow or node.frame):
            raise Unknown
        if node.members and not flow:
            with giving(given_to_wired(run, node, scope, handed)):
                await super()._outcome(node)
            for each in all_members(node):
                gathered = scope.outcomes.get(each.rank)
                scope.results[each.id] = result_of(run, each, scope, handed, gathered)
            return None, Result("passed", handed)
        inputs = arriving(run, node, scope.outcomes, self._looped_back.get(node))
        rounds = self._round(node)
        if flow and not isinstance(inputs, Skipped) and node.executes:
            scope = scope.replace(names=node.script.names, rounds=rounds)
            if flow.if_ is not None and not scope.holds("if", flow.if_):
                run.log(f"∅ {node.title} skipped — its condition is false", node.id)
                return self._idle(node, Result("skipped", handed))
            only_fails = node.type.failure_ports and not (node.costly or node.type.asks_user)
            if run.plan.inert and only_fails and _is_decided_by_steps(node):
                run.log(f"∅ {node.title} skipped — a dry run's results are made up", node.id)
                return self._idle(node, Result("skipped", handed))
            if node.members:
                return await self._run_block(run, node, scope.replace(start=handed))
            outcome, result = await run_step(run, node, scope, handed, inputs, rounds)
            return still_blocked(outcome, inputs), result
        if not (flow or node.sources or isinstance(inputs, Skipped)):
            inputs = [*handed.inputs(), *inputs]
        with giving(given := given_to_wired(run, node, scope, handed)):
            outcome = await run_node(run, node, inputs, rounds)
        result = result_of(run, node, scope, handed, outcome, given.digest if given else "")
        if flow and not (node.seed or result.status == "unknown"):
            result = Result("skipped", handed)
            self._idle_members(node, result)
        return outcome if node.seed else still_blocked(outcome, inputs), result

    def _idle(self, node: PlannedNode, result: Result) -> tuple[Outcome, Result]:
        outcome, state = idle(node, result)
        self._run.nodes.set_state(state)
        self._idle_members(node, result)
        return outcome, result

    def _idle_members(self, node: PlannedNode, result: Result) -> None:
        idle_members(self._run, node, self._scope, result)


def _is_decided_by_steps(node: PlannedNode | None) -> bool:
    if node is None:
        return False
    names_one = any(use.target for use in node.script.uses if use.path == "flow.if")
    return names_one or _is_decided_by_steps(node.frame)


def idle(node: PlannedNode, result: Result) -> tuple[Skipped, NodeState]:
    if result.status == "unknown":
        return Skipped(node.id, unknown=True), NodeState(node.id, "idle", "input unknown")
    untaken = result.status == "skipped"
    return Skipped(node.id, untaken=untaken), NodeState(node.id, "idle", result.status)


def idle_members(run: Run, block: PlannedNode, scope: Scope, result: Result) -> None:
    for node in all_members(block):
        scope.outcomes[node.rank], state = idle(node, result)
        scope.results[node.id] = result
        run.nodes.set_state(state)
