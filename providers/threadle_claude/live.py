"""Which sessions are at work, from the file that each Claude Code process keeps about itself."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Annotated

import msgspec
import psutil

from threadle import Source
from threadle.agents.stored import LiveStatus
from threadle.sdk.transcripts.files import entries_of, is_plain_name
from threadle.sdk.transcripts.records import EpochMillis, StoredRecord
from threadle_claude.scan import SubagentFile

_STATUSES: dict[str, LiveStatus] = {"busy": "running", "waiting": "waiting"}
_CLOCK_SLACK_S = 5


class _Process(StoredRecord, rename="camel"):
    pid: Annotated[int, msgspec.Meta(gt=0, lt=2**31)]
    session_id: str
    status: str = "idle"
    started_at: EpochMillis | None = None
    status_updated_at: EpochMillis = 0


def statuses(folder: Path, subagents: Callable[[str], Iterable[Source]]) -> dict[str, LiveStatus]:
    found: dict[str, LiveStatus] = {}
    for entry in entries_of(folder):
        # The folder holds keys too.
        process = _Process.from_file(Path(entry.path), []) if entry.name.endswith(".json") else None
        if not process or process.status not in _STATUSES or not _lives(process):
            continue
        if is_plain_name(process.session_id) and found.get(process.session_id) != "running":
            found[process.session_id] = _STATUSES[process.status]
            for subagent in subagents(process.session_id):
                if _is_at_work(subagent, since_ms=process.status_updated_at):
                    found[subagent.session] = "running"
    return found


def _lives(noted: _Process) -> bool:
    """The file outlives a killed process, whose pid may since have gone to a younger one."""
    try:
        process = psutil.Process(noted.pid)
        if process.status() == psutil.STATUS_ZOMBIE:
            return False
        born = process.create_time()
    except psutil.Error:
        return False
    return noted.started_at is None or born <= noted.started_at / 1000 + _CLOCK_SLACK_S


def _is_at_work(subagent: Source, *, since_ms: int) -> bool:
    try:
        wrote_since = Path(subagent.path).stat().st_mtime * 1000 >= since_ms
    except OSError:
        return False
    return wrote_since and not SubagentFile.beside(subagent, []).finished
