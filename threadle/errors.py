"""Failures that are shown to users as a message, never as a traceback."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Literal, NamedTuple, Self

_WIDEST_LINE = 100


class Location(NamedTuple):
    """A spot in a text file. Lines and columns count from 1."""

    file: str
    line: int
    column: int
    text: str
    """The line itself."""
    label: str = ""
    """What is written there, such as `fix.model`."""

    def excerpt(self) -> str:
        """The line, or the part of a long one round the spot, with a mark under that."""
        start = max(0, min(self.column - _WIDEST_LINE // 2, len(self.text) - _WIDEST_LINE))
        part = self.text[start : start + _WIDEST_LINE]
        part = "".join(char if char.isprintable() else " " for char in part)
        before, after = "…" * (start > 0), "…" * (start + _WIDEST_LINE < len(self.text))
        number = f"{self.line:>6}"
        mark = " " * (len(before) + self.column - 1 - start) + "^"
        return f"{number} | {before}{part}{after}".rstrip() + f"\n{' ' * len(number)} | {mark}"


class Problem(str):
    """A reason to refuse, or to warn. It is its own message, and has its facts as attributes."""

    code: Literal["invalid", "unwired", "missing"] = "invalid"
    node: str | None = None
    """The id of the node that it is about."""
    path: str | None = None
    """Where the fault is: in that node, as `data.argv[1]`, or else in the file."""
    offset: int | None = None
    """How far into the text at `path` the fault is."""
    location: Location | None = None
    """Where the file has it. The message then says so too."""
    option: str | None = None
    """The run option that would mend it."""
    reason: str
    """The message without the node and the path."""

    def __new__(
        cls,
        message: str,
        *,
        node: str | None = None,
        path: str | None = None,
        offset: int | None = None,
        option: str | None = None,
    ) -> Self:
        """Make a problem. If `message` is a problem itself, this one has its facts, but for those
        given."""
        problem = super().__new__(cls, message)
        problem.reason = str(message)
        if isinstance(message, Problem):
            problem._take_facts(message)
        problem.node, problem.path = node or problem.node, path or problem.path
        problem.offset = problem.offset if offset is None else offset
        problem.option = option or problem.option
        return problem

    @staticmethod
    def at(path: str, why: str, offset: int | None = None) -> Problem:
        inner = Problem(why, path=path, offset=offset)
        return inner._reworded(f"{path}: {why}") if path else inner

    @staticmethod
    def within(label: str, why: str, node: str | None = None) -> Problem:
        """`why` with a label before it, and with the facts that it may have."""
        inner = Problem(why, node=node)
        return inner if inner.location else inner._reworded(f"{label}: {why}")

    def located(self, at: Location) -> Problem:
        """The problem as a compiler says it: the file, line and column, the reason, and the line
        itself."""
        label = at.label and f"{at.label}: "
        problem = self._reworded(
            f"{at.file}:{at.line}:{at.column}: {label}{self.reason}\n{at.excerpt()}"
        )
        problem.location = at
        return problem

    def _reworded(self, message: str) -> Problem:
        problem = Problem(message)
        problem._take_facts(self)
        return problem

    def _take_facts(self, other: Problem) -> None:
        self.node, self.path, self.offset = other.node, other.path, other.offset
        self.location, self.reason, self.option = other.location, other.reason, other.option
        if self.code == "invalid":
            self.code = other.code


class Missing(Problem):
    """A problem that is no fault of the graph: something that this machine or the caller lacks.

    It refuses a run like any other, but `threadle check` lists it apart and passes.
    """

    code = "missing"


class Unwired(Problem):
    """A wire is missing, as is usual while a graph is being drawn."""

    code = "unwired"


class ThreadleError(Exception):
    """An error whose text names the cause and the fix."""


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
    `unavailable=True` says that the provider is down or out of credit, so another may take over.
    """

    def __init__(
        self, message: str, *, retry: bool = True, abort: bool = False, unavailable: bool = False
    ) -> None:
        super().__init__(message)
        self.retry = retry and not abort
        self.abort = abort
        self.unavailable = unavailable
        self.attachments: dict[str, object] = {}
        """Set by a wrapper: what the step began with that no input brought, for a fallback."""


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
