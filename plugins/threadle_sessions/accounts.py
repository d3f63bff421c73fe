"""Joins workflows' calls with the stores' charges, so that each response counts once.

A call appears twice: in the journal, as its own report, and in its agent's store, as the charges
that its session and that session's subagents got while it ran. The one with more tokens counts.
The report wins a tie if it has the provider's own dollars.
"""

from __future__ import annotations

import json
import sqlite3

from threadle import App, Usage
from threadle.agents.pricing import Pricer
from threadle.sdk.spending import CallUsage, call_usage_since
from threadle_sessions.database import storable, writing
from threadle_sessions.schema import SLOT_MS, USAGE
from threadle_sessions.totals import APART, SUMS

TOKENS = "total(input + output + cache_read + cache_write)"
_SAME_CALL = "job = ? AND place = ? AND started = ?"
_KNOWN_CALL = f"""
SELECT running, {TOKENS}, count(usd) > 0 FROM calls LEFT JOIN reports ON call = number
WHERE {_SAME_CALL} GROUP BY number
"""
_PROMPT = "iif(context OR is_sum, context, input + cache_read + cache_write)"
_PASSED = " ".join(
    f"WHEN {_PROMPT} > {limit} AND model LIKE '%{named}%' THEN {limit + 1}"
    for limit, named in Pricer.context_limits.items()
)
_MAKE_SUMS = f"""
INSERT INTO sums (session, call, slot, {USAGE})
SELECT session, call, slot, {SUMS} FROM (
    SELECT session, call, time / {SLOT_MS} AS slot, {USAGE.removesuffix("context")}
    CASE WHEN {_PROMPT} <= {min(Pricer.context_limits)} THEN 0 {_PASSED} ELSE 0 END AS context
    FROM charges WHERE session IN stale
    AND NOT (is_sum AND input + output + cache_read + cache_write + web_searches = 0)
) GROUP BY session, call, slot, {APART}
"""
_FAMILY = """
WITH RECURSIVE
    above(id) AS (
        SELECT ?2 UNION
        SELECT parent FROM above CROSS JOIN sessions USING (id) WHERE provider = ?1 AND ?3),
    below(id) AS (
        SELECT id FROM above UNION
        SELECT sessions.id FROM below CROSS JOIN sessions ON provider = ?1 AND parent = below.id)
SELECT number, id FROM below CROSS JOIN sessions USING (id) WHERE provider = ?1
"""


def family(
    db: sqlite3.Connection, provider: str, session: str, *, whole: bool = False
) -> dict[int, str]:
    """A session and its subagents at any depth, by number; `whole` starts from its top."""
    return dict(db.execute(_FAMILY, [provider, session, whole]).fetchall())


def take_in_calls(app: App, db: sqlite3.Connection) -> None:
    noted = db.execute("SELECT data FROM notes WHERE name = 'journal'").fetchone()
    mark = noted and json.loads(noted[0])
    unfinished = [job for (job,) in db.execute("SELECT DISTINCT job FROM calls WHERE running")]
    calls, reached = call_usage_since(app.home, mark, unfinished)
    if calls or reached != mark:
        with writing(db):
            for call in calls:
                store_call(db, call)
            db.execute("REPLACE INTO notes VALUES ('journal', ?)", [json.dumps(reached)])


def store_call(db: sqlite3.Connection, call: CallUsage, *, from_backup: bool = False) -> None:
    """A backup may have caught it under way. So of two accounts of it, the fuller one counts."""
    key = [call.job, call.number, call.started]
    used = [usage for usage in call.usage or () if not usage.is_empty or usage.usd is not None]
    theirs = (sum(usage.tokens for usage in used), any(usage.usd is not None for usage in used))
    for running, *ours in db.execute(_KNOWN_CALL, key).fetchall():
        if theirs > tuple(ours):
            db.execute(f"UPDATE calls SET ended = NULL WHERE {_SAME_CALL}", key)
        elif from_backup or (theirs < tuple(ours) and not running):
            return
    mark_stale = (
        "INSERT OR IGNORE INTO stale SELECT sessions.number FROM calls CROSS JOIN sessions "
        f"ON sessions.provider = calls.provider AND id = session WHERE {_SAME_CALL}"
    )
    db.execute(mark_stale, key)  # It may have been in another session so far.
    ((number,),) = db.execute(
        "INSERT INTO calls VALUES (NULL, ?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10, 1) "
        "ON CONFLICT (job, place, started) DO UPDATE SET directory = ?4, session = ?6, began = ?7, "
        "running = ?8, ended = coalesce(ended, ?10), counts = 1 RETURNING number",
        [
            call.job,
            call.number,
            storable(call.workflow),
            storable(call.directory),
            call.provider,
            call.session and storable(call.session),
            call.session != call.continued,
            call.running,
            call.started,
            call.ended,
        ],
    ).fetchall()
    db.execute(mark_stale, key)
    silent = not (used or call.running or call.usage == [])
    db.execute("DELETE FROM reports WHERE call = ?", [number])
    db.executemany(
        f"INSERT INTO reports (call, silent, {USAGE}) VALUES (?, ?{', ?' * len(Usage._fields)})",
        [
            (
                number,
                silent,
                *usage._replace(model=storable(usage.model), mode=storable(usage.mode)),
            )
            for usage in ([Usage(call.model or "")] if silent else used)
        ],
    )


def settle(db: sqlite3.Connection) -> None:
    """Make the stale sums again."""
    if not db.execute("SELECT 1 FROM stale").fetchone():
        return
    with writing(db):
        done: set[int] = set()
        for number, provider, session in db.execute(
            "SELECT number, provider, id FROM stale CROSS JOIN sessions ON number = session "
            "WHERE EXISTS (SELECT 1 FROM calls WHERE calls.provider = sessions.provider)"
        ).fetchall():
            if number not in done:
                done.update(members := family(db, provider, session, whole=True))
                _match_calls(db, provider, members)
        db.execute("DELETE FROM sums WHERE session IN stale")
        db.execute(_MAKE_SUMS)
        db.execute("DELETE FROM stale")


def _match_calls(db: sqlite3.Connection, provider: str, members: dict[int, str]) -> None:
    ours = f"session IN ({','.join(map(str, members))})"
    calls = db.execute(
        "SELECT number, started, ended FROM calls WHERE provider = ? "
        "AND session IN (SELECT value FROM json_each(?)) ORDER BY started",
        [provider, json.dumps(list(members.values()))],
    ).fetchall()
    if not db.execute(f"UPDATE charges SET call = NULL WHERE {ours} AND call").rowcount + len(
        calls
    ):
        return
    db.executemany(
        f"UPDATE charges SET call = ? WHERE {ours} AND time BETWEEN ? AND coalesce(?, time)", calls
    )
    stored = dict(db.execute(f"SELECT call, {TOKENS} FROM charges WHERE {ours} GROUP BY call"))
    db.executemany(
        f"UPDATE calls SET counts = NOT ?2 OR (SELECT ({TOKENS}, count(usd)) > (?2, 0) "
        "FROM reports WHERE call = ?1) WHERE number = ?1",
        [(call, stored.get(call, 0)) for call, _, _ in calls],
    )
    db.executemany("INSERT OR IGNORE INTO stale VALUES (?)", [[number] for number in members])
