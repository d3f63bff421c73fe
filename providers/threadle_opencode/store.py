"""What a call needs from opencode's database, which also holds credentials."""

from __future__ import annotations

import json
import os
from pathlib import Path
from typing import Any

from threadle import StoredDatabase, ThreadleError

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


def database() -> Path:
    data = Path(os.environ.get("XDG_DATA_HOME") or Path.home() / ".local/share")
    return data / "opencode" / (os.environ.get("OPENCODE_DB") or "opencode.db")


def session_directory(session: str) -> str | None:
    rows = _query("SELECT directory FROM session WHERE id = ?", session)
    return rows[0][0] if rows else None


def responses(session: str, since: float, until: float) -> list[tuple[str, dict[str, Any]]]:
    """The assistant messages of a session and its subagents, each with its session's id."""
    rows = _query(_RESPONSES, session, int(since * 1000), until * 1000)
    messages = [(owner, {**json.loads(data), "id": message}) for message, owner, data in rows]
    # opencode prints nothing of a subagent's tools.
    if theirs := {data["id"]: data for owner, data in messages if owner != session}:
        for message, part in _query(_FAILED_TOOLS, json.dumps(list(theirs))):
            theirs[message].setdefault("failed_tools", []).append(json.loads(part))
    return [(owner, data) for owner, data in messages if data.get("role") == "assistant"]


def _query(sql: str, *values: object) -> list[Any]:
    if not database().is_file():
        return []
    try:
        with StoredDatabase(database()) as stored:
            return stored.rows(sql, *values)
    except ThreadleError as error:
        raise Unreadable(str(error)) from error
