"""Finds the sessions in opencode's database. Only `session`, `message` and `part` are read."""

from __future__ import annotations

import contextlib
import zlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path

from threadle import Scan, SessionReader, Source, StoredDatabase, ThreadleError, TranscriptPage
from threadle.agents.stored import Bookmark, LiveStatus
from threadle.sdk.transcripts.files import is_plain_name
from threadle_opencode.store import data_folder, database, databases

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
    def folders(self) -> Sequence[Path]:
        return list(dict.fromkeys([database().absolute().parent, data_folder().absolute()]))

    def sources(self) -> Iterable[Source]:
        found: dict[str, Source] = {}
        for path in _databases():
            last = ""
            while batch := [each for each in _where(path, ">", last) if each.session not in found]:
                found.update((source.session, source) for source in batch)
                last = batch[-1].session
        return found.values()

    def source(self, session: str) -> Source | None:
        found = (source for path in _databases() for source in _where(path, "=", session))
        return next(found, None) if is_plain_name(session) else None

    def scan(self, source: Source, bookmark: Bookmark = None) -> Scan:
        from threadle_opencode.scan import scan

        return scan(source, bookmark)

    def pages(self, source: Source, bookmark: Bookmark = None) -> Iterator[TranscriptPage]:
        from threadle_opencode.transcript import pages

        return pages(source, bookmark)

    def statuses(self) -> Mapping[str, LiveStatus]:
        found: dict[str, LiveStatus] = {}
        for path in _databases():
            from threadle_opencode.live import statuses

            with _ignoring_sandbox_errors(path):
                found |= statuses(path)
        return found


def _databases() -> list[Path]:
    return [path.absolute() for path in databases() if path.is_file()]


def _ignoring_sandbox_errors(path: Path) -> contextlib.AbstractContextManager[None]:
    """One that is half made, or that its agent has ruined, must not hide the others."""
    is_users = path == database().absolute()
    return contextlib.nullcontext() if is_users else contextlib.suppress(ThreadleError)


def _where(path: Path, comparison: str, session: str) -> list[Source]:
    rows = []
    with _ignoring_sandbox_errors(path), StoredDatabase(path) as stored:
        rows = stored.rows(_SOURCES.format(comparison), session)
    return [
        Source(
            found,
            str(path),
            f"{messages}:{zlib.crc32(repr(changing).encode())}",
            messages * _BYTES_PER_MESSAGE,
        )
        for found, messages, *changing in rows
        if is_plain_name(found)
    ]
