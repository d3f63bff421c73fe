"""Finds the sessions in opencode's database. Only `session`, `message` and `part` are read."""

from __future__ import annotations

import zlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path

from threadle import Scan, SessionReader, Source, StoredDatabase, TranscriptPage
from threadle.agents.stored import Bookmark, LiveStatus
from threadle.sdk.transcripts.files import is_plain_name
from threadle_opencode.scan import scan
from threadle_opencode.store import database
from threadle_opencode.transcript import pages

_SESSIONS_PER_READ = 500
_BYTES_PER_MESSAGE = 4000
# A session's own time stands still while a response streams, which changes only its last messages.
_LAST_MESSAGES = "FROM message WHERE session_id = s.id ORDER BY time_created DESC, id DESC LIMIT 4"
_SOURCES = f"""
SELECT id, (SELECT count(*) FROM message WHERE session_id = s.id), time_updated, title, directory,
    (SELECT total(time_updated) FROM (SELECT time_updated {_LAST_MESSAGES})),
    (SELECT total(time_updated) FROM part WHERE message_id IN (SELECT id {_LAST_MESSAGES}))
FROM session s WHERE typeof(id) = 'text' AND id {{}} ? ORDER BY id LIMIT {_SESSIONS_PER_READ}
"""


class OpencodeReader(SessionReader):
    def __init__(self) -> None:
        self._database = database().absolute()

    def folders(self) -> Sequence[Path]:
        return [self._database.parent]

    def sources(self) -> Iterable[Source]:
        found: dict[str, Source] = {}
        last = ""
        while batch := [source for source in self._where(">", last) if source.session not in found]:
            found.update((source.session, source) for source in batch)
            last = batch[-1].session
        return found.values()

    def source(self, session: str) -> Source | None:
        return next(iter(self._where("=", session)), None) if is_plain_name(session) else None

    def scan(self, source: Source, bookmark: Bookmark = None) -> Scan:
        return scan(source, bookmark)

    def pages(self, source: Source, bookmark: Bookmark = None) -> Iterator[TranscriptPage]:
        return pages(source, bookmark)

    def statuses(self) -> Mapping[str, LiveStatus]:
        if not self._database.is_file():
            return {}
        from threadle_opencode.live import statuses

        return statuses(self._database)

    def _where(self, comparison: str, session: str) -> list[Source]:
        if not self._database.is_file():
            return []
        with StoredDatabase(self._database) as stored:
            rows = stored.rows(_SOURCES.format(comparison), session)
        return [
            Source(
                found,
                str(self._database),
                f"{messages}:{zlib.crc32(repr(changing).encode())}",
                messages * _BYTES_PER_MESSAGE,
            )
            for found, messages, *changing in rows
            if is_plain_name(found)
        ]
