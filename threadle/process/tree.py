"""Finds and ends all that a child started. psutil is slow to load, so this is imported late."""

from __future__ import annotations

import contextlib
import os
import signal
from collections.abc import Collection, Iterable, Sequence

import psutil
import trio

from threadle.process.spawning import (
    INTERRUPTION,
    SUPERVISOR,
    TERMINATION,
    is_adopting,
    mark_variable,
    reap_later,
)

_SUPERVISOR_GRACE_S = 8.0
"""Longer than any escalation."""


async def end_owned(owner: str) -> None:
    """End all that is left of the processes started for `owner`."""
    orphans = []
    for child in psutil.Process().children() if is_adopting() else ():
        with contextlib.suppress(OSError):
            # A child in our own session came from the user's shell, as `tee` does in `>(tee)`.
            if os.getsid(child.pid) != os.getsid(0):
                orphans.append(child)
    await end_tree(owner, orphans)


async def end_piped(owner: str, *, but: Iterable[str] = ()) -> None:
    """End the programs other than agents that a crashed runner left, except those with a mark."""
    await end_tree(f"{owner}-piped", [], TERMINATION, but)


async def end_tree(
    mark: str,
    roots: list[psutil.Process],
    escalation: Sequence[tuple[int, float]] = INTERRUPTION,
    but: Iterable[str] = (),
) -> None:
    """Supervisors end their own descendants. The signals are for whatever is left then."""
    with trio.CancelScope(shield=True):
        spared = {mark_variable(each) for each in but}
        doomed = _family(mark, set(roots), spared)
        supervisors = [process for process in doomed if _supervised_marks(process)]
        _signal(supervisors, signal.SIGTERM)
        _signal(supervisors, signal.SIGCONT)
        await _wait_for(supervisors, _SUPERVISOR_GRACE_S)
        reap_later()
        for number, grace in escalation if doomed else ():
            # List before signalling: once a parent is gone, nothing links to its children.
            doomed = _family(mark, doomed, spared)
            if not doomed:
                return
            _signal(doomed, number)
            _signal(doomed, signal.SIGCONT)
            # A shell's background jobs ignore SIGINT, so only the roots are waited for then.
            await _wait_for(roots if roots and number == signal.SIGINT else doomed, grace)


def _signal(processes: Iterable[psutil.Process], number: int) -> None:
    for process in processes:
        with contextlib.suppress(psutil.Error):
            process.send_signal(number)


async def _wait_for(processes: Collection[psutil.Process], seconds: float) -> None:
    with trio.move_on_after(seconds):
        while any(map(_alive, processes)):
            await trio.sleep(0.01)


def has_processes(owner: str) -> bool:
    """Whether anything that was started for `owner` still runs."""
    return bool(_family(owner, set(), set()))


def in_session(leader: int) -> list[psutil.Process]:
    members = []
    for pid in psutil.pids():
        with contextlib.suppress(psutil.Error, OSError):
            if os.getsid(pid) == leader:
                members.append(psutil.Process(pid))
    return members


def _family(mark: str, known: set[psutil.Process], spared: set[str]) -> set[psutil.Process]:
    """The living among `known`, those that carry the mark, and all their descendants."""
    variable = mark_variable(mark)
    found = set(known)
    for pid in psutil.pids():
        with contextlib.suppress(psutil.Error, OSError):
            marks = _supervised_marks(process := psutil.Process(pid)) or process.environ()
            if variable in marks and spared.isdisjoint(marks):
                found.add(process)
    for process in list(found):
        with contextlib.suppress(psutil.Error):
            found.update(process.children(recursive=True))
    return {process for process in found if process.pid != os.getpid() and _alive(process)}


def _supervised_marks(process: psutil.Process) -> list[str]:
    """Nothing unless it is a supervisor."""
    with contextlib.suppress(psutil.Error, OSError):
        # The path that follows may be another installation's.
        if tuple((words := process.cmdline())[1 : len(SUPERVISOR)]) == SUPERVISOR[:-1]:
            return words[len(SUPERVISOR) + 1 :]
    return []


def _alive(process: psutil.Process) -> bool:
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.Error:
        return False


def with_argument(pid: int, argument: str) -> list[psutil.Process]:
    """The process with that pid, if it was started with this argument."""
    with contextlib.suppress(psutil.Error):
        if argument in (found := psutil.Process(pid)).cmdline():
            return [found]
    return []
