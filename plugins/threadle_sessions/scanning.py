"""Takes the stores' sessions and charges into the ledger."""

from __future__ import annotations

import contextlib
import json
import os
import sqlite3
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from threadle import Charge, SessionFacts, SessionReader, Source
from threadle_sessions.backlog import Task
from threadle_sessions.database import storable, writing
from threadle_sessions.schema import USAGE

_COMMIT_EVERY_S = 1
_MOST_FLAWS = 20
_MOST_TITLE_CHARS = 300
_MOST_TOKENS = 1 << 36
LATEST_TIME = 200_000_000_000_000

_STORE_SESSION = """
INSERT INTO sessions (
    provider, id, path, stamp, size, here, directory, title, agent, model, parent, forked_from,
    created, updated, first_updated, flaws, bookmark)
VALUES (?1, ?2, ?3, ?4, ?5, 1, ?6, ?7, ?8, ?9, ?10, ?11, ?12, ?13, ?13, ?14, ?15)
ON CONFLICT (provider, id) DO UPDATE SET
    path = ?3, stamp = ?4, size = ?5, here = 1, directory = coalesce(?6, directory), title = ?7,
    agent = ?8, model = ?9, parent = ?10, forked_from = ?11,
    created = coalesce(min(?12, created), ?12, created), updated = ?13,
    first_updated = coalesce(first_updated, ?13), flaws = ?14, bookmark = ?15
RETURNING number
"""
# A copy of a session's history may have its times too. Then the original is the one in which a
# workflow's call was under way, or is not known as a fork, or had stopped first when first read.
STORE_CHARGE = f"""
INSERT INTO charges (provider, session, id, time, {USAGE}, is_sum)
VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, nullif(?, 0), ?, ?, ?, ?, ?)
ON CONFLICT (id, provider) DO UPDATE SET
    input = max(input, excluded.input), output = max(output, excluded.output),
    cache_read = max(cache_read, excluded.cache_read),
    cache_write = max(cache_write, excluded.cache_write),
    cache_write_1h = max(cache_write_1h, excluded.cache_write_1h),
    web_searches = max(web_searches, excluded.web_searches),
    mode = max(mode, excluded.mode), context = max(context, excluded.context),
    model = iif(instr(excluded.model, model), excluded.model, model),  -- Its fuller name.
    usd = coalesce(max(usd, excluded.usd), usd, excluded.usd), time = min(time, excluded.time),
    session = (
        SELECT sessions.number FROM sessions LEFT JOIN calls ON calls.provider = sessions.provider
        AND calls.session = sessions.id AND excluded.time BETWEEN started AND ended
        WHERE sessions.number IN (charges.session, excluded.session)
        ORDER BY job IS NULL, created NULLS LAST, forked_from IS NOT NULL, first_updated,
        sessions.id LIMIT 1)
"""
_INHERIT_FORGETTING = """
UPDATE sessions SET forgotten = 1, title = NULL, flaws = NULL, bookmark = NULL
WHERE number IN stale AND NOT forgotten AND EXISTS (
    SELECT 1 FROM sessions AS above
    WHERE above.provider = sessions.provider AND above.id = sessions.parent AND above.forgotten)
"""


class Scanned(NamedTuple):
    source: tuple[str, str, bytes, str, int]
    facts: SessionFacts
    flaws: list[str]
    bookmark: str | None
    from_start: bool
    charges: list[tuple[Any, ...]]
    """Plain tuples are quick to pass between processes."""


def changed_sources(
    db: sqlite3.Connection,
    provider: str,
    reader: SessionReader,
    sources: Sequence[Source],
    folders: Sequence[Path],
) -> list[Task]:
    """What is to be read. Sessions that are no longer listed are noted as such."""
    cursor = db.execute("SELECT id, stamp FROM sessions WHERE provider = ? AND here", [provider])
    cursor.row_factory = None
    stamps = dict(cursor)
    tasks = []
    for session, source in {source.session: source for source in sources}.items():
        if stamps.pop(session, None) != source.stamp:
            bookmark, size = db.execute(
                "SELECT bookmark, size FROM sessions WHERE provider = ? AND id = ?",
                [provider, storable(session)],
            ).fetchone() or (None, 0)
            tasks.append(Task.of(provider, reader, source, json.loads(bookmark or "null"), size))
    if stamps:
        _note_missing(db, provider, list(stamps), folders)
    return tasks


def _note_missing(
    db: sqlite3.Connection, provider: str, sessions: list[str], folders: Sequence[Path]
) -> None:
    with writing(db):
        for session in sessions:
            ((number, stored),) = db.execute(
                "UPDATE sessions SET here = 0 WHERE provider = ? AND id = ? RETURNING number, path",
                [provider, session],
            ).fetchall()
            path = Path(os.fsdecode(stored))
            # Otherwise it is in a store that other environment variables would point to.
            if any(map(path.is_relative_to, folders)) or not os.path.lexists(path):
                db.execute("UPDATE sessions SET stamp = NULL WHERE number = ?", [number])
                drop_text(db, number)


