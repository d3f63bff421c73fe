"""Which threads are at work: a turn has begun and not ended, and its writer still lives."""

from __future__ import annotations

import contextlib
import fcntl
import os
from collections.abc import Callable
from pathlib import Path

from threadle import JsonLines, ThreadleError
from threadle.agents.stored import Bookmark, LiveStatus
from threadle.sdk.transcripts.files import entries_of
from threadle_codex.records import Line

_TURN_EVENTS = {"task_started": True, "task_complete": False, "turn_aborted": False}


def statuses(
    locks: Path, paths: Callable[[], dict[str, str]], followed: dict[str, Bookmark]
) -> dict[str, LiveStatus]:
    """`followed` is kept from call to call, so that each reads only the new lines."""
    lock_of = {entry.name.removesuffix(".lock"): entry.path for entry in entries_of(locks)}
    lock_of.pop(".coordination", None)
    rollouts = paths() if lock_of else {}
    before = dict(followed)
    followed.clear()
    found: dict[str, LiveStatus] = {}
    for thread in rollouts.keys() & lock_of.keys():
        with contextlib.suppress(ThreadleError):
            in_turn, followed[thread] = _follow(rollouts[thread], before.get(thread))
            # A probe holds the lock for an instant, so a thread that is starting is not probed.
            if in_turn and _is_held(lock_of[thread]):
                found[thread] = "running"
    return found


def _follow(rollout: str, bookmark: Bookmark) -> tuple[bool, Bookmark]:
    with JsonLines(rollout, bookmark) as lines:
        for line in lines.records(Line):
            if line.type == "event_msg" and (kind := line.kind(lines)) in _TURN_EVENTS:
                lines.state["in_turn"] = _TURN_EVENTS[kind]
        return lines.state.get("in_turn", False), lines.bookmark()


def _is_held(lock: str) -> bool:
    """The file outlives a killed writer; its lock does not."""
    try:
        file = os.open(lock, os.O_RDONLY | os.O_NONBLOCK)
    except OSError:
        return False
    try:
        fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except OSError as error:
        return isinstance(error, BlockingIOError)
    finally:
        os.close(file)
    return False
