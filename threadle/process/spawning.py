"""Starts a child in a session of its own, with its marks."""

from __future__ import annotations

import contextlib
import ctypes
import os
import re
import signal
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path

import trio

from threadle.errors import StepError
from threadle.process.variables import PASSED_ON

MARK = "THREADLE_MARK_"
SUPERVISOR = (
    "-I",
    "-S",
    "-c",
    # An import, since Python would compile a script anew each time.
    "import sys; sys.path.append(sys.argv[1]); import supervisor; supervisor.main()",
    str(Path(__file__).parent),
)
"""Python's arguments for a supervisor. Its marks follow, since macOS may hide an environment."""

# SIGINT comes first because agent CLIs answer it by reporting their cost and saving the session.
# SIGKILL comes twice for what was forked between the listing and the signal.
INTERRUPTION = ((signal.SIGINT, 2.0), (signal.SIGTERM, 1.5), *[(signal.SIGKILL, 1.0)] * 2)
TERMINATION = ((signal.SIGTERM, 5.0), *INTERRUPTION[2:])
_PR_SET_CHILD_SUBREAPER = 36

_adopting = False
_unreaped: list[trio.Process] = []


async def spawn(
    argv: Sequence[str], cwd: str, env: Mapping[str, str], marks: Iterable[str], **stdio: object
) -> trio.Process:
    try:
        child: trio.Process = await trio.lowlevel.open_process(  # type: ignore[call-overload]
            argv, cwd=cwd, env=marked(env, cwd, marks), start_new_session=True, **stdio
        )
    except (OSError, ValueError) as error:
        raise StepError(f"cannot start {argv[0]}: {error}", retry=False) from error
    return child


def marked(env: Mapping[str, str], cwd: str, marks: Iterable[str]) -> dict[str, str]:
    # Some programs trust $PWD over their real directory.
    return {**env, "PWD": cwd, **{mark_variable(mark): "1" for mark in marks}, **PASSED_ON.get()}


def reap_later(*children: trio.Process) -> None:
    """Take over children that go on for now, and reap those that have ended since the last call."""
    _unreaped[:] = [child for child in (*_unreaped, *children) if child.poll() is None]


async def reap(child: trio.Process | None) -> None:
    if child is not None:
        with trio.move_on_after(1, shield=True):
            await child.wait()


def mark_variable(mark: str) -> str:
    # One variable for each mark, so that a run started by an agent keeps the outer run's too.
    return MARK + re.sub(r"[^A-Za-z0-9]", "_", mark)


def started_by_a_job() -> bool:
    """Whether this process descends from an agent or a program that some job runs."""
    return any(name.startswith(MARK) for name in os.environ)


@contextlib.contextmanager
def adopting_orphans(adopt: bool = True) -> Iterator[None]:
    """On Linux, let `end_owned` find even an orphan that has cleared its environment.

    Only for a process that runs a single job, since such an orphan shows no owner.
    """

    def switch(on: bool) -> None:
        global _adopting
        _adopting = on
        if sys.platform == "linux":
            ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, int(on), 0, 0, 0)

    before = _adopting
    switch(adopt)
    try:
        yield
    finally:
        switch(before)


def is_adopting() -> bool:
    return _adopting


def may_have_descendants() -> bool:
    """A quick way to spare a scan: an adopter with no child has no descendant."""
    if _adopting and sys.platform == "linux":
        try:
            os.waitid(os.P_ALL, 0, os.WEXITED | os.WNOHANG | os.WNOWAIT)
        except ChildProcessError:
            return False
    return True
