"""Scripted answers for a workflow's agents and gates."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from threadle.agents.contract import AgentRequest, Emit
from threadle.engine.gates import Answer, Gate
from threadle.errors import FatalError
from threadle.sdk.flows.values import as_json
from threadle.shortening import one_line

Script = Sequence[Any] | Mapping[str, Any]
"""Answers in order; or by a part of the prompt or question, where a tuple is given in order."""


class Answers:
    def __init__(self, script: Script, what: str) -> None:
        by_part = script if isinstance(script, Mapping) else {"": tuple(script)}
        self._in_order = {k: list(each) for k, each in by_part.items() if isinstance(each, tuple)}
        self._by_part = by_part
        self._what = what

    def to(self, asked: str) -> Any:
        """A `FatalError` fails the job, whatever the workflow catches."""
        part = next((part for part in self._by_part if part in asked), None)
        if part is None or self._in_order.get(part) == []:
            raise FatalError(f"the test has no answer to this {self._what}: {one_line(asked, 300)}")
        return self._in_order[part].pop(0) if part in self._in_order else self._by_part[part]


def agent_script(script: Script) -> Callable[[AgentRequest, Emit], str]:
    answers = Answers(script, "prompt")

    def answer(request: AgentRequest, emit: Emit) -> str:
        found = answers.to(request.prompt)
        found = found(request) if callable(found) else found
        if isinstance(found, Exception):
            raise found
        return found if isinstance(found, str) else as_json(found, "a scripted answer")

    return answer


def gate_script(script: Script) -> Callable[[Gate], Any]:
    answers = Answers(script, "gate")

    async def answer(gate: Gate) -> Answer:
        found = answers.to(gate.question or gate.text)
        if isinstance(found, Answer):
            return found
        return Answer(gate.asks, found) if isinstance(found, str) else Answer(bool(found))

    return answer