def drop_text(db: sqlite3.Connection, number: int) -> None:
    """A reader's bookmarks may hold the title."""
    clear = "UPDATE sessions SET title = NULL, flaws = NULL, bookmark = NULL WHERE number = ?"
    db.execute(clear, [number])
    db.execute("DELETE FROM outlines WHERE session = ?", [number])


def scan(task: Task) -> Scanned:
    source = task.source
    (source.session + source.stamp).encode()  # Raises if they cannot be stored.
    found = task.reader.scan(source, task.bookmark)
    charges = _charges(found.charges)
    flaws = [storable(flaw) for flaw in found.flaws]
    if odd := len(found.charges) - len(charges):
        flaws.append(f"{odd} response(s) with an impossible time or count")
    bookmark = json.dumps(found.bookmark) if found.flaws_last or not flaws else None
    place = (task.provider, source.session, os.fsencode(source.path), source.stamp, source.size)
    from_start = found.from_start or task.bookmark is None
    return Scanned(place, _facts(found.facts), flaws, bookmark, from_start, charges)


def plausible_time(epoch_ms: int | None) -> int | None:
    return epoch_ms if epoch_ms is not None and 0 <= epoch_ms < LATEST_TIME else None


def _facts(facts: SessionFacts) -> SessionFacts:
    title = facts.title and facts.title[:_MOST_TITLE_CHARS]
    texts = (facts.directory, title, facts.agent, facts.model, facts.parent, facts.forked_from)
    times = map(plausible_time, (facts.created, facts.updated))
    return SessionFacts._make([*(text and storable(text) for text in texts), *times])


def _charges(found: Sequence[Charge]) -> list[tuple[Any, ...]]:
    if not "".join([c.id + c.model + c.mode for c in found]).isascii():
        found = [
            c._replace(id=storable(c.id), model=storable(c.model), mode=storable(c.mode))
            for c in found
        ]
    # Zero is an unknown cost: tools record it for a model without a price, and None binds slowly.
    return [
        (key, at, model, new, out, read, write, usd or 0.0, hour, web, mode, context, int(is_sum))
        for key, at, model, new, out, read, write, usd, hour, web, mode, context, is_sum in found
        if 0 <= new | out | read | write | hour | web | context < _MOST_TOKENS
        and 0 <= at < LATEST_TIME
        and (usd is None or 0 <= usd < _MOST_TOKENS)
    ]


@contextlib.contextmanager
def storing(db: sqlite3.Connection) -> Iterator[Callable[[list[tuple[Task, Scanned]]], None]]:
    """Commits once a second: each commit writes most of the charges' index again."""
    due = time.monotonic() + _COMMIT_EVERY_S

    def store(batch: list[tuple[Task, Scanned]]) -> None:
        nonlocal due
        for _, scanned in batch:
            _store(db, scanned)
        if time.monotonic() > due:
            _inherit_forgetting(db)
            db.execute("COMMIT")
            db.execute("BEGIN IMMEDIATE")
            due = time.monotonic() + _COMMIT_EVERY_S

    with writing(db):
        yield store
        _inherit_forgetting(db)


def _inherit_forgetting(db: sqlite3.Connection) -> None:
    """Forget the subagents that a session starts after it was forgotten, at any depth."""
    while db.execute(_INHERIT_FORGETTING).rowcount:
        pass


def _store(db: sqlite3.Connection, scanned: Scanned) -> None:
    provider, session = scanned.source[:2]
    forgotten = db.execute(
        "SELECT 1 FROM sessions WHERE provider = ? AND id IN (?, ?) AND forgotten",
        [provider, session, scanned.facts.parent],
    ).fetchall()
    # Such text is never written, since free space in a page would keep it.
    facts = scanned.facts._replace(title=None) if forgotten else scanned.facts
    texts = (None, None) if forgotten else (_all_flaws(db, scanned), scanned.bookmark)
    ((number,),) = db.execute(_STORE_SESSION, [*scanned.source, *facts, *texts]).fetchall()
    db.execute("INSERT OR IGNORE INTO stale VALUES (?)", [number])
    owner = (provider, number)
    if sums := [(charge[0], provider) for charge in scanned.charges if charge[-1]]:
        db.executemany("DELETE FROM charges WHERE id = ? AND provider = ?", sums)
    db.executemany(STORE_CHARGE, [owner + charge for charge in scanned.charges])


def _all_flaws(db: sqlite3.Connection, scanned: Scanned) -> str | None:
    flaws = scanned.flaws
    if not scanned.from_start:
        query = "SELECT flaws FROM sessions WHERE provider = ? AND id = ?"
        ((earlier,),) = db.execute(query, scanned.source[:2]).fetchall()
        flaws = json.loads(earlier or "[]") + flaws
    if len(flaws) > _MOST_FLAWS:
        flaws = [*flaws[:_MOST_FLAWS], "and more"]
    return json.dumps(flaws) if flaws else None
