"""Runs a graph that has steps. Every block is some passes through its members.

A plain block and a sub-workflow make one pass, `repeat` one for each round, and `for` one for each
item.
"""

from __future__ import annotations

import itertools
import time
from collections.abc import Mapping, Sequence
from typing import Final

import trio

from threadle.engine.carried import Carried
from threadle.engine.digests import digest
from threadle.engine.for_block import ForBlock
from threadle.engine.for_each import all_members
from threadle.engine.item_scope import ITEM_SCOPE
from threadle.engine.node_policy import Outcome, Skipped, failure_report
from threadle.engine.passes import failed_with, idle, idle_members, run_pass
from threadle.engine.plan import PlannedNode
from threadle.engine.run import Halted, Run
from threadle.engine.scope import Failure, Result, Scope, Unknown, param_value
from threadle.errors import StepError
from threadle.graph import templates
from threadle.graph.attachments import attachments_of
from threadle.graph.comparing import as_text
from threadle.graph.model import Flow, Param
from threadle.graph.values import Value
from threadle.shortening import last_part, shortened
from threadle.store.events import NodeState

OUTPUT: Final = "output"


async def run_workflow(run: Run) -> None:
    plan = run.plan
    run.writer.record(OUTPUT, "", None)
    members = [node for node in plan.nodes if not node.frame]
    try:
        ended, scope = await run_steps(run, Carried())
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


async def run_steps(run: Run, start: Carried) -> tuple[Result, Scope]:
    """One pass through the whole plan, from these files."""
    plan = run.plan
    _forget_failures_that_now_end_the_run(run)
    if run.scratch:
        run.scratch.mkdir(exist_ok=True)
    names = {node.id: node.id for node in plan.nodes}
    scope = Scope({"job": {"id": run.job.id, "scratch": str(run.scratch)}}, names)
    scope = _with_params(scope, plan.graph.params, plan.params).replace(start=start)
    members = [node for node in plan.nodes if not node.frame]
    return await run_pass(run, members, scope, _run_block), scope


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


async def _run_block(run: Run, node: PlannedNode, scope: Scope) -> tuple[Outcome, Result]:
    assert node.node.flow is not None
    return await _Block(run, node, node.node.flow).run(scope)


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
            outcome, state = idle(node, result)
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
        run, node, limit = self._run, self._node, self._flow.timeout_ms
        if not limit:
            return await self._passes(scope)
        # With its finished steps at hand a resume would get further, and all below would rerun.
        written = [each.node.data for each in all_members(node)]
        key = digest(node.id, scope.rounds, self._item and self._item.identity, limit, written)
        if not (node.script.tolerated and run.journal.record(run.job.id, "part", key)):
            with trio.move_on_after(limit / 1000):
                return await self._passes(scope)
            run.writer.record("part", key, {"value": None})
        idle_members(run, node, scope, Result("not reached", scope.start))
        why = f"it was stopped at its time limit of {limit / 1000:g} s"
        return failed_with(scope.start, Failure(node.node.label, why))

    async def _passes(self, scope: Scope) -> Result:
        node, flow = self._node, self._flow
        if flow.repeat is not None:
            return await self._repeat(scope, scope.count("repeat", flow.repeat))
        if flow.for_ is not None:
            return await ForBlock(self._run, node, flow, self._one_pass).run(scope, flow.for_)
        if node.script.params is not None:
            return await self._workflow(scope, node.script.params)
        return await self._one_pass(scope)

    async def _one_pass(self, scope: Scope) -> Result:
        return await run_pass(self._run, self._node.members, scope, _run_block)

    def _goes_on(self, rounds: tuple[int, ...]) -> bool:
        """Having run out of rounds or attempts here: whether the user has resumed the job since."""
        run, node = self._run, self._node
        identity = digest(node.id, rounds, self._item and self._item.identity)
        if identity in run.results.retried_steps:
            return True
        if not node.script.may_fail:
            run.writer.record("fatal", identity, {})
        return False

    async def _workflow(self, outer: Scope, declared: list[Param]) -> Result:
        node, flow = self._node, self._flow
        texts = {param.name: param.default or "" for param in declared}
        for name, value in (flow.with_ or {}).items():
            texts[name] = as_text(templates.filled(value, outer.evaluate))
        scope = _with_params(outer, declared, texts).replace(names=node.script.inner_names)
        result = await self._one_pass(scope)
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
            result = await self._one_pass(scope)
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
        return failed_with(carried, Failure(node.node.label, report, True, last.printed))
