"""The usage ledger in a backup: counts, and what was forgotten. It holds no title and no text."""

from __future__ import annotations

import sqlite3
from collections.abc import Iterator
from typing import Annotated, Any, NamedTuple

import msgspec

from threadle import App, BackupPart, Refused, Usage
from threadle.graph.json_file import version_problem
from threadle.sdk.spending import CallUsage
from threadle_sessions.accounts import TOKENS, settle, store_call, take_in_calls
from threadle_sessions.backlog import quietly, turn
from threadle_sessions.database import lock_folder, writing
from threadle_sessions.forgetting import forget_families
from threadle_sessions.index import Index
from threadle_sessions.scanning import LATEST_TIME, STORE_CHARGE
from threadle_sessions.schema import USAGE

_VERSION = 2
ROWS_IN_A_PART = 50_000

_Count = Annotated[int, msgspec.Meta(ge=0, lt=1 << 47)]
_Time = Annotated[int, msgspec.Meta(ge=0, lt=LATEST_TIME)]
_Dollars = Annotated[float, msgspec.Meta(ge=0)] | None
_Text = str | None


class _Session(msgspec.Struct, array_like=True):
    provider: str
    id: str
    forgotten: _Count
    directory: _Text
    agent: _Text
    model: _Text
    parent: _Text
    forked_from: _Text
    created: _Time | None
    updated: _Time | None
    first_updated: _Time | None


class _Report(NamedTuple):
    model: str
    input: _Count
    output: _Count
    cache_read: _Count
    cache_write: _Count
    usd: _Dollars
    silent: _Count
    """The call reported nothing."""
    cache_write_1h: _Count = 0
    web_searches: _Count = 0
    mode: str = ""
    context: _Count = 0


class _Call(msgspec.Struct, array_like=True):
    job: str
    place: _Count
    workflow: str
    directory: str
    provider: str
    session: _Text
    began: _Count
    started: _Time
    ended: _Time | None
    reports: list[_Report]


class _Charge(NamedTuple):
    """Version 1 lacks the fields that have defaults."""

    provider: str
    session: str
    id: str
    time: _Time
    model: _Text
    input: _Count
    output: _Count
    cache_read: _Count
    cache_write: _Count
    usd: _Dollars
    cache_write_1h: _Count
    web_searches: _Count = 0
    mode: str = ""
    context: _Count = 0
    is_sum: _Count | None = None


class _Part(msgspec.Struct, rename="camel"):
    schema_version: int
    calls: list[_Call] = []
    sessions: list[_Session] = []
    charges: list[_Charge] = []


class _Head(msgspec.Struct, rename="camel"):
    schema_version: Any = None


_SESSION_FIELDS = ", ".join(_Session.__struct_fields__)
# Whose a charge is depends on the calls and the sessions, so those come first.
_TABLES = {
    "calls": "SELECT job, place, workflow, directory, provider, session, began, started, "
    "coalesce(ended, iif(running, strftime('%s') * 1000 + 1000, NULL)), number FROM calls "
    "ORDER BY number",
    "sessions": f"SELECT {_SESSION_FIELDS} FROM sessions ORDER BY number",
    "charges": f"SELECT charges.provider, sessions.id, charges.id, time, charges.{USAGE}, is_sum "
    "FROM sessions CROSS JOIN charges ON session = number ORDER BY number, charges.rowid",
}
_REPORTS = f"SELECT {', '.join(_Report._fields)} FROM reports WHERE call = ?"

_STATE = f"""
SELECT (SELECT count(*) + total(forgotten) FROM sessions), (SELECT count(*) FROM calls),
    (SELECT {TOKENS} + count(usd) FROM reports), count(*), {TOKENS}, count(usd) FROM charges
"""


