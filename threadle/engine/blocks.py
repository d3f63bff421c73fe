"""Runs a graph that has steps. Every block is some passes through its members.

A plain block and a sub-workflow make one pass, `repeat` one for each round, and `for` one for each
item. A failure keeps the steps that wait for it from running, and no others: so what a pass comes
to does not depend on timing, and a resume takes the same way.
"""

from __future__ import annotations

import itertools
import math
import time
from collections.abc import Mapping, Sequence
from typing import Final

import trio

from threadle.engine.arriving import arriving, still_blocked
from threadle.engine.carried import Carried, joined
from threadle.engine.digests import digest
from threadle.engine.for_each import all_members, name_items, summary
from threadle.engine.item_scope import ITEM_SCOPE, ItemScope
from threadle.engine.node_policy import Outcome, Skipped, failure_report, run_node
from threadle.engine.outline import count_problem, item_name
from threadle.engine.plan import PlannedNode
from threadle.engine.run import Halted, Run
from threadle.engine.scheduler import Scheduler
from threadle.engine.scope import Failure, Result, Scope, Unknown, param_value
from threadle.engine.steps import given_to_wired, giving, result_of, run_step
from threadle.errors import StepError
from threadle.graph import templates
from threadle.graph.attachments import attachments_of
from threadle.graph.evaluation import as_text, described
from threadle.graph.model import Flow, Param
from threadle.graph.values import BLANK_LINE, Value
from threadle.shortening import first_few, last_part, shortened
from threadle.store.events import NodeState
from threadle.store.job_state import UNFINISHED

MAX_ITEMS = 100_000
OUTPUT: Final = "output"


async def run_workflow(run: Run) -> None:
    plan = run.plan
    _forget_failures_that_now_end_the_run(run)
    run.writer.record(OUTPUT, "", None)
    members = [node for node in plan.nodes if not node.frame]
    if run.scratch:
        run.scratch.mkdir(exist_ok=True)
    names = {node.id: node.id for node in plan.nodes}
    scope = Scope({"job": {"id": run.job.id, "scratch": str(run.scratch)}}, names)
    scope = _with_params(scope, plan.graph.params, plan.params)
    try:
        ended = await _pass(run, members, scope)
        is_partial = not all(node.needed for node in members)
        output = plan.graph.document.get(OUTPUT)
        if is_partial or ended.status == "unknown":
            return
        if output is not None:
            texts = output if isinstance(output, dict) else {OUTPUT: output}
            run.outputs = {name: as_text(scope.evaluate(text)) for name, text in texts.items()}
        elif ended.value and not any(node.type.is_output for node in members):
            run.outputs = {OUTPUT: ended.value.text or ""}
    except StepError as error:
        run.halt(f"the workflow's output: {error}")
    except (Halted, Unknown):
        return
    run.writer.record(OUTPUT, "", dict(run.outputs))
    for name, text in run.outputs.items():
        run.log(f"⇤ {name}: {shortened(text, 500)}", lane="stdout")


def _forget_failures_that_now_end_the_run(run: Run) -> None:
    """The step was optional or in a loop when it failed. Now a resume must try it again."""
    for fingerprint, record in list(run.results.kept.items()):
        node = run.plan.by_id.get(record["node"])
        if node and node.node.flow and not node.script.may_fail and record["value"]:
            found = failure_report(node, Value.from_json(record["value"]))
            if found and not node.wired(found[0]):
                del run.results.kept[fingerprint]


def _with_params(scope: Scope, declared: Sequence[Param], texts: Mapping[str, str]) -> Scope:
    values = {}
    for param in declared:
        try:
            values[param.name] = param_value(param, texts[param.name])
        except ValueError as error:
            raise StepError(f'param "{param.name}" {error}', retry=False) from None
    variables = {"job": scope.variables["job"], "params": values}
    return scope.replace(variables=variables, param_texts=texts)


async def _pass(run: Run, members: list[PlannedNode], scope: Scope) -> Result:
    async with trio.open_nursery() as nursery:
        _Pass(run, nursery, members, scope).start()
    run.raise_if_halted()
    members = sorted(members, key=lambda node: node.script.index)
    results = [scope.results[node.id] for node in members]
    carried = joined([scope.results[node.id].carried for node in members if not node.after])
    if failures := [each.failure for each in results if each.failure]:
        return _failed(carried, _together(failures))
    if any(each.status == "unknown" for each in results):
        return Result("unknown", carried)
    steps = [scope.results[node.id] for node in members if node.node.flow]
    last = next((each for each in reversed(steps or results) if each.value), None)
    stops = any(each.stops for each in steps)
    return Result("passed", carried, last and last.value, last and last.data, stops=stops)


def _failed(carried: Carried, failure: Failure) -> Result:
    value = Value(failure.report, printed=failure.printed)
    return Result("failed", carried, value, failure.report, failure, stops=True)


