"""What a run and a worker's host say to each other. Both have the same version of threadle.

The run always asks, and the host answers within a moment. Work that takes longer is a task: its
request goes in `Part`s, and its output is fetched by `Poll`s, as frames that end with an `Outcome`.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, Literal, NamedTuple

from threadle import AgentRequest, Program, ThreadleError
from threadle.agents.contract import AgentEvent
from threadle.sdk.repo_sync import Snapshot


class Describe(NamedTuple):
    """Answered with an `Offer`."""


class Offer(NamedTuple):
    worker_dir: str
    """Names the host's folder, and so outlasts a restart of the worker."""
    providers: Mapping[str, str | None]
    """For each provider, why it cannot be used there."""
    programs: frozenset[str]

    def has_provider(self, provider: str) -> bool:
        return self.providers.get(provider, "") is None


class Open(NamedTuple):
    """Ends what an earlier attempt of the job has left. Answered with an `Offer`."""

    lease_s: float
    """The attempt ends if nothing is heard of it for this long."""


class Beat(NamedTuple):
    finished: Sequence[int]
    """Tasks whose outcome has arrived."""


class Close(NamedTuple):
    """Answered once the job's processes and files are gone."""

    disconnected_calls: Sequence[str]
    """The calls whose outcome is not at home. What is kept of the job's others is deleted."""


class Part(NamedTuple):
    """The last part of a framed `Work` starts it. Answered like a `Poll` from the start."""

    task: int
    piece: bytes


class Poll(NamedTuple):
    """Answered with the task's next output, which may be none."""

    task: int
    received: int
    cancel: bool


class ForJob(NamedTuple):
    job: str
    attempt: str
    body: Open | Beat | Close | Part | Poll


class Trouble(NamedTuple):
    """The answer to a message that could not be acted on."""

    why: str


class Receive(NamedTuple):
    snapshot: Snapshot
    pack: bytes


class CheckOut(NamedTuple):
    number: int
    snapshot: Snapshot | None
    """None is an empty folder."""
    keep_ignored: bool


class CallAgent(NamedTuple):
    number: int
    provider: str
    request: AgentRequest
    name: str
    """Unlike that of any other call of the job, in any attempt."""


class Collect(NamedTuple):
    """This request's value is the `Kept` of an earlier attempt's call, or None."""

    name: str


class RunProgram(NamedTuple):
    number: int
    program: Program


Work = Receive | CheckOut | CallAgent | Collect | RunProgram


class Printed(NamedTuple):
    stream: Literal["stdout", "stderr"]
    chunk: bytes


class Outcome(NamedTuple):
    """How a request ended. With neither a value nor an error, it was cancelled or has nothing to
    give."""

    value: Any = None
    error: ThreadleError | None = None
    patch: bytes = b""
    files: str = ""
    """The id of the files with that patch."""


class Kept(NamedTuple):
    events: Sequence[AgentEvent]
    outcome: Outcome
    against: str
    """The id of the files before the patch."""
