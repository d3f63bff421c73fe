"""Failures that are shown to users as a message, never as a traceback."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Literal, Self


class Problem(str):
    """A reason to refuse, or to warn. It is its own message, and has its facts as attributes."""

    code: Literal["invalid", "unwired", "missing"] = "invalid"
    node: str | None = None
    """The id of the node that it is about."""
    path: str | None = None
    """Where the fault is: in that node, as `data.argv[1]`, or else in the file."""

    def __new__(cls, message: str, *, node: str | None = None, path: str | None = None) -> Self:
        """If `message` is a problem itself, this one has its facts, but for those given."""
        problem = super().__new__(cls, message)
        if isinstance(message, Problem):
            problem.node, problem.path = message.node, message.path
        problem.node, problem.path = node or problem.node, path or problem.path
        return problem

    @staticmethod
    def at(path: str, why: str) -> Problem:
        return Problem(f"{path}: {why}", path=path) if path else Problem(why)

    @staticmethod
    def within(label: str, why: str, node: str | None = None) -> Problem:
        """`why` with a label before it, and with the facts that it may have."""
        inner = why if isinstance(why, Problem) else Problem(why)
        problem = Problem(f"{label}: {why}", node=node or inner.node, path=inner.path)
        problem.code = inner.code
        return problem


class Missing(Problem):
    """A problem that is no fault of the graph: something that this machine or the caller lacks.

    It refuses a run like any other, but `threadle check` lists it apart and passes.
    """

    code = "missing"


class Unwired(Problem):
    """A wire is missing, as is usual while a graph is being drawn."""

    code = "unwired"


class ThreadleError(Exception):
    """Its text names the cause and the fix."""


class JournalError(ThreadleError):
    """The journal cannot be read or written."""


class UsageError(ThreadleError):
    """The command or call itself is wrong."""


class NotFound(ThreadleError):
    """There is nothing by that name."""


class Conflict(ThreadleError):
    """The thing is not, or no longer, in a state that allows this."""

    details: Mapping[str, object] = {}
    """More for a program to go on, as JSON data."""


class Busy(ThreadleError):
    """A limit on the rate or the number has been reached. Later it may work."""


class Refused(ThreadleError):
    """Nothing was run, for all of these reasons."""

    MOST_SHOWN = 30

    def __init__(self, *problems: str) -> None:
        self.problems = problems
        shown = list(problems[: self.MOST_SHOWN])
        if len(problems) > len(shown):
            shown.append(f"and {len(problems) - len(shown)} more")
        listed = "\n- ".join([f"{len(problems)} problems:", *shown])
        super().__init__(problems[0] if len(problems) == 1 else listed)


class Unconfirmed(Refused):
    """The user must first agree to what `manifest` lists, for the reason `why`."""

    def __init__(
        self, *problems: str, why: str, manifest: list[dict[str, object]], lines: list[str]
    ) -> None:
        super().__init__(*problems)
        self.why = why
        self.manifest = manifest
        self.lines = lines
        """All that the user should be shown, in words."""


class StepError(ThreadleError):
    """A step did not do its job.

    `retry=False` says that another attempt cannot go better. `abort=True` says that, if this
    fails the run, agent calls under way are ended rather than left to finish.
    """

    def __init__(self, message: str, *, retry: bool = True, abort: bool = False) -> None:
        super().__init__(message)
        self.retry = retry and not abort
        self.abort = abort


class PauseExpired(StepError):
    """An agent was ended after a long pause with no runner. Its session can be continued."""


class FatalError(StepError):
    """Fails the run at once, whatever the node's policy for errors."""

    def __init__(self, message: str) -> None:
        super().__init__(message, abort=True)


class UsageLimit(StepError):
    """The provider takes no calls until `resets_at` (epoch seconds; None if it did not say)."""

    def __init__(self, message: str, resets_at: float | None = None) -> None:
        super().__init__(message, retry=False)
        # It comes from a CLI's output, and is shown as a date.
        is_a_time = isinstance(resets_at, int | float) and 0 <= resets_at < 1e11
        self.resets_at = resets_at if is_a_time else None


class UnknownSession(StepError):
    """The session that a call was to continue does not exist."""

    def __init__(self, message: str) -> None:
        super().__init__(message, retry=False)


class SkipBranch(ThreadleError):
    """Turns the node red and starves what follows it, without counting as a failure."""