def save(app: App, with_secrets: bool) -> Iterator[BackupPart]:
    with Index(app) as index:
        # The agents' stores may not go along to where this is restored.
        index.update()
        for problem in index.problems:
            yield BackupPart("", None, problem)
        db = index.db
        db.row_factory = None
        db.execute("BEGIN")
        for table, select in _TABLES.items():
            cursor, number = db.execute(select), 0
            while rows := cursor.fetchmany(ROWS_IN_A_PART):
                if table == "calls":
                    rows = [(*row[:-1], db.execute(_REPORTS, row[-1:]).fetchall()) for row in rows]
                content = msgspec.json.encode({"schemaVersion": _VERSION, table: rows})
                yield BackupPart(f"{table}-{(number := number + 1)}.json", content)


def restore(app: App, content: bytes) -> None:
    """Each row has the key that the ledger counts it once by."""
    try:
        version = msgspec.json.decode(content, type=_Head).schema_version
        if problem := version_problem({"schemaVersion": version}, _VERSION):
            raise Refused(problem)
        part = msgspec.json.decode(content, type=_Part)
    except msgspec.DecodeError as error:
        raise Refused(f"it is not a ledger as threadle writes one: {error}") from None
    with Index(app) as index, turn(lock_folder(app, "index"), quietly, wait=True):
        db = index.db
        take_in_calls(app, db)
        before = tuple(db.execute(_STATE).fetchone())
        with writing(db):
            for call in part.calls:
                _merge_call(db, call)
            to_forget = [each for each in part.sessions if _merge_session(db, each)]
            _merge_charges(db, part.charges)
        if to_forget:
            forget_families(index, [(each.provider, each.id) for each in to_forget])
        settle(db)
        if tuple(db.execute(_STATE).fetchone()) == before:
            raise Refused("it has nothing new")


def _merge_call(db: sqlite3.Connection, call: _Call) -> None:
    usage = [Usage(*(getattr(report, name) for name in Usage._fields)) for report in call.reports]
    silent = next((report.model for report in call.reports if report.silent), None)
    store_call(
        db,
        CallUsage(
            job=call.job,
            number=call.place,
            workflow=call.workflow,
            directory=call.directory,
            provider=call.provider,
            model=silent,
            session=call.session,
            continued=None if call.began else call.session,
            running=False,
            started=call.started,
            ended=call.ended,
            usage=usage if silent is None else None,
        ),
        from_backup=True,
    )


def _merge_session(db: sqlite3.Connection, session: _Session) -> bool:
    """Returns whether it is still to be forgotten here."""
    fields = msgspec.structs.astuple(msgspec.structs.replace(session, forgotten=0))
    marks = ", ".join("?" * len(fields))
    insert = f"INSERT OR IGNORE INTO sessions (here, {_SESSION_FIELDS}) VALUES (0, {marks})"
    db.execute(insert, fields)
    select = "SELECT forgotten FROM sessions WHERE provider = ? AND id = ?"
    return bool(session.forgotten) and not db.execute(select, fields[:2]).fetchone()[0]


def _merge_charges(db: sqlite3.Connection, charges: list[_Charge]) -> None:
    numbers = {}
    for name in dict.fromkeys(charge[:2] for charge in charges):
        db.execute("INSERT OR IGNORE INTO sessions (provider, id, here) VALUES (?, ?, 0)", name)
        select = "SELECT number FROM sessions WHERE provider = ? AND id = ?"
        ((numbers[name],),) = db.execute(select, name)
        db.execute("INSERT OR IGNORE INTO stale VALUES (?)", [numbers[name]])
    known = "SELECT 1 FROM charges WHERE id = ? AND provider = ?"
    for each in charges:
        is_sum = each.id.startswith("unlisted:") if each.is_sum is None else each.is_sum
        # A sum that is here may be lower because it was corrected.
        if not (is_sum and db.execute(known, [each.id, each.provider]).fetchone()):
            db.execute(STORE_CHARGE, (each.provider, numbers[each[:2]], *each[2:-1], is_sum))