def _together(failures: list[Failure]) -> Failure:
    if error := next((each for each in failures if not each.ends_round), None):
        return error
    printed = tuple(output for each in failures for output in each.printed)
    report = BLANK_LINE.join(each.report for each in failures)
    return Failure(failures[0].label, report, True, printed)


class _Pass(Scheduler):
    def __init__(
        self, run: Run, nursery: trio.Nursery, members: list[PlannedNode], scope: Scope
    ) -> None:
        super().__init__(run, nursery, members, scope.outcomes, scope.rounds)
        self._scope = scope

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
                result = _failed(handed, Failure(node.node.label, str(error)))
                outcome = Skipped(node.id)
                run.nodes.set_state(NodeState(node.id, "error", str(error)))
        if result.failure:
            result = self._after_failure(node, result, result.failure)
        scope.results[node.id] = result._replace(stops=True) if stopped else result
        return outcome

    def _after_failure(self, node: PlannedNode, result: Result, failure: Failure) -> Result:
        run, script = self._run, node.script
        if node.node.continue_on_error:
            if node.members or failure.ends_round:
                run.log(f"⤼ {node.title} failed, and is optional — continuing", node.id)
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
            if node.members:
                return await _Block(run, node, flow).run(scope.replace(start=handed))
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
        outcome, state = _idle(node, result)
        self._run.nodes.set_state(state)
        self._idle_members(node, result)
        return outcome, result

    def _idle_members(self, node: PlannedNode, result: Result) -> None:
        _idle_members(self._run, node, self._scope, result)


def _idle(node: PlannedNode, result: Result) -> tuple[Skipped, NodeState]:
    if result.status == "unknown":
        return Skipped(node.id, unknown=True), NodeState(node.id, "idle", "input unknown")
    untaken = result.status == "skipped"
    return Skipped(node.id, untaken=untaken), NodeState(node.id, "idle", result.status)


def _idle_members(run: Run, block: PlannedNode, scope: Scope, result: Result) -> None:
    for node in all_members(block):
        scope.outcomes[node.rank], state = _idle(node, result)
        scope.results[node.id] = result
        run.nodes.set_state(state)


