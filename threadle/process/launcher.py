"""The one interface through which steps start agents and programs, on whichever machine.

A `Launcher` lends a step a `Workplace`. Its `call` and `run` start the work, or attach to it if an
earlier runner has started it; cancelling them kills it. Only that work travels: wrappers, retries,
gates, the journal and the budget stay with the run.
"""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import AbstractAsyncContextManager
from pathlib import Path
from typing import Any, NamedTuple, Protocol, TypeAlias

from threadle.errors import StepError, ThreadleError
from threadle.process.program import Outcome, Program, Sinks

# Higher layers define these. Each launcher names the real types.
Step: TypeAlias = Any
Provider: TypeAlias = Any
AgentRequest: TypeAlias = Any
AgentEvent: TypeAlias = Any
Emit: TypeAlias = Any


class Need(NamedTuple):
    """What a machine must have for one piece of work."""

    provider: str | None = None
    program: str | None = None
    """A name on its PATH."""
    worker_id: str | None = None
    """The id of the workplace in which a session began that is to go on."""
    files: bool = True
    """The workplace needs the files of `step.directory`; otherwise an empty folder."""
    max_calls: int = 0
    """The setting maxAgentCalls, for a launcher that has no limit of its own."""


class ContactLost(StepError):
    """The machine does not answer. Its work ends by itself; `Launcher.collect` may yet tell how."""


class LastWords(NamedTuple):
    """How a call ended. With neither an answer nor an error, it was cut short."""

    events: Sequence[AgentEvent]
    """The call's events. From its start: its session, its spend, each tool that it used, and its
    denials."""
    answer: str | None
    error: ThreadleError | None


class Workplace(Protocol):
    """A folder that holds the step's files, and is the step's for now."""

    @property
    def directory(self) -> str:
        """What `step.directory` is to a program there."""

    @property
    def label(self) -> str:
        """What a line of the log ends with, such as " on tcp://box:4001"."""

    @property
    def worker_id(self) -> str | None:
        """Stored with a call, and given back in a `Need`, even after a resume."""

    async def call(self, provider: Provider, request: AgentRequest, emit: Emit) -> str:
        """Make the call here, as `provider.call`. However it ends, its changes await
        `Launcher.deliver`."""

    async def run(self, program: Program, sinks: Sinks) -> Outcome:
        """However the program ends, what it changed is in `step.directory` afterwards."""


class Launcher(Protocol):
    """Machines as preflight found them. It may never be used, so it holds nothing open."""

    @property
    def capacity(self) -> int | None:
        """The `ply` of a graph that sets none. None leaves that as it is."""

    @property
    def is_local(self) -> bool:
        """Whether calls use this machine's CLIs and settings, which preflight can then check."""

    def missing(self, provider: Provider) -> str | None:
        """Why no machine can use the provider, with the fix; None if one can."""

    def lacks_program(self, name: str) -> str | None:
        """If no machine has the program: where it was looked for, such as "PATH"."""

    def workplace(self, step: Step, need: Need) -> AbstractAsyncContextManager[Workplace]:
        """Waits for a free one. Raises `UnknownSession` if `need.worker_id` is gone."""

    async def collect(self, step: Step, worker_id: str, folder: Path) -> LastWords | None:
        """Fetch the end of a call that a crash or a `ContactLost` has cut off, for any step.

        `folder` is its `request.folder`, and gets its changes. None if nothing was kept of it.
        Raises `ContactLost` rather than wait for a machine that is away. A run begins by asking
        for every such call, so nothing else of earlier runs need be kept.
        """

    async def deliver(self, step: Step, worker_id: str | None, folder: Path) -> None:
        """Make the changes that a call has left in `folder` in `step.directory`, if not done yet.

        A stop does not cut it short. If it raises `StepError`, they stay in `folder`.
        """


Site = Launcher
"""Its name in `RunOption.site`."""
