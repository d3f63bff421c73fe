"""Which session each payload went on into, and which sessions the jobs worked in."""

from __future__ import annotations

import contextlib
import hashlib
import json
import time
from collections.abc import Iterator
from pathlib import Path

from threadle import App, Refused, Session, config, json_bytes, private_folder, write_atomically
from threadle.graph.json_file import version_problem
from threadle.sdk.spending import call_usage_since
from threadle.structuring import structure
from threadle_context.library import VERSION, Row, SessionName, named


@config
class Handover:
    ts: int
    payload_hash: str
    mode: str
    """new-session, continue or resume-fork."""
    target: SessionName
    """For a new session, the same as `result`."""
    result: SessionName
    job_id: str | None = None


@config
class RunSession(SessionName):
    job_id: str
    workflow: str
    ts: int
    """When the job's first call in it began."""


def note_handover(
    app: App, payload_hash: str, mode: str, target: Session, result: Session, job_id: str
) -> None:
    """A file each, among the payloads, so that a backup carries them and a restore merges them."""
    name = hashlib.sha256(ascii((payload_hash, *result[:2])).encode()).hexdigest()
    if not (path := _folder(app) / f"{name}.json").exists():
        row = {"ts": int(time.time() * 1000), "payloadHash": payload_hash, "mode": mode}
        row |= {"target": named(target), "result": named(result), "jobId": job_id}
        private_folder(path.parent)
        write_atomically(path, json_bytes({"schemaVersion": VERSION, **row}))


def handovers(app: App) -> list[Row]:
    """Oldest first, and one for each payload and session. A damaged or newer one is left out."""
    found: dict[tuple[str, Session], Row] = {}
    for record in _records(app):
        with contextlib.suppress(ValueError, Refused):
            handover = structure(row := json.loads(record), Handover)
            if not version_problem(row, VERSION):
                row.pop("schemaVersion", None)
                found.setdefault((handover.payload_hash, handover.result.session), row)
    return sorted(found.values(), key=lambda row: row["ts"])


def run_sessions(app: App) -> list[Row]:
    """Oldest first, and one for each job and session."""
    found: dict[tuple[str, Session], Row] = {}
    for call in sorted(call_usage_since(app.home, None)[0], key=lambda call: call.started):
        if call.session:
            session = Session(call.provider, call.session)
            row = {"jobId": call.job, "workflow": call.workflow, "ts": call.started}
            found.setdefault((call.job, session), named(session) | row)
    return list(found.values())


def _folder(app: App) -> Path:
    return app.home / "payloads" / "handovers"


def _records(app: App) -> Iterator[bytes]:
    # Where the TypeScript threadle keeps them.
    with contextlib.suppress(OSError):
        yield from (app.home / "runs" / "injects.jsonl").read_bytes().splitlines()
    for path in _folder(app).glob("*.json"):
        with contextlib.suppress(OSError):
            yield path.read_bytes()
