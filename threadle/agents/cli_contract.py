"""What the provider of an agent CLI supplies: how to start it, and how to read its output."""

from __future__ import annotations

import abc
import math
import time
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, ClassVar, NamedTuple, Protocol

from threadle.agents.contract import AgentEvent, AgentRequest, Said
from threadle.agents.user import Asked, Decision, UserMessage
from threadle.graph.node_type import Access
from threadle.process.program import SandboxNeeds


class Launch(NamedTuple):
    args: Sequence[str]
    """The arguments after the program's name."""
    stdin: str
    env: Mapping[str, str]
    """The whole environment."""
    remarks: Sequence[str] = ()
    """Lines for the log, such as how the call is billed."""
    files: Mapping[str, str] = {}
    """Texts by name, put into the call's folder before it starts."""
    keeps_stdin_open: bool = False
    """So that the parser can `Send` more."""
    runs_under: Sequence[str] = ()
    """A command to start in the program's place. It gets the program and `args` as arguments."""


class Send(NamedTuple):
    """One JSON line for the CLI's stdin. An equal line is never sent twice, so give it an id."""

    record: Mapping[str, Any]


class Withdrawn(NamedTuple):
    """The CLI no longer waits for the answer to this permission or question."""

    id: str


ParserEvent = AgentEvent | Send | Asked | Withdrawn


class StreamParser(abc.ABC):
    """Reads one call's output, and does no I/O. Raising `StepError` ends the call at once.

    It may be fed long after the call, in another process, all of stdout before any of stderr.
    A `SessionKnown` or `Spent` that says nothing new is dropped for it.

    One that talks to its CLI must be deterministic: after a crash, a new one is given the same
    records, replies and messages in the same order.
    """

    answered: bool = False
    """True while a full answer is in hand and no subagent is at work. A stop keeps it."""
    ended_at: float = math.inf
    """When the CLI exited, once that is known. Later records in its store are another call's."""
    takes_messages: bool = False
    """Whether it has `steer`."""
    done_at: Sequence[str] = ()
    """Words, with no spaces, by which stdout shows that the CLI needs no more input."""
    asks_at: Sequence[str] = ()
    """Those by which it shows that the CLI waits for an answer. The supervisor looks for both."""

    @property
    def needs_input(self) -> bool:
        """Once this is False, a stdin that was kept open is closed."""
        return not self.finished

    @property
    def expects_more(self) -> bool:
        """Whether the CLI may need input even after its next word of `done_at`."""
        return False

    @property
    def finished(self) -> bool:
        """True if the CLI has nothing left to do, and so may be ended if it does not exit."""
        return self.answered

    @property
    def pause_at(self) -> Mapping[str, int]:
        """Lets a response that is under way arrive if the runner dies now, in a job with a limit.

        The CLI is paused once it has printed one of these words so many times more. Between them
        they must announce every further request to a model. With none, it is paused at once.
        """
        return {}

    @property
    def now(self) -> float:
        """The time from which to count a message's "try again in 2 hours"."""
        return min(time.time(), self.ended_at)

    @abc.abstractmethod
    def feed(self, record: dict[str, Any]) -> Iterable[ParserEvent]:
        """Take one JSON object from stdout."""

    def reply(self, asked: Asked, decision: Decision) -> Iterable[ParserEvent]:
        """`Send` the answer to a `Permission` or a `Question` that it has yielded."""
        return ()

    def steer(self, message: UserMessage) -> Iterable[ParserEvent]:
        """`Send` a message, and yield the message itself once the CLI has taken it in."""
        return ()

    def feed_unreadable(self, line: str) -> Iterable[AgentEvent]:
        """Take a line of stdout that is no JSON object, or that `feed` could not read."""
        return [Said("raw", line)]

    def feed_stderr(self, line: str) -> Iterable[AgentEvent]:
        return [Said("stderr", line)]

    def watch(self, silent_s: float) -> Iterable[ParserEvent]:
        """Called often while the CLI runs, with all its output fed: the place to end a stuck one.

        A trouble that it has since got over must not fail the call, as it would from `feed`.
        """
        return ()

    @abc.abstractmethod
    def finish(self, exit_code: int | None, stderr: str) -> str:
        """Return the answer or raise `StepError`. `exit_code` is None if the CLI was killed."""

    def closing_events(self, exit_code: int | None) -> Iterable[AgentEvent]:
        """What only the end shows, such as that a call never reached a model and was free."""
        return ()


class Cli(Protocol):
    """The part of `CliProvider` that one call uses."""

    id: ClassVar[str]

    @property
    def reads_store(self) -> bool: ...

    def needed_program(self) -> str: ...

    def check(self, request: AgentRequest) -> Iterable[str]: ...

    def access(self, request: AgentRequest) -> Access | None: ...

    async def prepare(self, request: AgentRequest) -> None: ...

    def launch(self, request: AgentRequest) -> Launch: ...

    def sandbox_needs(self, request: AgentRequest) -> SandboxNeeds | None: ...

    def parser(self, request: AgentRequest) -> StreamParser: ...

    def read_store(self, request: AgentRequest, parser: Any) -> Iterable[AgentEvent]: ...
