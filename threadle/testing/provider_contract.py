"""What threadle relies on in a provider. Subclass `ProviderContract`, and give it a `backend`."""

from __future__ import annotations

import os
import time
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, Literal, NamedTuple

import attrs
import trio

from threadle.agents.contract import AgentEvent, AgentRequest, Provider, Spent
from threadle.errors import StepError
from threadle.testing.watching import leaving_no_process, run_cancelled, watching_starts

PROMPT = '--help it\'s $(echo text) `and` "naïve"\n\t二行目 🧵'
ANSWER = 'Voilà, "both" lines:\n\n    二行目 🧵 \\n'
REASON = "the backend says no"
Outcome = Literal["answer", "fail", "hang"]
_CALL_S = 90


class Backend(NamedTuple):
    """A provider, and the mock model or stand-in that it talks to."""

    provider: Provider
    directory: Path
    """A scratch project."""
    arrange: Callable[[Outcome], object]
    """Makes the next call give `ANSWER` with its usage, fail with `REASON`, or never end."""
    prompts: Callable[[], list[str]]
    """The prompts that have arrived."""
    fields: Mapping[str, Any] = {}
    """More for the `AgentRequest`, such as its `model`."""

    def request(self) -> AgentRequest:
        name = os.urandom(8).hex()
        return AgentRequest(
            prompt=PROMPT,
            directory=str(self.directory),
            folder=str(self.directory.parent / f"call-{name}"),
            job_id=name,
            started=time.time(),
            **self.fields,
        )

    def call(self, outcome: Outcome, events: list[AgentEvent]) -> str:
        async def call() -> str:
            with trio.fail_after(_CALL_S):
                return await self.provider.call(self.request(), events.append)

        self.arrange(outcome)
        with leaving_no_process(self.directory):
            return trio.run(call)


class ProviderContract:
    """The subclass, or its module, defines the fixture `backend`."""

    stop_within_s: float = 15

    def test_it_returns_the_answer_and_reports_its_spend(self, backend: Backend) -> None:
        events: list[AgentEvent] = []
        answer = backend.call("answer", events)
        assert answer == ANSWER, f"it returned {answer!r}, not the backend's answer"
        prompts = backend.prompts()
        assert len(prompts) == 1, f"one call made {len(prompts)} requests"
        assert PROMPT in prompts[0], f"the prompt was changed on its way: {prompts[0]!r}"
        strays = [event for event in events if not isinstance(event, AgentEvent)]
        assert not strays, f"it emitted what is no AgentEvent: {strays}"
        usage = next((e.usage for e in reversed(events) if isinstance(e, Spent)), ())
        assert sum(model.tokens for model in usage) > 0, "its last `Spent` must hold the tokens"
        for model in usage:
            assert min(model[1:5]) >= 0, f"a count is negative: {model}"
            assert (model.usd is not None) == backend.provider.reports_dollars, (
                f"`usd` must be None unless `reports_dollars`, and given if so: {model}"
            )

    def test_a_failure_is_a_step_error_with_the_reason(self, backend: Backend) -> None:
        outcome: object
        try:
            outcome = backend.call("fail", [])
        except Exception as error:
            outcome = error
        assert isinstance(outcome, StepError), f"a failed call must raise StepError: {outcome!r}"
        assert REASON in str(outcome), f"the error leaves out the backend's reason: {outcome}"

    def test_a_cancel_leaves_nothing_running(self, backend: Backend) -> None:
        async def call() -> str:
            return await backend.provider.call(backend.request(), lambda event: None)

        backend.arrange("hang")
        deadline = time.monotonic() + _CALL_S
        with leaving_no_process(backend.directory), watching_starts() as starts:
            answer = run_cancelled(
                call, lambda: backend.prompts() or time.monotonic() > deadline, self.stop_within_s
            )
        assert backend.prompts(), "the prompt never arrived"
        assert answer is None, f"it swallowed the cancel, and passed {answer!r} off as an answer"
        still_open = [each for each in starts.connections if each.fileno() != -1]
        assert not still_open, f"it left a connection open, so the model works on: {still_open}"

    def test_preflight_starts_nothing(self, backend: Backend) -> None:
        sample = attrs.evolve(backend.request(), prompt="", folder="", job_id="", started=0)
        with watching_starts() as starts:
            missing = backend.provider.missing()
            problems = list(backend.provider.check(sample))
            backend.provider.storage()
        assert not any(starts), f"`missing`, `check` and `storage` must start nothing: {starts}"
        assert (missing, problems) == (None, []), f"it refuses a good call: {missing or problems}"