class _Block:
    def __init__(self, run: Run, node: PlannedNode, flow: Flow) -> None:
        self._run, self._node, self._flow = run, node, flow
        self._item = ITEM_SCOPE.get()

    async def run(self, scope: Scope) -> tuple[Outcome, Result]:
        run, node, began = self._run, self._node, time.perf_counter()
        run.nodes.set_state(NodeState(node.id, "running"))
        for attempt in itertools.count(1):
            rounds = (attempt - 1, *scope.rounds) if node.node.retry else scope.rounds
            result = await self._attempt(scope.replace(rounds=rounds))
            is_last = not attempt % (node.node.retry + 1)
            if not result.failure or (is_last and not (node.node.retry and self._goes_on(rounds))):
                break
            run.log(f"⟳ {node.title} failed (attempt {attempt}) — retrying", node.id)
        if result.status == "unknown":
            outcome, state = _idle(node, result)
            run.nodes.set_state(state)
            return outcome, result
        value, files = result.value or Value(""), attachments_of(result.carried.inputs())
        value = Value(
            value.text or "",
            session=value.session,
            attachments=files or None,
            printed=value.printed,
        )
        took = int((time.perf_counter() - began) * 1000)
        if result.status == "failed":
            why = str(result.failure or "some of its items failed")
            run.nodes.set_state(NodeState(node.id, "error", shortened(why, 2000), duration_ms=took))
        else:
            run.nodes.set_state(NodeState(node.id, "success", duration_ms=took, value=value))
            scope.latest[node.id] = value
        result = result._replace(value=value, data=result.data if result.value else "")
        return Skipped(node.id) if result.failure else value, result

    async def _attempt(self, scope: Scope) -> Result:
        run, node, flow = self._run, self._node, self._flow
        with trio.move_on_after(flow.timeout_ms / 1000 if flow.timeout_ms else math.inf):
            if flow.repeat is not None:
                return await self._repeat(scope, self._count("repeat", flow.repeat, scope))
            if flow.for_ is not None:
                return await self._for(scope, flow.for_)
            if node.script.params is not None:
                return await self._workflow(scope, node.script.params)
            return await _pass(run, node.members, scope)
        _idle_members(run, node, scope, Result("not reached", scope.start))
        why = f"it was stopped at its time limit of {(flow.timeout_ms or 0) / 1000:g} s"
        return _failed(scope.start, Failure(node.node.label, why))

    def _goes_on(self, rounds: tuple[int, ...]) -> bool:
        """Having run out of rounds or attempts here: whether the user has resumed the job since."""
        run, node = self._run, self._node
        identity = digest(node.id, rounds, self._item and self._item.identity)
        if identity in run.results.retried_steps:
            return True
        if not (node.script.may_fail):
            run.writer.record("fatal", identity, {})
        return False

    def _count(self, key: str, written: int | str, scope: Scope) -> int:
        count = scope.evaluate(written) if isinstance(written, str) else written
        count = int(count) if isinstance(count, str) and count.strip()[:9].isdecimal() else count
        if why := count_problem(key, count):
            raise StepError(f'"{key}" {why}', retry=False)
        return int(count)

    async def _workflow(self, outer: Scope, declared: list[Param]) -> Result:
        node, flow = self._node, self._flow
        texts = {param.name: param.default or "" for param in declared}
        for name, value in (flow.with_ or {}).items():
            texts[name] = as_text(templates.filled(value, outer.evaluate))
        scope = _with_params(outer, declared, texts).replace(names=node.script.inner_names)
        result = await _pass(self._run, node.members, scope)
        if result.status != "passed":
            return result
        inner = {name: self._run.plan.by_id[each] for name, each in scope.names.items()}
        ends = {name: scope.results[n.id] for name, n in inner.items() if n.type.is_output}
        if flow.output is not None:
            data = templates.filled(flow.output, scope.evaluate)
        elif len(ends) == 1:
            data = next(iter(ends.values())).data or ""
        elif ends:
            data = {name: each.data for name, each in ends.items() if each.value}
        else:
            return result
        return result._replace(value=Value(as_text(data)), data=data)

    async def _repeat(self, outer: Scope, most: int) -> Result:
        run, node, until = self._run, self._node, self._flow.until
        members = [each.id for each in all_members(node)]
        previous: Mapping[str, Result | None] = dict.fromkeys(members)
        carried, failure = outer.start, None
        for done in itertools.count():
            run.log(f"↻ {node.title}: round {done + 1}/{(done // most + 1) * most}", node.id)
            own = {"round": done + 1, "feedback": failure.report if failure else ""}
            scope = outer.replace(
                rounds=(done, *outer.rounds),
                start=carried,
                variables={**outer.variables, **own},
                previous={**outer.previous, **previous},
                printed=failure.printed if failure else (),
            )
            result = await _pass(run, node.members, scope)
            carried, failure = result.carried, result.failure
            if result.status == "unknown" or (failure and not failure.ends_round):
                return result
            # A dry run's made-up answers end no loop.
            if not failure and (until is None or scope.holds("until", until) or run.plan.inert):
                return result
            if not (done + 1) % most and not self._goes_on(scope.rounds):
                break
            previous = {each: scope.results[each] for each in members}
        last = failure or Failure(node.node.label, f"{until} does not hold")
        if node.script.may_fail:
            report = f"{node.title} gave up after {done + 1} round(s). The last: {last.report}"
        else:
            report = f"gave up after {done + 1} round(s); a resume grants {most} more. The last: "
            report += last_part(last.report, 1000)
        return _failed(carried, Failure(node.node.label, report, True, last.printed))

    async def _for(self, outer: Scope, written: str) -> Result:
        run, node, flow = self._run, self._node, self._flow
        elements = outer.value_of(templates.condition(written))
        if not isinstance(elements, list):
            why = f'"for" must give a list, but {written} gives {described(elements)}'
            raise StepError(f"{why}. For the lines of a text, add | lines.", retry=False)
        if len(elements) > MAX_ITEMS:
            why = f'"for" has {len(elements):,} items; the limit is {MAX_ITEMS:,}. Use | batch(N).'
            raise StepError(why, retry=False)
        width = 0 if flow.parallel is None else self._count("parallel", flow.parallel, outer)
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
            result = await _pass(self._run, self._node.members, scope)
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
        carried = joined(
            [each.carried for each in (rest if is_parallel else ended[-1:])] or [outer.start]
        )
        failed = {item: each.failure for item, each in results.items() if each.failure}
        if failed:
            failure = _together(list(failed.values()))
            if not is_parallel or (
                failure.ends_round and node.script.in_repeat and not node.node.continue_on_error
            ):
                return _failed(carried, failure)
            listed = first_few([item.label for item in failed], 20)
            why = f"{len(failed)} of {len(ended)} items failed ({listed}); the first at "
            why += str(next(iter(failed.values())))
            if not rest or node.script.in_retry or node.node.retry:
                return _failed(carried, Failure(node.node.label, why))
            if not node.script.optional:
                shortfalls[place] = f"{node.node.label}: {why}"
        if any(each.status == "unknown" for each in rest):
            return Result("unknown", carried)
        data = [each.data if each.value else "" for each in rest]
        stops = any(each.stops for each in rest)
        return Result(
            "failed" if failed else "passed", carried, Value(as_text(data)), data, stops=stops
        )
