"""Which sessions are at work. A killed run's rows look like a running one's, for ever."""

from __future__ import annotations

import contextlib
import functools
import time
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import psutil

from threadle import StoredDatabase
from threadle.agents.stored import LiveStatus
from threadle_opencode.rows import millis, newest_messages

RECENT_S = 10
"""A write this recent needs no process to vouch for it: a container's cannot be seen."""
_SILENCE_S = 600
_LONGEST_RESPONSE_S = 24 * 3600
_CLOCK_SLACK_S = 2
_MOST_QUEUED = 8

_CANDIDATES = """
SELECT CAST(id AS TEXT), directory FROM session s
WHERE EXISTS (SELECT 1 FROM message WHERE session_id = s.id AND time_created > ?)
"""
_LAST_PART = f"SELECT {millis('max(time_updated)')} FROM part WHERE message_id = ?"


class _Writer(NamedTuple):
    born: float
    directory: str


def statuses(database: Path) -> dict[str, LiveStatus]:
    writers = functools.cache(lambda: _writers(database))
    with StoredDatabase(database) as stored:
        candidates = stored.rows(_CANDIDATES, (time.time() - _LONGEST_RESPONSE_S) * 1000)
        return {
            session: "running"
            for session, directory in candidates
            if _is_running(stored, session, directory, writers)
        }


def _is_running(
    stored: StoredDatabase, session: str, directory: str, writers: Callable[[], list[_Writer]]
) -> bool:
    rows = newest_messages(stored, session, _MOST_QUEUED)
    response = next((row for row in rows if row.is_response), None)
    if response and response.info and response.info.time.completed is None:
        updated = max(response.updated, stored.rows(_LAST_PART, response.id)[0][0])
        silence = time.time() - updated / 1000
        # An opencode that is open on another project did not write this, unless it is a server.
        return silence < RECENT_S or any(
            writer.born <= response.created / 1000 + _CLOCK_SLACK_S
            and (silence < _SILENCE_S or writer.directory == directory)
            for writer in writers()
        )
    if not rows or not rows[0].info:
        return False
    # Between a prompt or a tool's result and the next response, no row is unfinished.
    awaits_response = rows[0].info.role == "user" or rows[0].info.finish == "tool-calls"
    return awaits_response and time.time() - rows[0].updated / 1000 < RECENT_S and bool(writers())


def _writers(database: Path) -> list[_Writer]:
    path = str(database.resolve())
    found = []
    for process in psutil.process_iter():
        with contextlib.suppress(psutil.Error, OSError):
            is_opencode = "opencode" in process.name().lower()
            if is_opencode and any(file.path == path for file in process.open_files()):
                found.append(_Writer(process.create_time(), process.cwd()))
    return found
