"""What happens to one node: mute, starvation, bypass, and what a failure leads to."""

from __future__ import annotations

import time
from collections.abc import Mapping
from typing import Any, NamedTuple

from threadle.engine.durable import NotRun, Tally, run_step
from threadle.engine.item_scope import ITEM_SCOPE
from threadle.engine.items import run_items
from threadle.engine.plan import PlannedNode
from threadle.engine.run import Halted, Run
from threadle.engine.step import Step
from threadle.errors import FatalError, SkipBranch, StepError
from threadle.graph.model import ERROR, REENTER
from threadle.graph.program_output import ProgramOutput
from threadle.graph.values import Input, UntakenArm, Value
from threadle.shortening import shortened
from threadle.store.events import NodeState

_REASON_CHARS = 2000


class Skipped(NamedTuple):
    """No result, and what follows starves."""

    cause: str
    unknown: bool = False
    """In a forecast: there would be a result, but only running would tell it."""
    untaken: bool = False
    """The cause did its job, and took another arm."""
    blocked_by: frozenset[UntakenArm] = frozenset()
    """The arms behind it that were not taken. With any, one more input starts no step that acts."""
    error: str | None = None
    """In a graph with steps: why the cause itself failed."""
    attachments: Mapping[str, Any] | None = None
    """With `error`: what the cause leaves to the steps after it."""

    def is_trouble(self) -> bool:
        return not self.untaken

    def state_of(self, node: PlannedNode) -> NodeState:
        reason = "input unknown" if self.unknown else "starved"
        return NodeState(node.id, "idle", reason, cause=self.cause, untaken=self.untaken)


Outcome = Value | Skipped | None


async def run_node(
    run: Run, node: PlannedNode, inputs: list[Input] | Skipped, round_: tuple[int, ...]
) -> Outcome:
    """Raises `Halted` if the run, or its item of a frame, ends before the node does."""
    held_back = node.costly and run.plan.inert and not node.agent
    if isinstance(inputs, Skipped) or not node.executes or held_back:
        return _without_running(run, node, inputs)
    step = Step(run, node, inputs, round_)
    has_items = node.type.per_item and any(each.value.items is not None for each in inputs)
    if node.type.needs_text and not (step.has_text or has_items or node.has_own_input):
        run.nodes.set_state(NodeState(node.id, "idle", "no input"))
        return None
    if not node.pure:
        run.nodes.set_state(NodeState(node.id, "queued" if node.costly else "running"))

    tally, started = Tally(), time.perf_counter()
    try:
        value = await (run_items if has_items else run_step)(step, tally)
    except NotRun:
        run.nodes.set_state(NodeState(node.id, "idle", "would run"))
        return Skipped(node.id, unknown=True)
    except (StepError, SkipBranch) as error:
        state = NodeState(node.id, "error", str(error), tally.attempts, False, _ms_since(started))
        return _failed(run, step, error, state)
    if value is None:
        run.nodes.set_state(NodeState(node.id, "idle", "no input", tally.attempts))
    elif node.node.flow and (failed := failure_report(node, value)):
        why, took = shortened(failed[1], _REASON_CHARS), _ms_since(started)
        run.nodes.set_state(
            NodeState(node.id, "error", why, tally.attempts, tally.reused, took, value)
        )
    else:
        took, is_output = _ms_since(started), node.type.is_output and not node.in_sub_workflow
        run.nodes.set_state(
            NodeState(
                node.id, "success", None, tally.attempts, tally.reused, took, value, is_output
            )
        )
    return value


def failure_report(node: PlannedNode, value: Value) -> tuple[str, str] | None:
    """If the value leaves by a port that means failure: that port, and its text."""
    for port in (*node.type.failure_ports, *(() if node.own_outputs else (ERROR,))):
        if value.ports and port in value.ports:
            return port, value.ports[port]
    return None


def _ms_since(started: float) -> int:
    return int((time.perf_counter() - started) * 1000)


