"""Failures that are shown to users as a message, never as a traceback."""

from __future__ import annotations


class ThreadleError(Exception):
    """Its text names the cause and the fix."""


class UsageError(ThreadleError):
    """The command or call itself is wrong."""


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


class StepError(ThreadleError):
    """A step did not do its job.

    `retry=False` says that another attempt cannot go better. `abort=True` says that, if this
    fails the run, agent calls under way are ended rather than left to finish.
    """

    def __init__(self, message: str, *, retry: bool = True, abort: bool = False) -> None:
        super().__init__(message)
        self.retry = retry and not abort
        self.abort = abort


class FatalError(StepError):
    """Fails the run at once, whatever the node's policy for errors."""

    def __init__(self, message: str) -> None:
        super().__init__(message, abort=True)


class UsageLimit(StepError):
    """The provider takes no calls until `resets_at` (epoch seconds; None if it did not say)."""

    def __init__(self, message: str, resets_at: float | None = None) -> None:
        super().__init__(message, retry=False)
        self.resets_at = resets_at


class UnknownSession(StepError):
    """The session that a call was to continue does not exist."""

    def __init__(self, message: str) -> None:
        super().__init__(message, retry=False)


class SkipBranch(ThreadleError):
    """Turns the node red and starves what follows it, without counting as a failure."""
