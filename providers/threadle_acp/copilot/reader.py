"""Finds the sessions that Copilot CLI keeps. Decoding is imported only when one is read."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from threadle import Scan, SessionReader, Source, TranscriptPage
from threadle.agents.stored import Bookmark
from threadle.sdk.transcripts.files import entries_of, file_source, is_plain_name


class CopilotReader(SessionReader):
    def __init__(self) -> None:
        home = Path(os.environ.get("COPILOT_HOME") or Path.home() / ".copilot")
        self._sessions = (home / "session-state").absolute()

    def folders(self) -> Sequence[Path]:
        return [self._sessions]

    def sources(self) -> Iterable[Source]:
        names = (entry.name for entry in entries_of(self._sessions, root=True))
        return list(filter(None, map(self.source, names)))

    def source(self, session: str) -> Source | None:
        path = f"{self._sessions}/{session}/events.jsonl"
        return file_source(session, path) if is_plain_name(session) else None

    def scan(self, source: Source, bookmark: Bookmark = None) -> Scan:
        from threadle_acp.copilot.records import scan

        return scan(source, bookmark)

    def pages(self, source: Source, bookmark: Bookmark = None) -> Iterator[TranscriptPage]:
        from threadle_acp.copilot.records import pages

        return pages(source, bookmark)
