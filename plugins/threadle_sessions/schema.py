"""The two databases. Times are epoch milliseconds."""

from threadle import Usage
from threadle_sessions.database import Database

SLOT_MS = 15 * 60_000
"""Usage is summed by quarter hours, since a day begins on one in every time zone."""

_COUNTS = (
    "input INTEGER, output INTEGER, cache_read INTEGER, cache_write INTEGER, usd REAL, "
    "cache_write_1h INTEGER"
)
_TERMS = (
    "web_searches INTEGER NOT NULL DEFAULT 0",
    "mode TEXT NOT NULL DEFAULT ''",
    "context INTEGER NOT NULL DEFAULT 0",
)
_USAGE = f"model TEXT, {_COUNTS}, {', '.join(_TERMS)}"
USAGE = ", ".join(Usage._fields)
"""The columns that hold the fields of `Usage`."""

_TO_VERSION_2 = "".join(
    f"ALTER TABLE {table} ADD {column};"
    for table in ("charges", "reports", "sums")
    for column in _TERMS
)
# The stores and the journal are read again, for what version 1 did not take from them.
_TO_VERSION_2 += """
    ALTER TABLE charges ADD is_sum INTEGER NOT NULL DEFAULT 0;
    UPDATE charges SET is_sum = 1 WHERE id GLOB 'unlisted:*';
    UPDATE sessions SET stamp = iif(stamp IS NULL, NULL, ''), bookmark = NULL;
    INSERT OR IGNORE INTO stale SELECT number FROM sessions;
    -- A call that continued one of the user's sessions worked there. Its job may be pruned by now.
    UPDATE calls SET directory = coalesce((
        SELECT directory FROM sessions WHERE provider = calls.provider AND id = calls.session
    ), directory)
    WHERE (provider, session) NOT IN (
        SELECT provider, session FROM calls WHERE began AND session IS NOT NULL);
    DELETE FROM notes WHERE name = 'journal'
"""

LEDGER = Database(
    "index.db",
    2,
    f"""
    CREATE TABLE sessions (
        number INTEGER PRIMARY KEY, provider TEXT NOT NULL, id TEXT NOT NULL,
        path BLOB, stamp TEXT, size INTEGER,
        here INTEGER NOT NULL,  -- Its provider's reader lists it.
        forgotten INTEGER NOT NULL DEFAULT 0,
        directory TEXT, agent TEXT, model TEXT, parent TEXT, forked_from TEXT,
        created INTEGER, updated INTEGER,
        first_updated INTEGER,  -- `updated` when it was first read.
        title TEXT, flaws TEXT, bookmark TEXT,
        UNIQUE (provider, id));
    CREATE INDEX sessions_by_stamp ON sessions (provider, id, stamp) WHERE here;
    CREATE INDEX sessions_by_parent ON sessions (provider, parent) WHERE parent IS NOT NULL;
    CREATE INDEX sessions_with_flaws ON sessions (updated) WHERE flaws IS NOT NULL;

    CREATE TABLE charges (
        provider TEXT NOT NULL, session INTEGER NOT NULL, id TEXT NOT NULL,
        time INTEGER, {_USAGE}, is_sum INTEGER NOT NULL DEFAULT 0,
        call INTEGER,  -- The workflow's call that made it.
        UNIQUE (id, provider));
    CREATE INDEX charges_by_session ON charges (session);

    CREATE TABLE calls (
        number INTEGER PRIMARY KEY, job TEXT NOT NULL, place INTEGER NOT NULL,
        workflow TEXT, directory TEXT, provider TEXT, session TEXT,
        began INTEGER,  -- The session, where others continue one.
        running INTEGER, started INTEGER, ended INTEGER,
        counts INTEGER NOT NULL DEFAULT 1,  -- Its own report does, in place of its charges.
        UNIQUE (job, place, started));  -- A job resumed from a backup uses its places again.
    CREATE INDEX calls_by_session ON calls (provider, session);
    CREATE INDEX running_calls ON calls (job) WHERE running;
    CREATE TABLE reports (call INTEGER NOT NULL, {_USAGE}, silent INTEGER);
    CREATE INDEX reports_by_call ON reports (call);

    CREATE TABLE sums (session INTEGER NOT NULL, call INTEGER, slot INTEGER, {_USAGE});
    CREATE INDEX sums_by_session ON sums (session);
    CREATE TABLE stale (session INTEGER PRIMARY KEY);  -- Whose sums are to be made again.
    CREATE TRIGGER charge_changed AFTER UPDATE OF session ON charges BEGIN
        INSERT INTO stale VALUES (old.session) ON CONFLICT DO NOTHING;
    END;

    CREATE TABLE outlines (session INTEGER PRIMARY KEY, data TEXT NOT NULL);
    CREATE TABLE notes (name TEXT PRIMARY KEY, data TEXT NOT NULL)
    """,
    "Move it aside to start a new one. That reads the agents' stores again, but lacks the usage "
    "of deleted transcripts and pruned jobs, and indexes forgotten sessions anew.",
    (_TO_VERSION_2,),
)

TEXTS = Database(
    "search.db",
    1,
    """
    CREATE TABLE sources (
        number INTEGER PRIMARY KEY, provider TEXT NOT NULL, id TEXT NOT NULL,
        stamp TEXT, size INTEGER, length INTEGER, bookmark TEXT, UNIQUE (provider, id));
    CREATE TABLE messages (
        number INTEGER PRIMARY KEY,  -- Grows with time, and is the row in `texts`.
        source INTEGER NOT NULL, place INTEGER, role TEXT, time INTEGER);
    CREATE INDEX messages_by_source ON messages (source);
    CREATE VIRTUAL TABLE texts USING fts5(
        text, columnsize = 0, tokenize = 'unicode61 remove_diacritics 2')
    """,
    "Delete it: it is built again from the agents' stores.",
)
