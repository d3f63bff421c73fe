"""Finds the turns that the user took back in an older Codex, which leaves them in the rollout."""

from __future__ import annotations

from collections.abc import Iterable

from threadle import JsonLines
from threadle.sdk.transcripts.records import StoredRecord
from threadle_codex.records import Line, Said

_TYPE_WITHIN_BYTES = 60


class _Rollback(StoredRecord):
    num_turns: int = 0


def is_rollback(line: Line) -> bool:
    opening = memoryview(line.payload)[:_TYPE_WITHIN_BYTES] if line.type == "event_msg" else b""
    return b'"thread_rolled_back"' in bytes(opening)


def rolled_back(records: Iterable[Line], lines: JsonLines) -> list[list[int]]:
    """The ranges of records to leave out, counted from the start of the file."""
    prompts: list[int] = []
    ranges: list[list[int]] = []
    for at, line in enumerate(records):
        if is_rollback(line):
            rollback = line.read(_Rollback, lines)
            if rollback and rollback.num_turns > 0 and prompts:
                ranges.append([prompts[-rollback.num_turns :][0], at])
                del prompts[-rollback.num_turns :]
        elif line.type == "response_item" and line.kind(lines) == "message":
            said = line.read(Said, lines)
            if said and said.role == "user" and any(said.prompts()):
                prompts.append(at)
    return ranges
