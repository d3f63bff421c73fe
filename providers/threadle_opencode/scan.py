"""A stored session's facts and charges."""

from __future__ import annotations

import hashlib
import re
from collections import Counter
from collections.abc import Iterator

from threadle import Charge, NotFound, Scan, SessionFacts, Source, StoredDatabase
from threadle.agents.stored import Bookmark
from threadle.sdk.transcripts.records import as_title
from threadle_opencode.rows import Row, checksum, messages, millis, parts

_SESSION = f"""
SELECT CAST(directory AS TEXT), CAST(title AS TEXT), CAST(parent_id AS TEXT),
    {millis("time_created")}, {millis("time_updated")}
FROM session WHERE id = ?
"""
_FIRST_TO_HOLD = """
SELECT CAST(id AS TEXT) FROM session s WHERE time_created < ?
    AND EXISTS (SELECT 1 FROM message WHERE session_id = s.id AND time_created = ?)
ORDER BY time_created LIMIT 1
"""
_UNTITLED = re.compile(r"(New|Child) session - \d{4}-")
_OWN_AGENTS = ("compaction", "summary", "title")


def scan(source: Source, bookmark: Bookmark) -> Scan:
    with StoredDatabase(source.path) as stored:
        rows = messages(stored, source.session)
        prompt = _first_prompt(stored, rows)
        facts = _facts(stored, source.session, rows, prompt)
    seen, ids, newest = bookmark or (0, None, 0)
    from_start = checksum(row.id for row in rows[:seen]) != ids
    if from_start:
        seen = 0
    # A response's row is filled in as it ends.
    news = {row.id for at, row in enumerate(rows) if at >= seen or row.updated >= newest}
    return Scan(
        facts,
        [charge for row, charge in _charges(rows, prompt) if row.id in news],
        [len(rows), checksum(row.id for row in rows), max((r.updated for r in rows), default=0)],
        from_start,
        [flaw for row in rows[seen:] for flaw in row.flaws],
    )


def _charges(rows: list[Row], prompt: str) -> Iterator[tuple[Row, Charge]]:
    """A fork gives its copies new ids but keeps their times, so a charge is named by those.

    How the session began tells it from another that had a response in the same millisecond.
    """
    opening = f"{rows[0].created if rows else 0} {prompt}"
    lineage = hashlib.blake2b(opening.encode(), digest_size=8).hexdigest()
    at_time: Counter[int] = Counter()
    for row in rows:
        at_time[row.created] += 1
        if not (row.info and row.is_response and (tokens := row.info.tokens)):
            continue
        output = (tokens.output or 0) + (tokens.reasoning or 0)
        counts = (tokens.input or 0, output, tokens.cache.read or 0, tokens.cache.write or 0)
        if any(counts) or row.info.cost:
            key = f"{lineage}:{row.created}:{at_time[row.created]}"
            # opencode gives a cost of zero for a model that it has no price for.
            usd = row.info.cost or None
            yield row, Charge(key, row.created, row.info.model or "unknown", *counts, usd)


def _first_prompt(stored: StoredDatabase, rows: list[Row]) -> str:
    said = (part for row in rows[:1] for part in parts(stored, row, []) if not part.synthetic)
    return next(filter(None, (part.text or part.prompt for part in said)), "")


def _facts(stored: StoredDatabase, session: str, rows: list[Row], prompt: str) -> SessionFacts:
    found = stored.rows(_SESSION, session)
    if not found:
        raise NotFound(f'opencode no longer has the session "{session}".')
    directory, title, parent, created, updated = found[0]
    inherited = [row for row in rows if row.created < created]
    origin = stored.rows(_FIRST_TO_HOLD, created, inherited[-1].created) if inherited else []
    infos = [row.info for row in reversed(rows) if row.info]
    agents = (info.agent or info.mode for info in infos)
    return SessionFacts(
        directory=directory or None,
        title=as_title(prompt if not title or _UNTITLED.match(title) else title),
        agent=next((agent for agent in agents if agent and agent not in _OWN_AGENTS), None),
        model=next((info.model for info in infos if info.model), None),
        parent=parent or None,
        forked_from=origin[0][0] if origin else None,
        created=created,
        updated=max([updated, *(row.updated for row in rows)]),
    )
