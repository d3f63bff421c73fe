"""How a plugin has agent calls and programs carried out on other machines; see `RunOption.site`.

Only that leaf travels. Wrappers, retries, gates, the journal and the budget stay with the run.
"""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from contextlib import AbstractAsyncContextManager
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, Protocol

from threadle.errors import StepError, ThreadleError

if TYPE_CHECKING:
    from threadle.agents.contract import AgentEvent, AgentRequest, Emit
    from threadle.engine.step import Step
    from threadle.process.piped import Sink


class Need(NamedTuple):
    """What a machine must have for one piece of work."""

    provider: str | None = None
    program: str | None = None
    """A name on its PATH."""
    place: str | None = None
    """The `Workplace.place` in which a session began that is to go on."""
    files: bool = True
    """Those of `step.directory`; otherwise an empty folder."""


class ContactLost(StepError):
    """The machine does not answer. Its work ends by itself; `Site.collect` may yet tell how."""


class LastWords(NamedTuple):
    """How a call ended. With neither an answer nor an error, it was cut short."""

    events: Sequence[AgentEvent]
    """From its start: its session, its spend, each tool that it used, and its denials."""
    answer: str | None
    error: ThreadleError | None


class Workplace(Protocol):
    """A folder on another machine, which holds the step's files and is the step's for now.

    Both kinds of work end there when they are cancelled here. However they end, they leave what
    they changed in a folder of this machine, for `Site.deliver`.
    """

    @property
    def name(self) -> str:
        """The machine, for the log."""

    @property
    def directory(self) -> str:
        """What `step.directory` is there."""

    @property
    def place(self) -> str:
        """Stored with the call, and given back in `Need.place`, even after a resume."""

    async def call(self, provider: str, request: AgentRequest, emit: Emit) -> str:
        """As `Provider.call`. The changes are left in `request.folder`."""

    async def run(
        self,
        folder: Path,
        argv: Sequence[str],
        *,
        env: Mapping[str, str],
        stdin: bytes,
        stdout: Sink,
        stderr: Sink,
    ) -> int:
        """Run a program, with `env` added to that machine's own. Returns its exit code."""


class Site(Protocol):
    """Other machines, as preflight found them. It may never be used, so it holds nothing open."""

    @property
    def capacity(self) -> int:
        """How many pieces of work they take at once: the `ply` of a graph that sets none."""

    @property
    def programs(self) -> Collection[str]: ...

    def missing(self, provider: str) -> str | None:
        """Why none of them can use the provider, with the fix; None if one can."""

    def workplace(self, step: Step, need: Need) -> AbstractAsyncContextManager[Workplace]:
        """Waits for a free one. Raises `UnknownSession` if `need.place` is gone."""

    async def collect(self, step: Step, place: str, folder: Path) -> LastWords | None:
        """Fetch the end of a call that a crash or a `ContactLost` has cut off, for any step.

        `folder` is its `request.folder`, and gets its changes. None if nothing was kept of it.
        Raises `ContactLost` rather than wait for a machine that is away. A run begins by asking
        for every such call, so nothing else of earlier runs need be kept.
        """

    async def deliver(self, step: Step, folder: Path) -> None:
        """Make the changes that were left in `folder` in `step.directory`, unless that is done.

        If it raises `StepError`, they stay in `folder`.
        """
