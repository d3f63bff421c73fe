"""What a call needs from opencode's database, which also holds credentials."""

from __future__ import annotations

import json
import os
from pathlib import Path
from typing import Any

from threadle import AgentRequest, StoredDatabase, ThreadleError

_OF_JOB = "threadle/{}/opencode.db"
_RESPONSES = """
WITH RECURSIVE family(id) AS (
    VALUES (?) UNION SELECT session.id FROM session JOIN family ON session.parent_id = family.id
)
SELECT id, session_id, data FROM message
WHERE session_id IN family AND time_created BETWEEN ? AND ?
ORDER BY time_created, id
"""
_FAILED_TOOLS = """
SELECT message_id, data FROM part WHERE message_id IN (SELECT value FROM json_each(?))
AND instr(data, '"status":"error"')
"""


class Unreadable(Exception):
    """The database is there, but locked or of a layout that we do not know."""


def data_folder() -> Path:
    return Path(os.environ.get("XDG_DATA_HOME") or Path.home() / ".local/share", "opencode")


def database() -> Path:
    return data_folder() / (os.environ.get("OPENCODE_DB") or "opencode.db")


def database_of(request: AgentRequest) -> Path:
    """A job's sandboxes have their own, since the user's holds every project's sessions."""
    return data_folder() / _OF_JOB.format(request.job_id) if request.sandboxed else database()


def databases() -> list[Path]:
    return [database(), *sorted(data_folder().glob(_OF_JOB.format("*")))]


def session_directory(path: Path, session: str) -> str | None:
    rows = _query(path, "SELECT directory FROM session WHERE id = ?", session)
    return rows[0][0] if rows else None


def responses(
    path: Path, session: str, since: float, until: float
) -> list[tuple[str, dict[str, Any]]]:
    """The assistant messages of a session and its subagents, each with its session's id."""
    rows = _query(path, _RESPONSES, session, int(since * 1000), until * 1000)
    messages = [(owner, {**json.loads(data), "id": message}) for message, owner, data in rows]
    # opencode prints nothing of a subagent's tools.
    if theirs := {data["id"]: data for owner, data in messages if owner != session}:
        for message, part in _query(path, _FAILED_TOOLS, json.dumps(list(theirs))):
            theirs[message].setdefault("failed_tools", []).append(json.loads(part))
    return [(owner, data) for owner, data in messages if data.get("role") == "assistant"]


def _query(path: Path, sql: str, *values: object) -> list[Any]:
    if not path.is_file():
        return []
    try:
        with StoredDatabase(path) as stored:
            return stored.rows(sql, *values)
    except ThreadleError as error:
        raise Unreadable(str(error)) from error
