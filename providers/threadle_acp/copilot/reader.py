"""Finds the sessions that Copilot CLI keeps. Decoding is imported only when one is read."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from threadle import Scan, SessionReader, Source, TranscriptPage
from threadle.agents.stored import Bookmark
from threadle.sdk.transcripts.files import entries_of, file_source, is_plain_name

OF_SANDBOXES = "threadle-sessions"
"""It has a folder for each job, which is all that the job's sandboxes see of the sessions."""


def copilot_folder() -> Path:
    return Path(os.environ.get("COPILOT_HOME") or Path.home() / ".copilot").absolute()


class CopilotReader(SessionReader):
    def __init__(self) -> None:
        self._sessions = copilot_folder() / "session-state"
        self._jobs = copilot_folder() / OF_SANDBOXES

    def folders(self) -> Sequence[Path]:
        return [self._sessions, self._jobs]

    def sources(self) -> Iterable[Source]:
        found = (
            _source(store, entry.name)
            for store in self._stores()
            for entry in entries_of(store, root=store == str(self._sessions))
        )
        return list(filter(None, found))

    def source(self, session: str) -> Source | None:
        return next(filter(None, (_source(store, session) for store in self._stores())), None)

    def scan(self, source: Source, bookmark: Bookmark = None) -> Scan:
        from threadle_acp.copilot.records import scan

        return scan(source, bookmark)

    def pages(self, source: Source, bookmark: Bookmark = None) -> Iterator[TranscriptPage]:
        from threadle_acp.copilot.records import pages

        return pages(source, bookmark)

    def _stores(self) -> Iterator[str]:
        yield str(self._sessions)
        yield from (job.path for job in entries_of(self._jobs))


def _source(store: str, session: str) -> Source | None:
    path = f"{store}/{session}/events.jsonl"
    return file_source(session, path) if is_plain_name(session) else None