def _without_running(run: Run, node: PlannedNode, inputs: list[Input] | Skipped) -> Outcome:
    if not node.needed:
        run.nodes.set_state(NodeState(node.id, "idle", "out of scope"))
        return None
    if node.node.muted:
        run.log(f"⊘ {node.title} muted — skipped", node.id)
        run.nodes.set_state(NodeState(node.id, "idle", "muted"))
        return Skipped(node.id)
    if isinstance(inputs, Skipped):
        if inputs.untaken:
            run.log(f"∅ {node.title} skipped — its branch was not taken", node.id)
        elif not inputs.unknown:
            run.log(f"∅ {node.title} starved (upstream muted/failed) — skipped", node.id)
        run.nodes.set_state(inputs.state_of(node))
        return inputs
    if node.seed and not node.node.bypassed:
        run.log(f"↻ reuse {node.title} (cached)", node.id)
        run.nodes.set_state(node.seed._replace(attempts=0, reused=node.seed.value is not None))
        seed = node.seed
        skip = Skipped(seed.cause or node.id, untaken=seed.untaken)
        blocks = seed.untaken or node.guards
        return seed.value or (skip._replace(blocked_by=_main_arm(node)) if blocks else skip)
    run.log(f"⤳ {node.title} {'bypassed' if node.node.bypassed else 'not started'}", node.id)
    values = [each.value for each in inputs]
    value = next((v for v in values if v.text is not None), values[0] if values else None)
    if not (node.node.bypassed or node.sources):
        # In a dry run, what follows a program with no input is to run as well.
        value = Value("", printed=(ProgramOutput.of("", 0),))
    if value and value.text is not None and node.outputs:
        special = () if node.own_outputs else (ERROR, REENTER, *node.type.failure_ports)
        arms = (port for port in node.outputs if port not in special)
        value = value._replace(ports=dict.fromkeys(arms, value.text) or None)
    run.nodes.set_state(NodeState(node.id, "success", "bypassed", value=value))
    return value


def _failed(run: Run, step: Step, error: StepError | SkipBranch, state: NodeState) -> Outcome:
    node, message = step.planned, str(error)
    if isinstance(error, SkipBranch):
        run.nodes.set_state(state)
        return Skipped(node.id, blocked_by=_main_arm(node))
    after = f"{node.title} failed after {state.attempts} attempt(s)"
    recoverable = not isinstance(error, FatalError)
    if recoverable and node.wired(ERROR) and not node.own_outputs:
        run.log(f"⤵ {after} — err port: {message}", node.id)
        fallback = Value(ports={ERROR: message}, attachments=_for_a_fallback(step, error) or None)
        state = state._replace(value=fallback)
    elif recoverable and node.node.continue_on_error:
        run.log(f"⤼ {after} — continuing: {message}", node.id)
    elif recoverable and node.script.contained and not error.abort:
        run.log(f"✗ {after}: {message}", node.id)
        if not node.script.tolerated:
            run.writer.record("fatal", step.key.identity, {})
    else:
        run.nodes.set_state(state)
        run.writer.record("fatal", step.key.identity, {})
        item_scope = ITEM_SCOPE.get()
        if item_scope and not item_scope.frame.node.flow and recoverable and not error.abort:
            item_scope.error = item_scope.error or f"{node.node.label}: {message}"
            raise Halted
        if run.ending:
            run.log(f"✗ {after}: {message}", node.id)
        run.halt(f"{node.node.label}: {message}", at_once=error.abort)
        raise Halted
    run.results.count_failure(step.key.path)
    run.nodes.set_state(state)
    arms = _main_arm(node) if node.guards else frozenset()
    if state.value or not (node.node.flow or node.script.contained):
        return state.value or Skipped(node.id, blocked_by=arms)
    return Skipped(
        node.id, blocked_by=arms, error=message, attachments=_for_a_fallback(step, error)
    )


def _main_arm(node: PlannedNode) -> frozenset[UntakenArm]:
    return frozenset({UntakenArm(node.id, "")})


def _for_a_fallback(step: Step, error: StepError) -> dict[str, Any]:
    """So that it works where this node did, also when a resume lets the failure stand."""
    run = step.run
    if began_with := error.attachments:
        run.writer.record("part", step.key.fingerprint, began_with)
    else:
        began_with = run.journal.record(step.job_id, "part", step.key.fingerprint) or {}
    return step.attachments | began_with
