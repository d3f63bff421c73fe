"""Has wrappers look again at steps that passed, since a verdict holds only for what it saw."""

from __future__ import annotations

import contextlib
from collections import defaultdict
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import trio

from threadle.engine.digests import digest
from threadle.engine.item_scope import ITEM_SCOPE
from threadle.engine.run import Halted, Run
from threadle.engine.wrapper import step_wrappers
from threadle.errors import StepError
from threadle.graph.values import Value
from threadle.store.events import NodeState

if TYPE_CHECKING:
    from threadle.engine.step import Step


class Checks:
    """A check is a step of a node type with `failure_ports`. Only its last loop round counts."""

    def __init__(self, run: Run) -> None:
        self._run = run
        self._passed: dict[str, tuple[Step, Value]] = {}
        self._last_rounds: dict[str, list[int]] = {}
        self._locks = defaultdict[str, trio.Lock](trio.Lock)
        for record in run.kept.values():
            if series := record.get("series"):
                self._last_rounds[series] = max(self._last_rounds.get(series, []), record["rounds"])

    def finished(self, step: Step, value: Value) -> dict[str, Any]:
        """Returns what its record needs, for a resume to tell the last round."""
        series = _series(step)
        if any(port in (value.ports or ()) for port in step.planned.type.failure_ports):
            self._passed.pop(series, None)
        else:
            self._passed[series] = (step, value)
        return {"series": series, "rounds": list(step.rounds[::-1])}

    async def replayed(self, step: Step, value: Value) -> None:
        facts = self.finished(step, value)
        is_last = facts["rounds"] >= self._last_rounds.get(facts["series"], [])
        # A job on hold starts nothing until its gate is answered, and then comes `after_gate`.
        if is_last and facts["series"] in self._passed and not self._run.on_hold:
            await self._recheck(step, value)

    async def after_gate(self, gate: Step) -> None:
        """A check beside the gate counts too, as both may lead to one deploy."""
        for step, value in list(self._passed.values()):
            # One that only follows the gate passed in an earlier round, and is about to run anyway.
            if gate.follows(step) or (gate.shares_item(step) and not step.follows(gate)):
                await self._recheck(step, value)

    async def _recheck(self, step: Step, value: Value) -> None:
        # Two gates that are answered together must not both repeat it.
        async with self._locks[step.fingerprint]:
            for wrapper in step_wrappers(self._run.app.registry):
                if wrapper.recheck:
                    with step.revisited():
                        await wrapper.recheck(step, value)


@contextlib.contextmanager
def revisiting(step: Step) -> Iterator[None]:
    run, node, token = step.run, step.node, ITEM_SCOPE.set(step.item_scope)
    before = run.state_of(node.id)
    try:
        yield
    except StepError as error:
        # No error port or `continueOnError` applies: later steps already stand on the result.
        run.set_state(NodeState(node.id, "error", str(error)))
        run.halt(f"{node.place}: {error}")
        raise Halted from None
    else:
        if run.state_of(node.id) != before:
            run.set_state(before)
    finally:
        ITEM_SCOPE.reset(token)


def _series(step: Step) -> str:
    """Equal for all loop rounds of one node and item."""
    item = None if step.item is None else (step.inputs[-1].value.text, step.duplicate_index)
    return digest(step.node.id, item, step.item_scope and step.item_scope.identity)
