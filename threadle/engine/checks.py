"""Has wrappers look again at steps that passed, since a verdict holds only for what it saw."""

from __future__ import annotations

import contextlib
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import trio

from threadle.engine.item_scope import ITEM_SCOPE
from threadle.engine.request import Request
from threadle.engine.run import Halted, Run
from threadle.engine.wrapper import step_wrappers
from threadle.errors import StepError
from threadle.graph.values import Value
from threadle.store.events import NodeState


class Checks:
    """A check is a step of a node type with `failure_ports`. Only its last loop round counts."""

    def __init__(self, run: Run) -> None:
        self._run = run
        self._passed: dict[str, tuple[Request, Value]] = {}
        self._last_rounds: dict[str, list[int]] = {}
        self._locks = defaultdict[str, trio.Lock](trio.Lock)
        for record in run.results.kept.values():
            if series := record.get("series"):
                self._last_rounds[series] = max(self._last_rounds.get(series, []), record["rounds"])

    @staticmethod
    def facts_of(step: Request) -> dict[str, Any]:
        """What a check's record needs, for a resume to tell the last round."""
        return {"series": step.key.series, "rounds": list(step.rounds[::-1])}

    def finished(self, step: Request, value: Value) -> None:
        if any(port in (value.ports or ()) for port in step.planned.type.failure_ports):
            self._passed.pop(step.key.series, None)
        else:
            self._passed[step.key.series] = (step, value)

    async def replayed(self, step: Request, value: Value) -> None:
        self.finished(step, value)
        facts = self.facts_of(step)
        is_last = facts["rounds"] >= self._last_rounds.get(facts["series"], [])
        # A job on hold starts nothing until its gate is answered, and then comes `after_gate`.
        if is_last and facts["series"] in self._passed and not self._run.waits.on_hold:
            await self._recheck(step, value)

    async def after_gate(self, gate: Request) -> None:
        """A check beside the gate counts too, as both may lead to one deploy."""
        for step, value in list(self._passed.values()):
            # One that only follows the gate passed in an earlier round, and is about to run anyway.
            is_beside = gate.key.shares_item(step.key) and not step.key.follows(gate.key)
            if gate.key.follows(step.key) or is_beside:
                await self._recheck(step, value)

    async def _recheck(self, step: Request, value: Value) -> None:
        # Two gates that are answered together must not both repeat it.
        async with self._locks[step.key.fingerprint]:
            for wrapper in step_wrappers(self._run.app.registry):
                if wrapper.recheck:
                    with revisiting(step):
                        await wrapper.recheck(step, value)


@contextlib.contextmanager
def revisiting(step: Request) -> Iterator[None]:
    """Wrap this round more work on a finished step. A `StepError` inside fails the job at that
    step."""
    run, node, token = step.run, step.node, ITEM_SCOPE.set(step.key.item_scope)
    before = run.nodes.state_of(node.id)
    try:
        yield
    except StepError as error:
        # No error port or `continueOnError` applies: later steps already stand on the result.
        run.nodes.set_state(NodeState(node.id, "error", str(error)))
        run.halt(f"{node.label}: {error}")
        raise Halted from None
    else:
        if run.nodes.state_of(node.id) != before:
            run.nodes.set_state(before)
    finally:
        ITEM_SCOPE.reset(token)
