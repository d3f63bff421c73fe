"""Finds the sessions that Cursor keeps. Tested only on stores that follow its described layout.

A session has a chat (a database), a transcript (JSON lines), or both.
"""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path

from threadle import Scan, SessionReader, Source, TranscriptPage
from threadle.agents.stored import Bookmark, LiveStatus
from threadle.sdk.transcripts.files import entries_of, file_source, is_plain_name, jsonl_below
from threadle_cursor.permissions import config_dir


class CursorReader(SessionReader):
    def __init__(self) -> None:
        data = Path(os.environ.get("CURSOR_DATA_DIR") or Path.home() / ".cursor")
        self._chats = config_dir().absolute() / "chats"
        self._projects = data.absolute() / "projects"

    def folders(self) -> Sequence[Path]:
        return [self._chats, self._projects]

    def sources(self) -> Iterable[Source]:
        chats, transcripts = self._list_chats(), self._list_transcripts()
        sessions = sorted(chats.keys() | transcripts.keys())
        return list(filter(None, (_source(s, chats.get(s), transcripts.get(s)) for s in sessions)))

    def source(self, session: str) -> Source | None:
        if not is_plain_name(session):
            return None
        return _source(session, self._chat(session), self._list_transcripts().get(session))

    def scan(self, source: Source, bookmark: Bookmark = None) -> Scan:
        from threadle_cursor.scan import scan

        return scan(source, self._chat(source.session), bookmark)

    def pages(self, source: Source, bookmark: Bookmark = None) -> Iterator[TranscriptPage]:
        from threadle_cursor.transcript import pages

        return pages(source, self._chat(source.session), bookmark)

    def statuses(self) -> Mapping[str, LiveStatus]:
        from threadle_cursor.live import is_running

        transcripts = self._list_transcripts().items()
        return {session: "running" for session, path in transcripts if is_running(path)}

    def _chat(self, session: str) -> str | None:
        folders = (f"{project.path}/{session}" for project in entries_of(self._chats, root=True))
        return max((folder for folder in folders if Path(folder).is_dir()), default=None)

    def _list_chats(self) -> dict[str, str]:
        return {
            chat.name: chat.path
            for project in entries_of(self._chats, root=True)
            for chat in entries_of(project.path)
            if is_plain_name(chat.name) and chat.is_dir()
        }

    def _list_transcripts(self) -> dict[str, str]:
        return {
            session: path
            for project in entries_of(self._projects, root=True)
            for session, path in jsonl_below(f"{project.path}/agent-transcripts")
            if is_plain_name(session)
        }


def _source(session: str, chat: str | None, transcript: str | None) -> Source | None:
    """The session's source. Its path is the transcript's if there is one, else the database's."""
    paths = [transcript, chat and f"{chat}/store.db", chat and f"{chat}/meta.json"]
    files = [file for path in paths if path and (file := file_source(session, path))]
    if not files:
        return None
    # Reading a database may leave an empty WAL, which is no change.
    if chat and (log := file_source(session, f"{chat}/store.db-wal")) and log.size:
        # Nor is its ctime: SQLite, run by root, sets the owner on opening it.
        files.append(log._replace(stamp=log.stamp.rpartition(":")[0]))
    stamp = " ".join(file.stamp for file in files)
    return Source(session, files[0].path, stamp, sum(file.size for file in files))
