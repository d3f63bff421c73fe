"""What real jobs' agent calls used, for whoever keeps accounts beyond the journal."""

from __future__ import annotations

import contextlib
import functools
import json
import math
import sqlite3
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from threadle.agents.contract import Usage
from threadle.store.calls import CallRecord
from threadle.store.journal.database import connect, explained, journal_path, unpack

# A file's time comes from a coarser clock than a program's own.
_CLOCK_TICK_MS = 20


class CallUsage(NamedTuple):
    """Times are epoch milliseconds."""

    job: str
    number: int
    workflow: str
    directory: str
    """The project in which the agent worked."""
    provider: str
    model: str | None
    session: str | None
    continued: str | None
    running: bool
    started: int
    ended: int | None
    """The call's end, and not before its real end. None if that is not known yet."""
    usage: list[Usage] | None


def call_usage_since(
    home: Path, mark: Sequence[int] | None, also: Sequence[str] = ()
) -> tuple[list[CallUsage], list[int] | None]:
    """The calls of the jobs that did anything after `mark`, and of the jobs `also`; a new mark."""
    path = journal_path(home)
    if not path.exists():
        return [], None
    with contextlib.closing(connect(path)) as db, explained(path):
        db.execute("BEGIN")
        ((last,),) = db.execute("SELECT coalesce(max(id), 0) FROM events")
        inode = path.stat().st_ino
        after = mark[1] if mark and mark[0] == inode and mark[1] <= last else 0
        rows = db.execute(
            "SELECT id, jobs.data, "
            "json_replace(records.data, '$.request.prompt', '', '$.answer', '', '$.error', '') "
            "FROM jobs CROSS JOIN records ON job = number AND kind = 'call' WHERE number IN ("
            "SELECT job FROM events WHERE id > ? UNION "
            "SELECT number FROM jobs WHERE id IN (SELECT value FROM json_each(?))"
            ") AND NOT json_extract(jobs.data, '$.rehearsal')",
            [after, json.dumps(also)],
        ).fetchall()
        project_of, calls = functools.cache(functools.partial(_project_of, db)), []
        for job, data, stored in rows:
            record = CallRecord.from_json(unpack(db, stored))
            project = project_of(record.request.directory)
            calls.append(_call(home, job, json.loads(data), record, project))
    return calls, [inode, last]


def call_end(home: Path, job: str, facts: dict[str, Any], record: CallRecord) -> int | None:
    """The call's end, as `CallUsage.ended`. `facts` is the job's data."""
    exit_file = home / "runs" / job / record.folder.name / "exit"
    try:
        return exit_file.stat().st_mtime_ns // 1_000_000 + _CLOCK_TICK_MS
    except OSError:
        if record.state == "running":
            return None
        # A call from a backup has no folder, and carries its end itself.
        return record.ended_at or facts.get("finishedAt")


def _project_of(db: sqlite3.Connection, directory: str) -> str:
    """A folder that was made for a job, such as a worktree, stands for that job's project."""
    query = (
        "SELECT number, data FROM jobs WHERE id IN (SELECT value FROM json_each(?)) AND number < ?"
    )
    # A job that was started in another's worktree is the later one.
    before = math.inf
    while owner := db.execute(query, [json.dumps(Path(directory).parts), before]).fetchone():
        before, directory = owner[0], json.loads(owner[1])["directory"]
    return directory


def _call(
    home: Path, job: str, facts: dict[str, Any], record: CallRecord, project: str
) -> CallUsage:
    request = record.request
    return CallUsage(
        job=job,
        number=record.number,
        workflow=facts["label"],
        directory=project,
        provider=record.provider,
        model=request.model,
        session=record.session,
        continued=request.session,
        running=record.state == "running",
        started=int(request.started * 1000),
        ended=call_end(home, job, facts, record),
        usage=None if record.usage is None else list(record.usage),
    )
