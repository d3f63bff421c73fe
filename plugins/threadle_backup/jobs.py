"""Jobs in a backup: one part each, with its results, its log and what a resume needs."""

from __future__ import annotations

import contextlib
import json
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Annotated

import attrs

from threadle.actions.jobs import describe, result_of
from threadle.app import App
from threadle.engine.options import RunOptions
from threadle.errors import JournalError, Refused
from threadle.extensions import BackupPart
from threadle.graph.json_file import version_problem
from threadle.graph.model import NAME
from threadle.sdk.spending import call_end
from threadle.store.calls import CallRecord
from threadle.store.events import JobChanged
from threadle.store.graphs import now_ms
from threadle.store.journal.database import VERSION, journal_path
from threadle.store.journal.jobs import Job
from threadle.structuring import Between, Matches, config, structure
from threadle_backup.format import HERE_ALREADY, MAX_PART_BYTES, TOO_LARGE
from threadle_backup.transfer import JobRows, JobTransfer

_ENDED = ("done", "failed", "cancelled")
_CUT_OFF = "it had not ended when the backup was made"
_Count = Annotated[int, Between(0, 1 << 47)]
_Time = _Count
_MALFORMED = (LookupError, TypeError, ValueError, AttributeError, OverflowError, RecursionError)


@config
class _Facts:
    label: str
    directory: str
    rehearsal: bool
    created_at: _Time
    finished_at: _Time | None = None


@config
class _Head:
    id: Annotated[str, Matches(r"job_[a-z0-9_]{1,60}", "a job's id")]
    graph_id: Annotated[str, Matches(NAME, "a graph's id")]
    data: _Facts


@config
class _Request:
    started: Annotated[float, Between(0, 1 << 37)]
    model: str | None
    session: str | None


@config
class _Usage:
    model: str
    mode: str
    counts: list[_Count]
    usd: Annotated[float, Between(0, 1 << 47)] | None


@config
class _Call:
    number: _Count
    provider: Annotated[str, Matches(r"[^\ud800-\udfff]+", "a provider's id")]
    session: str | None
    request: _Request
    ended_at: _Time


def saved_jobs(app: App) -> Iterator[BackupPart]:
    """Newest first."""
    if not journal_path(app.home).exists():
        return
    with JobTransfer(app.home) as journal:
        for job_id in journal.ids():
            try:
                if journal.size(job_id) > MAX_PART_BYTES:
                    yield BackupPart(job_id, None, TOO_LARGE)
                elif rows := journal.rows(job_id):
                    yield BackupPart(job_id, _document(app, rows))
            except (JournalError, *_MALFORMED) as error:
                yield BackupPart(job_id, None, f"it cannot be read: {error}")


def _document(app: App, rows: JobRows) -> bytes:
    for kind, _, record in rows.records:
        if kind == "call":
            call = CallRecord.from_json(record)
            call.ended_at = call_end(app.home, rows.id, rows.data, call) or now_ms()
            call.request = attrs.evolve(call.request, env={})  # Only its process needed it.
            record.update(call.to_json())
    fields = rows._asdict()
    fields["graphId"] = fields.pop("graph_id")
    return json.dumps({"schemaVersion": VERSION, **fields}, separators=(",", ":")).encode()


def restore_job(journal: JobTransfer, content: bytes, new_ids: Mapping[str, str]) -> None:
    """`new_ids` says what the backup's graphs are called here."""
    with _refusing_malformed():
        if problem := version_problem(document := json.loads(content), VERSION):
            raise Refused(problem)
        head = structure(document, _Head)
        if journal.has(head.id):
            raise Refused(HERE_ALREADY)
        graph_id = new_ids.get(head.graph_id, head.graph_id)
        rows = JobRows(head.id, graph_id, *(document[key] for key in JobRows._fields[2:]))
        _move(rows, journal.folder(head.id))
        # Once more inside, or the transaction would take the job's fault for the journal's.
        with journal.adding(_at_rest(rows)) as job, _refusing_malformed():
            _read_all(journal, job)


@contextlib.contextmanager
def _refusing_malformed() -> Iterator[None]:
    try:
        yield
    except _MALFORMED as error:
        raise Refused(f"it is not a job as threadle writes one: {error!r:.200}") from None


def _move(rows: JobRows, folder: Path) -> None:
    """Detach the job: it must name no folder, process or graph of the config dir that it came
    from."""
    for kind, _, record in rows.records:
        if kind == "call":
            (call := CallRecord.from_json(record)).put_in(folder)
            if call.state == "running":
                call.move_to("stopped")
            record.update(call.to_json())
        elif kind == "start":
            record["ref"] = rows.graph_id if record["kind"] == "saved" else record["ref"]
            record["options"]["accept_imported"] = False  # No job brings its own confirmation.


def _at_rest(rows: JobRows) -> JobRows:
    """No server adopts a job that has ended, and no trigger waits for one."""
    data = rows.data | {"detached": False, "restored": True}
    if rows.status in _ENDED:
        return rows._replace(data=data)
    last = rows.events[-1][0] if rows.events else data["createdAt"] / 1000
    end = JobChanged(rows.id, "cancelled", _CUT_OFF)
    return rows._replace(
        status=end.status,
        data=data | {"error": _CUT_OFF, "finishedAt": int(last * 1000)},
        events=[*rows.events, (last, end.kind, end.to_json())],
    )


def _read_all(journal: JobTransfer, job: Job) -> None:
    """One malformed job would break every list of jobs, and the accounts."""
    describe(journal, job)
    for state in result_of(journal, job).nodes.values():
        if state.value:
            state.value.to_json()
    RunOptions(**journal.record(job.id, "start")["options"])
    for event in journal.events(job, kind="log"):
        event.entry()
    for call in journal.calls(job).values():
        structure(call.to_json(), _Call)
        for usage in call.usage or ():
            counts = usage._asdict()
            others = {name: counts.pop(name) for name in ("model", "mode", "usd")}
            structure({**others, "counts": list(counts.values())}, _Usage)
